"""From aggregated costs to disparity: the winner, its sub-pixel position and its validity."""

import numpy as np

from ros_road_depth.stereo.lanes import LANES, add, load, minimum, smallest, store, tagged, widened, words_of
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import kernel, single

MAX_LEVELS = 128
SUBPIXELS = 16
INVALID = -1024
UNIQUENESS = 1.05


@kernel
def choose(forward: Array, backward: Array, disparity: Array, clarity: Array) -> None:
    """Write sixteenths of a level, or INVALID where the match is ambiguous or the right image disagrees.

    `clarity` is by how much the winner beats its best rival, as a share of that rival's cost, out of 255.
    """
    height, width, levels = forward.shape
    tags = np.arange(levels).astype(np.uint16)
    near_winner = np.zeros(2 * levels + 1, np.uint16)
    near_winner[levels - 1 : levels + 2] = 0xFFFF
    from_right = np.empty(width + levels, np.uint16)
    costs = np.empty(levels, np.uint16)
    for y in range(height):
        from_right[:] = 0xFFFF
        for x in range(width):
            best = rival = words_of(0xFFFF)
            for level in range(0, levels, LANES):
                cell, seen_by = (y * width + x) * levels + level, width - 1 - x + level
                total = tagged(add(widened(load(forward, cell)), widened(load(backward, cell))), load(tags, level))
                store(costs, level, total)
                store(from_right, seen_by, minimum(load(from_right, seen_by), total))
                best = minimum(best, total)
            cost, winner = divmod(smallest(best), MAX_LEVELS)
            for level in range(0, levels, LANES):
                rival = minimum(rival, add(load(costs, level), load(near_winner, levels - winner + level)))
            rival_cost = smallest(rival) // MAX_LEVELS
            clarity[y, x] = single(255 * (rival_cost - cost)) / single(rival_cost + 1)
            if winner > x or winner == levels - 1 or rival_cost <= cost * UNIQUENESS:
                disparity[y, x] = INVALID
                continue
            below, above = costs[abs(winner - 1)] // MAX_LEVELS, costs[winner + 1] // MAX_LEVELS
            shift = single(below - above) / single(2 * max(max(below, above) - cost, 1))
            disparity[y, x] = np.int16((winner + shift) * SUBPIXELS + 0.5)
        for x in range(width):
            winner = (disparity[y, x] + SUBPIXELS // 2) // SUBPIXELS
            if winner >= 0 and abs(from_right[width - 1 - x + winner] % MAX_LEVELS - winner) > 1:
                disparity[y, x] = INVALID
