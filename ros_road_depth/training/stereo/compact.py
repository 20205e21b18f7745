"""Our compact GA-Net. It works on a half-size pair, and takes the census matcher's disparity as a hint.

SGA and LGA aggregate a volume at 1/4 of that size, and a soft argmin reads it. Each half-size pixel then chooses
among the volume's answers and the hints around it, which keeps edges sharp.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ros_road_depth.training.layers import convolution, doubled
from ros_road_depth.training.stereo.aggregation import lga, sga
from ros_road_depth.training.stereo.hrnet import Exchange

# The volume's channels: correlation, and the hint.
CHANNELS = 2
# Where else a pixel looks for its hint, as (down, right).
HINT_OFFSETS = ((0, -3), (0, 3), (-2, 0), (2, 0))
CANDIDATES = len(HINT_OFFSETS) + 3
LGA_RADIUS = 1
BLOCK = 16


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
    # A matrix product for each block of a row is far cheaper than D shifted products, though only a band of it is used.
    count, width = levels.shape[1], left.shape[3]
    starts = torch.arange(0, width, BLOCK, device=left.device)[:, None]
    own = (starts + torch.arange(BLOCK, device=left.device)).clamp(max=width - 1)
    # Each block's partners run leftwards. Column 0 of the padded row stands for all that is out of view.
    partners = (starts + BLOCK - torch.arange(BLOCK + count, device=left.device)).clamp(min=0).clamp(max=width)
    left, right = left.permute(0, 2, 3, 1), functional.pad(right, [1, 0]).permute(0, 2, 3, 1)
    pairs = (left[:, :, own] @ right[:, :, partners].transpose(3, 4)).flatten(3)
    # Reading the products in rows one shorter shears the band upright.
    band = pairs[..., BLOCK - 1 : -1].reshape(*pairs.shape[:3], BLOCK, -1)[..., :count]
    return band.flatten(2, 3)[:, :, :width].permute(0, 3, 1, 2)


def soft_argmin(logits: Tensor) -> Tensor:
    """Over the likeliest level and its two neighbours. A mean over all would land between two surfaces."""
    levels = logits.argmax(1, keepdim=True) + torch.arange(-1, 2, device=logits.device).reshape(3, 1, 1)
    inside = levels.clamp(min=0).clamp(max=logits.shape[1] - 1)
    return _weighted_mean(inside.float(), logits.gather(1, inside), levels == inside)


def _chosen(logits: Tensor, candidates: Tensor) -> Tensor:
    """The likeliest candidate, averaged with those within a pixel of it."""
    near = (candidates - candidates.gather(1, logits.argmax(1, keepdim=True))).abs() <= 1
    return _weighted_mean(candidates, logits, near)


def _weighted_mean(values: Tensor, logits: Tensor, counted: Tensor) -> Tensor:
    weights = (logits - logits.amax(1, keepdim=True)).clamp(min=-30).exp() * counted
    return (weights * values).sum(1, keepdim=True) / weights.sum(1, keepdim=True)


def _shifted(plane: Tensor, down: int, right: int) -> Tensor:
    padded = functional.pad(plane, [max(-right, 0), max(right, 0), max(-down, 0), max(down, 0)], mode="replicate")
    return padded[..., max(down, 0) : min(down, 0) or None, max(right, 0) : min(right, 0) or None]


def _repeated(plane: Tensor, times: float) -> Tensor:
    return functional.interpolate(plane, scale_factor=times, mode="nearest")


class CompactGaNet(nn.Module):
    def __init__(self, hrnet: bool = False) -> None:
        super().__init__()
        self.exchange = Exchange((16, 16, 32)) if hrnet else None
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
        if self.exchange:
            exchanged = [self.exchange(*features) for features in zip(fine, middle, coarse, strict=True)]
            fine, middle, coarse = (list(pair) for pair in zip(*exchanged, strict=True))
        guidance = self.guidance(torch.cat([coarse[0], functional.avg_pool2d(matched, 4)], 1))
        few = levels[:, ::2] / 2
        coarse_logits = self._aggregate(coarse, guidance, hint[..., 1::4, 1::4] / 4, few)
        stretch = (1 - (levels.reshape(-1, 1) / 2 - few.reshape(1, -1)).abs()).relu()
        with torch.autocast(left.device.type, enabled=False):
            prior = (stretch @ coarse_logits.flatten(2)).unflatten(2, coarse_logits.shape[2:])
        matches = correlation(self.middle_match(middle[0]), self.middle_match(middle[1]), levels)
        middle_logits = doubled(prior * self.gains[0]) + functional.avg_pool2d(matches.float(), 3, 1, 1) * self.gains[1]
        answers = [
            doubled(doubled(4 * soft_argmin(coarse_logits))),
            _repeated(2 * soft_argmin(middle_logits), 2.0),
        ]
        candidates = torch.cat([hint, *answers, *(_shifted(hint, *offset) for offset in HINT_OFFSETS)], 1).detach()
        relative = candidates - hint
        evidence = [fine[0], self._scores(fine, candidates), relative / (relative.abs() + 2), matched]
        features = self.gather(torch.cat([part.to(fine[0].dtype) for part in evidence], 1))
        outputs = self.choose(
            features + _repeated(self.wide(features) + _repeated(self.context(guidance), 2.0), 2.0)
        ).float()
        choice, residual, confidence = outputs.split([CANDIDATES, 1, 1], 1)
        disparity = _chosen(choice, candidates) + 0.25 * residual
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
