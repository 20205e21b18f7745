"""Up-projection and the berHu loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class FastUpConvolution(nn.Module):
    """Unpooling and a 5x5 convolution, computed without the zeros as four interleaved convolutions, then normalised.

    The small kernels must pad at the bottom and right for that. The official weights were trained padding `top_left`.
    """

    def __init__(self, inputs: int, outputs: int, top_left: bool = False) -> None:
        super().__init__()
        self._short = (1, 0) if top_left else (0, 1)
        # For even or odd rows and columns, in the order that pixel_shuffle takes them.
        self.phases = nn.ModuleList(nn.Conv2d(inputs, outputs, kernel) for kernel in ((3, 3), (3, 2), (2, 3), (2, 2)))
        self.norm = nn.BatchNorm2d(outputs)

    def interleaved(self, features: Tensor) -> Tensor:
        pads = [(*across, *down) for down in ((1, 1), self._short) for across in ((1, 1), self._short)]
        phases = [layer(functional.pad(features, pad)) for layer, pad in zip(self.phases, pads, strict=True)]
        return functional.pixel_shuffle(torch.stack(phases, 2).flatten(1, 2), 2)

    def forward(self, features: Tensor) -> Tensor:
        return self.norm(self.interleaved(features))


class UpProjection(nn.Module):
    def __init__(self, inputs: int, outputs: int, top_left: bool = False) -> None:
        super().__init__()
        self.main, self.shortcut = (FastUpConvolution(inputs, outputs, top_left) for _ in range(2))
        self.conv, self.norm = nn.Conv2d(outputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs)

    def forward(self, features: Tensor) -> Tensor:
        return (self.norm(self.conv(self.main(features).relu())) + self.shortcut(features)).relu()


def berhu(error: Tensor, weight: Tensor) -> Tensor:
    """The weighted mean of |e| up to c and (e² + c²) / 2c above, with c a fifth of the largest error that counts."""
    size = error.abs() * (weight > 0)
    limit = (size.detach().max() / 5).clamp(min=1e-6)
    loss = torch.where(size <= limit, size, (size**2 + limit**2) / (2 * limit))
    return (weight * loss).sum() / weight.sum().clamp(min=1e-6)
