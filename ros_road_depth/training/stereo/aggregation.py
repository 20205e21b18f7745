"""Semi-global (SGA) and local (LGA) guided aggregation, in standard operators."""

import torch
from torch import Tensor
from torch.nn import functional

from ros_road_depth.training.recurrence import recur


def _sga_step(previous: Tensor, cost: Tensor, weights: Tensor) -> Tensor:
    """Disparities x paths, with 5 x paths weights. A neighbour past the disparity range is the cost itself."""
    own, same, lower, higher, best = torch.split(weights, [1] * 5)
    below, above = torch.cat([cost[:1], previous[:-1]]), torch.cat([previous[1:], cost[-1:]])
    return own * cost + same * previous + lower * below + higher * above + best * previous.amax(0, keepdim=True)


def _both_ways(cost: Tensor, weights: Tensor) -> Tensor:
    """Steps x disparities x paths, with 2 x steps x 5 x paths weights. The two directions share one loop."""
    cost, weights = torch.cat([cost, cost.flip(0)], 2), torch.cat([weights[0], weights[1].flip(0)], 2)
    start = cost[0] * weights[0].sum(0, keepdim=True)
    forward, backward = torch.cat([start[None], recur(_sga_step, start, cost[1:], weights[1:])]).chunk(2, dim=2)
    return torch.maximum(forward, backward.flip(0))


def sga(cost: Tensor, guidance: Tensor) -> Tensor:
    """`cost` is N x C x D x H x W. `guidance` has the channels [down, up, right, left][C][5]."""
    batch, channels, levels, height, width = cost.shape
    weights = functional.normalize(guidance.reshape(batch, 4, channels, 5, height, width), p=1, dim=3)
    vertical = _both_ways(cost.permute(3, 2, 0, 1, 4).flatten(2), weights[:, :2].permute(1, 4, 3, 0, 2, 5).flatten(3))
    horizontal = _both_ways(cost.permute(4, 2, 0, 1, 3).flatten(2), weights[:, 2:].permute(1, 5, 3, 0, 2, 4).flatten(3))
    return torch.maximum(
        vertical.reshape(height, levels, batch, channels, width).permute(2, 3, 1, 0, 4),
        horizontal.reshape(width, levels, batch, channels, height).permute(2, 3, 1, 4, 0),
    )


def _windows(planes: Tensor, radius: int) -> list[Tensor]:
    padded, side = functional.pad(planes, [radius] * 4), 2 * radius + 1
    return [padded[..., y : y + 1 - side or None, x : x + 1 - side or None] for y in range(side) for x in range(side)]


def lga(cost: Tensor, guidance: Tensor, radius: int = 2, passes: int = 2) -> Tensor:
    """`cost` is N x D x H x W. `guidance` has the channels [d - 1, d, d + 1][rows][columns]."""
    inside = torch.cat(_windows(torch.ones_like(cost[:, :1]), radius), 1)
    lower, same, higher = (part * inside for part in functional.normalize(guidance, p=1, dim=1).chunk(3, dim=1))
    # A tap outside the image or the disparity range reads the centre, so its weight goes there.
    lower_sum, same_sum, higher_sum = (part.sum(1, keepdim=True) for part in (lower, same, higher))
    outside = functional.normalize(guidance, p=1, dim=1).sum(1, keepdim=True) - lower_sum - same_sum - higher_sum
    for _ in range(passes):
        windows = _windows(cost, radius)
        below, level, above = (_weighted_sum(windows, part) for part in (lower, same, higher))
        below = torch.cat([lower_sum * cost[:, :1], below[:, :-1]], 1)
        above = torch.cat([above[:, 1:], higher_sum * cost[:, -1:]], 1)
        cost = below + level + above + outside * cost
    return cost


def _weighted_sum(windows: list[Tensor], weights: Tensor) -> Tensor:
    products = (window * weight for window, weight in zip(windows, weights.split([1] * len(windows), 1), strict=True))
    return sum(products, next(products))
