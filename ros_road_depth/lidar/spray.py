"""Lone near returns, from spray, dust or exhaust."""

import numpy as np

from ros_road_depth.lidar.projection import INVERSE_DEPTH, U, V
from ros_road_depth.lidar.spacing import Spacing
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel, single

# Nearer than this many metres, anything solid is struck several times.
RANGE = 15.0
SAME_OBJECT = 0.03
NEIGHBOURS = 2


def drop_spray(returns: Array, raw: Array, spacing: Spacing) -> Array:
    """`raw` is the returns' z-buffer."""
    return _supported(returns, raw, int(2.3 * spacing.between) + 1, int(2.5 * spacing.along) + 1)


@inlined
def _adjacent(returns: Array, one: int, other: int, down: int, across: int) -> bool:
    near = abs(returns[one, U] - returns[other, U]) < across and abs(returns[one, V] - returns[other, V]) < down
    step = abs(returns[one, INVERSE_DEPTH] - returns[other, INVERSE_DEPTH])
    return near and step < SAME_OBJECT * returns[one, INVERSE_DEPTH]


@kernel
def _supported(returns: Array, depth: Array, down: int, across: int) -> Array:
    (height, width), kept, count = depth.shape, np.empty_like(returns), 0
    for index in range(len(returns)):
        z, found = single(1) / returns[index, INVERSE_DEPTH], 0
        # Most drivers list neighbours in turn, which spares the search.
        listed = 0 < index < len(returns) - 1
        if z > RANGE or (
            listed
            and _adjacent(returns, index, index - 1, down, across)
            and _adjacent(returns, index, index + 1, down, across)
        ):
            found = NEIGHBOURS + 1
        row, column = int(returns[index, V] + 0.5), int(returns[index, U] + 0.5)
        for step in range(2 * down + 1):
            if found > NEIGHBOURS:
                break
            y = row + (step + 1) // 2 * (1 if step % 2 else -1)
            if 0 <= y < height:
                for x in range(max(column - across, 0), min(column + across + 1, width)):
                    found += abs(depth[y, x] - z) < SAME_OBJECT * z
        for part in range(returns.shape[1]):
            kept[count, part] = returns[index, part]
        count += found > NEIGHBOURS
    return kept[:count]
