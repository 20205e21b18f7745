"""HRNet's exchange (Sun et al. 2019): every resolution keeps its own branch, and hears the others."""

from torch import Tensor, nn
from torch.nn import functional

from ros_road_depth.training.layers import convolution, doubled


class Exchange(nn.Module):
    """Over three branches, each half the size of the one before. It starts as the identity."""

    def __init__(self, widths: tuple[int, int, int]) -> None:
        super().__init__()
        fine, middle, coarse = widths
        self.branches = nn.ModuleList(convolution(width, width) for width in widths)
        self.up = nn.ModuleList([nn.Conv2d(middle, fine, 1), nn.Conv2d(coarse, middle, 1)])
        self.down = nn.ModuleList([nn.Conv2d(fine, middle, 1), nn.Conv2d(middle, coarse, 1)])
        self.out = nn.ModuleList(nn.Conv2d(width, width, 1, bias=False) for width in widths)
        for weight in self.out.parameters():
            nn.init.zeros_(weight)

    def forward(self, *features: Tensor) -> list[Tensor]:
        fine, middle, coarse = (branch(own) for branch, own in zip(self.branches, features, strict=True))
        middle = middle + self.down[0](functional.avg_pool2d(fine, 2)) + doubled(self.up[1](coarse))
        heard = fine + doubled(self.up[0](middle)), middle, coarse + self.down[1](functional.avg_pool2d(middle, 2))
        return [own + out(news.relu()) for own, out, news in zip(features, self.out, heard, strict=True)]
