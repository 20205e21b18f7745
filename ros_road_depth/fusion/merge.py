"""From refined cells back to pixels. A later step overrules an earlier one."""

from typing import NamedTuple

import numpy as np

from ros_road_depth.fusion import rules
from ros_road_depth.fusion.cells import Cells, Layout
from ros_road_depth.fusion.confidence import record
from ros_road_depth.fusion.enlargement import interpolate, spread
from ros_road_depth.fusion.rules import Answer, Reading
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel, single


class _CellRow(NamedTuple):
    """The cells' values at each pixel of a row, named as in Cells. `refined` and `doubts` are the network's."""

    lidar: Array
    refined: Array
    doubts: Array
    nearest_stereo: Array
    around: Array
    beside: Array
    gaps: Array


@inlined
def _enlarge(
    cells: Cells, refined: tuple[Array, Array], row: int, down: int, step: int, line: Array, at: _CellRow
) -> None:
    """Disparities are interpolated. All else holds for a whole cell, so it changes only with its first row."""
    interpolate(cells.lidar, row, single(down / step), step, line, at.lidar)
    interpolate(refined[0], row, single(down / step), step, line, at.refined)
    if down == 0:
        spread(refined[1][row], step, at.doubts)
        spread(cells.nearest_stereo[row], step, at.nearest_stereo)
        spread(cells.around[row], step, at.around)
        spread(cells.beside[row], step, at.beside)
        spread(cells.gaps[row], step, at.gaps)


@inlined
def _read_lidar(lidar: Reading, returns: Array, dense: Array, focal_baseline: float) -> None:
    depth, disparity = lidar
    for x in range(len(depth)):
        depth[x] = returns[x] if returns[x] > 0 else dense[x]
        disparity[x] = focal_baseline / depth[x]


@inlined
def _read_stereo(stereo: Reading, matched: Array, bias: Array, focal_baseline: float) -> None:
    depth, disparity = stereo
    for x in range(len(depth)):
        disparity[x] = matched[x] + bias[x]
        depth[x] = focal_baseline / disparity[x]


@inlined
def _row(length: int) -> Array:
    return np.zeros(length, np.float32)


@kernel
def merge(
    layout: Layout,
    cells: Cells,
    refined: tuple[Array, Array],
    sparse: Array,
    dense: Array,
    disparity: Array,
    rating: Array,
    focal: float,
    limit: float,
) -> tuple[Array, Array]:
    step, top, focal_baseline, (height, width) = layout.step, layout.top, single(layout.focal_baseline), dense.shape
    depth, confidence = np.empty(dense.shape, np.float32), np.empty(dense.shape, np.uint8)
    wide, line, marks = cells.lidar.shape[1] * step + 1, _row(cells.lidar.shape[1] + 1), np.empty(width, np.bool_)
    at = _CellRow(_row(wide), _row(wide), _row(wide), _row(wide), _row(wide), _row(wide), _row(wide))
    lidar, stereo = Reading(_row(width), _row(width)), Reading(_row(width), _row(width))
    answer, radians, widest = Answer(_row(width), _row(width)), single(step / focal), single(0)
    slant = single(rules.UPRIGHT_SLANT / focal) * focal_baseline * focal_baseline
    for y in range(height):
        answer.depth[:] = np.nan
        above, below, lower = max(y - 1, 0), min(y + 1, height - 1), min(y + 3 * step, height - 1)
        if y >= top:
            row, down = divmod(y - top, step)
            _enlarge(cells, refined, row, down, step, line, at)
            _read_lidar(lidar, sparse[y], dense[y], focal_baseline)
            widest = cells.widest[row]

            rules.take_the_network(answer, lidar, dense[y], at.lidar, at.refined, focal_baseline)
            rules.take_its_doubt(answer, lidar, disparity[y], at.doubts)

            rules.mark_what_stereo_overlooked(
                marks, lidar, at.around, at.nearest_stereo, dense[above], dense[below], slant
            )
            rules.mark_moved_returns(marks, answer, sparse[y])
            rules.mark_the_unsupported(marks, lidar, disparity[y], at.lidar, at.gaps, widest)
            rules.take_the_lidar(answer, marks, lidar, at.gaps, widest, radians)

        _read_stereo(stereo, disparity[y], cells.bias, focal_baseline)
        rules.mark_what_no_ring_struck(
            marks, stereo, disparity[y], rating[y], disparity[lower], rating[lower], at.beside
        )
        rules.take_stereo(answer, marks, stereo, rating[y], at.gaps, widest, radians)
        for x in range(width):
            depth[y, x], confidence[y, x] = record(answer.depth[x], answer.sigma[x], limit)
    return depth, confidence
