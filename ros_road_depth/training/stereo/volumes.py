"""Compact GC-Net, PSMNet and DispNet. Each rates the disparities of a volume at half the size of its pair."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ros_road_depth.stereo.network_input import VOLUME_DISPARITIES
from ros_road_depth.training.layers import Residual, convolution, doubled
from ros_road_depth.training.stereo.compact import correlation

LEVELS = VOLUME_DISPARITIES // 2
# 3-D convolutions treat every level alike, so they train on fewer.
TRAINING_LEVELS = 32
WIDTH = 16


def _features() -> nn.Sequential:
    return nn.Sequential(convolution(3, 16, 5), convolution(16, WIDTH, stride=2), Residual(convolution(WIDTH, WIDTH)))


def _volumetric(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv3d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm3d(outputs), nn.ReLU(inplace=True))


def _hourglass() -> Residual:
    wide = 2 * WIDTH
    return Residual(_volumetric(WIDTH, wide, 2, 2), _volumetric(wide, wide), nn.ConvTranspose3d(wide, WIDTH, 2, 2))


class _PyramidPooling(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.near, self.far = nn.Conv2d(WIDTH, WIDTH, 3, padding=1), nn.Conv2d(WIDTH, WIDTH, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        near = functional.avg_pool2d(features, 2)
        return features + 0.3 * doubled(self.near(near) + doubled(self.far(functional.avg_pool2d(near, 2))))


class ConcatenationNetwork(nn.Module):
    """GC-Net with one hourglass; PSMNet with two, and pyramid pooling. Returns logits after each hourglass."""

    def __init__(self, pyramid: bool) -> None:
        super().__init__()
        self.features = nn.Sequential(_features(), *[_PyramidPooling()] * pyramid)
        self.left, self.right = nn.Conv2d(WIDTH, WIDTH, 3, padding=1), nn.Conv2d(WIDTH, WIDTH, 3, padding=1)
        self.direct = nn.Linear(WIDTH, 1)
        self.shrink = nn.Sequential(_volumetric(WIDTH, WIDTH, 1), Residual(_volumetric(WIDTH, WIDTH)))
        self.hourglasses = nn.ModuleList(_hourglass() for _ in range(1 + pyramid))
        self.heads = nn.ModuleList(nn.ConvTranspose3d(WIDTH, 1, 2, 2) for _ in self.hourglasses)
        self._start_as_absolute_differences()

    @torch.no_grad()
    def _start_as_absolute_differences(self) -> None:
        """Learning to compare from nothing takes days."""
        self.left.weight[WIDTH // 2 :] = -self.left.weight[: WIDTH // 2]
        self.right.weight.copy_(-self.left.weight)
        self.direct.weight.fill_(-1.0)
        for layer in (self.left, self.right):
            nn.init.zeros_(layer.get_parameter("bias"))

    def forward(self, left: Tensor, right: Tensor) -> list[Tensor]:
        # A convolution over concatenated features is the sum of one over each half, which never builds that volume.
        own, other = self.left(self.features(left)), self.right(self.features(right))
        count = TRAINING_LEVELS if self.training else LEVELS
        padded = functional.pad(other, [count, 0]).permute(0, 2, 3, 1)
        shifted = torch.stack([padded[:, :, count - level : -level or None] for level in range(count)], 1)
        volume = (shifted + own.permute(0, 2, 3, 1)[:, None]).relu()
        logits = functional.avg_pool2d(self.direct(volume)[..., 0].float(), 3, 1, 1)
        # Pooled before any 3-D convolution, which at this size would cost eight times as much.
        for axis in (1, 2, 3):
            one, another = volume.unflatten(axis, (-1, 2)).unbind(axis + 1)
            volume = one + another
        volume, stages = self.shrink(volume.permute(0, 4, 1, 2, 3)), []
        for hourglass, head in zip(self.hourglasses, self.heads, strict=True):
            volume = hourglass(volume).relu()
            logits = logits + head(volume)[:, 0]
            stages.append(logits)
        return stages


class DispNet(nn.Module):
    """The levels of a correlation volume are the channels of a 2-D encoder-decoder."""

    def __init__(self) -> None:
        super().__init__()
        self.features, self.match = _features(), nn.Conv2d(WIDTH, 32, 3, padding=1)
        self.down = nn.Sequential(convolution(LEVELS + WIDTH, 64, stride=2), Residual(convolution(64, 64)))
        self.deep = nn.Sequential(convolution(64, 64, stride=2), Residual(convolution(64, 64, dilation=2)))
        self.up = nn.Sequential(convolution(64, 64), nn.Conv2d(64, LEVELS + 3, 1))

    def forward(self, left: Tensor, right: Tensor) -> list[Tensor]:
        own, levels = self.features(left), torch.zeros(1, LEVELS)
        matches = correlation(self.match(own), self.match(self.features(right)), levels).float() / 4
        near = functional.avg_pool2d(matches, 3, 1, 1)
        middle = self.down(torch.cat([4 * near.softmax(1).to(own.dtype), own], 1))
        prior, mix = doubled(self.up(middle + doubled(self.deep(middle)))).float().split([LEVELS, 3], 1)
        wide = doubled(functional.avg_pool2d(functional.avg_pool2d(near, 2), 5, 1, 2))
        pooled = zip((matches, near, wide), (2 * mix.sigmoid()).split([1] * 3, 1), strict=True)
        return [sum((part * share for part, share in pooled), prior)]
