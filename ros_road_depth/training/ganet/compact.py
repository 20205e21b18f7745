"""Our compact GA-Net. It works on a half-size pair, and takes the census matcher's disparity as a hint.

SGA and LGA aggregate a volume at 1/4 of that size, and a soft argmin reads it. Each half-size pixel then chooses
among the volume's answers and the hints around it, which keeps edges sharp.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ros_road_depth.training.ganet.aggregation import lga, sga
from ros_road_depth.training.layers import convolution, doubled

# The volume's channels: correlation, and the hint.
CHANNELS = 2
# Where else a pixel looks for its hint, as (down, right).
HINT_OFFSETS = ((0, -3), (0, 3), (-2, 0), (2, 0))
CANDIDATES = len(HINT_OFFSETS) + 3
LGA_RADIUS = 1


class Estimate(NamedTuple):
    """The first two are the result. The rest is for the loss: logits over disparities, and over candidates."""

    disparity: Tensor
    confidence_logit: Tensor
    coarse: Tensor
    middle: Tensor
    candidates: Tensor
    choice: Tensor


def correlation(left: Tensor, right: Tensor, levels: Tensor) -> Tensor:
    """N x D x H x W dot products of each left pixel with the right pixel d columns to its left; 0 out of view."""
    batch, _, height, width = left.shape
    count = levels.shape[1]
    right = torch.cat([torch.zeros_like(right[..., :1]).expand(-1, -1, -1, count - 1), right], 3)
    # One matrix product a row is far cheaper than D shifted ones. Rows read one longer shear its band upright.
    pairs = (left.permute(0, 2, 3, 1) @ right.permute(0, 2, 1, 3)).flatten(2)
    span = width + count
    band = pairs[..., : (width - 1) * span].reshape(batch, height, width - 1, span)[..., :count]
    band = torch.cat([band, pairs[:, :, None, (width - 1) * span :]], 2)
    return band.permute(0, 3, 1, 2).flip(1)


def soft_argmin(logits: Tensor, values: Tensor, reach: float) -> Tensor:
    """The mean of the values within `reach` of the likeliest. A mean over all would land between two surfaces."""
    best, index = logits.max(1, keepdim=True)
    near = (values - values.expand_as(logits).gather(1, index)).abs() <= reach
    weights = (logits - best).clamp(min=-30).exp() * near
    return (weights * values).sum(1, keepdim=True) / weights.sum(1, keepdim=True)


def _shifted(plane: Tensor, down: int, right: int) -> Tensor:
    padded = functional.pad(plane, [max(-right, 0), max(right, 0), max(-down, 0), max(down, 0)], mode="replicate")
    return padded[..., max(down, 0) : min(down, 0) or None, max(right, 0) : min(right, 0) or None]


def _repeated(plane: Tensor, times: float) -> Tensor:
    return functional.interpolate(plane, scale_factor=times, mode="nearest")


class CompactGaNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine, self.middle, self.coarse = (
            convolution(3, 16, 5),
            convolution(16, 16, stride=2),
            convolution(16, 32, stride=2),
        )
        self.fine_match, self.middle_match = nn.Conv2d(16, 8, 1), nn.Conv2d(16, 16, 3, padding=1)
        self.coarse_match = nn.Conv2d(32, 32, 3, padding=1)
        self.guidance = nn.Sequential(convolution(32 + 1, 32), convolution(32, 32, dilation=2))
        self.sga_weights = nn.Conv2d(32, 4 * CHANNELS * 5, 1)
        self.lga_weights = nn.Conv2d(32, 3 * (2 * LGA_RADIUS + 1) ** 2, 1)
        self.mixing = nn.Conv2d(32, 2 * CHANNELS, 1)
        self.gains = nn.Parameter(torch.tensor([0.5, 0.5]))
        self.gather = convolution(16 + 2 * CANDIDATES + 1, 16, 1)
        self.wide = nn.Sequential(convolution(16, 32, stride=2), convolution(32, 16, dilation=2))
        self.context = convolution(32, 16, 1)
        self.choose = nn.Sequential(convolution(16, 16), nn.Conv2d(16, CANDIDATES + 2, 1))
        self._start_as_plain_smoothing()

    @torch.no_grad()
    def _start_as_plain_smoothing(self) -> None:
        local = torch.full((3, (2 * LGA_RADIUS + 1) ** 2), 0.02)
        local[1], local[1, local.shape[1] // 2] = 0.1, 1.0
        starts = (
            torch.tensor([0.3, 0.5, 0.1, 0.1, 0.02]).repeat(4 * CHANNELS),
            local.flatten(),
            torch.ones(2 * CHANNELS),
        )
        for layer, start in zip((self.sga_weights, self.lga_weights, self.mixing), starts, strict=True):
            layer.weight.mul_(0.1)
            layer.bias.copy_(start)

    def forward(self, left: Tensor, right: Tensor, hint: Tensor, levels: Tensor) -> Estimate:
        """`hint` holds the disparity with its holes filled, and 1 where it was matched. `levels` counts 0, 1, 2...

        at half this size.
        """
        hint, matched, levels = hint[:, :1], hint[:, 1:], levels[:1].reshape(1, -1, 1, 1)
        fine = [self.fine(image) for image in (left, right)]
        middle = [self.middle(features) for features in fine]
        coarse = [self.coarse(features) for features in middle]
        guidance = self.guidance(torch.cat([coarse[0], functional.avg_pool2d(matched, 4)], 1))
        few = levels[:, ::2] / 2
        coarse_logits = self._aggregate(coarse, guidance, hint[..., 1::4, 1::4] / 4, few)
        stretch = (1 - (levels.reshape(-1, 1) / 2 - few.reshape(1, -1)).abs()).relu()
        with torch.autocast(left.device.type, enabled=False):
            prior = (stretch @ coarse_logits.flatten(2)).unflatten(2, coarse_logits.shape[2:])
        matches = correlation(self.middle_match(middle[0]), self.middle_match(middle[1]), levels)
        middle_logits = doubled(prior * self.gains[0]) + functional.avg_pool2d(matches.float(), 3, 1, 1) * self.gains[1]
        answers = [
            doubled(doubled(4 * soft_argmin(coarse_logits, few, 1))),
            _repeated(2 * soft_argmin(middle_logits, levels, 1), 2.0),
        ]
        candidates = torch.cat([hint, *answers, *(_shifted(hint, *offset) for offset in HINT_OFFSETS)], 1).detach()
        relative = candidates - hint
        evidence = [fine[0], self._scores(fine, candidates), relative / (relative.abs() + 2), matched]
        features = self.gather(torch.cat([part.to(fine[0].dtype) for part in evidence], 1))
        outputs = self.choose(
            features + _repeated(self.wide(features) + _repeated(self.context(guidance), 2.0), 2.0)
        ).float()
        choice, residual, confidence = outputs.split([CANDIDATES, 1, 1], 1)
        disparity = soft_argmin(choice, candidates, 1.0) + 0.25 * residual
        return Estimate(disparity, confidence, coarse_logits, middle_logits, candidates, choice)

    def _aggregate(self, features: list[Tensor], guidance: Tensor, hint: Tensor, levels: Tensor) -> Tensor:
        matches = correlation(self.coarse_match(features[0]), self.coarse_match(features[1]), levels).float() / 4
        volume = torch.stack([matches, 4 * (1 - (levels - hint).abs()).relu()], 1)
        before, after = self.mixing(guidance).float()[:, :, None].split([CHANNELS] * 2, 1)
        aggregated = sga(volume * before, self.sga_weights(guidance).float())
        return lga((aggregated * after).sum(1), self.lga_weights(guidance).float(), LGA_RADIUS, passes=1)

    def _scores(self, features: list[Tensor], candidates: Tensor) -> Tensor:
        """How alike each pixel is to the right pixel that each candidate points at."""
        left, right = (self.fine_match(one).permute(0, 2, 3, 1).flatten(0, 2) for one in features)
        batch, _, height, width = candidates.shape
        pixels = torch.arange(batch * height * width, device=left.device).reshape(batch, 1, height, width)
        shifts = torch.minimum((candidates + 0.5).long(), pixels[:1, :, :1])
        ones = torch.ones(left.shape[1], 1, dtype=left.dtype, device=left.device)
        targets = (pixels - shifts).split([1] * CANDIDATES, 1)
        scores = [(left * right.index_select(0, target.flatten())) @ ones for target in targets]
        return torch.cat([score.reshape(batch, 1, height, width) for score in scores], 1)
