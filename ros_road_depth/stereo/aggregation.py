"""Semi-global aggregation (Hirschmüller 2008): two sweeps over the image, of four paths each."""

from typing import Any

import numpy as np

from ros_road_depth.stereo.census import matching_cost
from ros_road_depth.stereo.lanes import LANES, add, bytes_of, load, mean, minimum, smallest, store, subtract
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel

STEP_PENALTY = 12
JUMP_PENALTY = 140
EDGE_CONTRAST = 20
OUT_OF_VIEW_COST = 20
# P2 by grey difference: depth may jump more easily where the image has an edge.
_JUMP_PENALTIES = np.maximum(JUMP_PENALTY / (1 + np.arange(256) / EDGE_CONTRAST), STEP_PENALTY + 2).astype(np.uint8)


@inlined
def _extend(paths: Array, source: int, target: int, cost: Any, lowest: Any, step: Any, jump: Any) -> Any:
    beside = add(minimum(load(paths, source - 1), load(paths, source + 1)), step)
    extended = add(cost, minimum(subtract(minimum(load(paths, source), beside), lowest), jump))
    store(paths, target, extended)
    return extended


@inlined
def _jump(penalties: Array, a: int, b: int) -> Any:
    return bytes_of(penalties[abs(np.int64(a) - np.int64(b))])


class Sweep:
    """The four paths that come from the top left (+1) or the bottom right (-1), followed a band of rows at a time."""

    def __init__(self, left: Array, right: Array, grey: Array, levels: int, direction: int) -> None:
        # A slot is one pixel's costs on one path. A block of 255 follows each, for the reads at d - 1 and d + 1.
        paths = np.full((6 * (grey.shape[1] + 2) + 3, levels + LANES), 255, np.uint8)
        paths[1:, :levels] = 0
        self._state = left, right, grey, _JUMP_PENALTIES, direction, paths, np.zeros(len(paths), np.uint8)

    def advance(self, top: int, totals: Array) -> None:
        """Fill `totals` with half the paths' sum, for the rows from `top` on. They must be this sweep's next ones."""
        _sweep(*self._state, top, totals)


@kernel
def _sweep(
    left: Array,
    right: Array,
    grey: Array,
    penalties: Array,
    direction: int,
    paths: Array,
    lowest: Array,
    top: int,
    totals: Array,
) -> None:
    count, width, levels = totals.shape
    slot, row_slots = levels + LANES, 3 * (width + 2)
    out_of_view = np.zeros(width + levels, np.uint8)
    out_of_view[width:] = 255
    step, neutral = bytes_of(STEP_PENALTY), bytes_of(OUT_OF_VIEW_COST)
    for index in range(count):
        y = top + (index if direction > 0 else count - 1 - index)
        row = y if direction > 0 else len(grey) - 1 - y
        last_y = y - direction if row else y
        old, new = 3 + row % 2 * row_slots, 3 + (1 - row % 2) * row_slots
        paths[1, :levels], lowest[1] = 0, 0
        for column in range(width):
            x = column if direction > 0 else width - 1 - column
            here, before, after = grey[y, x], max(x - 1, 0), min(x + 1, width - 1)
            from_a, to_a = 1 + column % 2, 2 - column % 2
            from_b, from_c, from_d, to = old + 3 * x, old + 3 * x + 4, old + 3 * x + 8, new + 3 * x + 3
            jump_a = _jump(penalties, here, grey[y, before if direction > 0 else after])
            jump_b = _jump(penalties, here, grey[last_y, before])
            jump_c = _jump(penalties, here, grey[last_y, x])
            jump_d = _jump(penalties, here, grey[last_y, after])
            low_a, low_b = bytes_of(lowest[from_a]), bytes_of(lowest[from_b])
            low_c, low_d = bytes_of(lowest[from_c]), bytes_of(lowest[from_d])
            best_a = best_b = best_c = best_d = bytes_of(255)
            for level in range(0, levels, LANES):
                candidates = width - 1 - x + level
                hidden = load(out_of_view, candidates)
                cost = add(subtract(matching_cost(left, right, y, x, candidates), hidden), minimum(hidden, neutral))
                a = _extend(paths, from_a * slot + level, to_a * slot + level, cost, low_a, step, jump_a)
                b = _extend(paths, from_b * slot + level, to * slot + level, cost, low_b, step, jump_b)
                c = _extend(paths, from_c * slot + level, (to + 1) * slot + level, cost, low_c, step, jump_c)
                d = _extend(paths, from_d * slot + level, (to + 2) * slot + level, cost, low_d, step, jump_d)
                store(totals, ((y - top) * width + x) * levels + level, add(mean(a, c), mean(b, d)))
                best_a, best_b = minimum(best_a, a), minimum(best_b, b)
                best_c, best_d = minimum(best_c, c), minimum(best_d, d)
            lowest[to_a], lowest[to] = smallest(best_a), smallest(best_b)
            lowest[to + 1], lowest[to + 2] = smallest(best_c), smallest(best_d)
