"""When an obstacle is seen to be gone: a ray passes where it was. Not striking it is not enough."""

import numpy as np

from ros_road_depth.fusion.confidence import SIGMA_OF_CONFIDENCE
from ros_road_depth.geometry.polar import angle_of, turn_of
from ros_road_depth.grid.marks import CELL, DISTANCE, FROM, FROM_LIDAR
from ros_road_depth.grid.sight import pixel_of
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel, single
from ros_road_depth.terrain.coverage import SEEN
from ros_road_depth.terrain.drops import LIP
from ros_road_depth.terrain.relief import ground_at
from ros_road_depth.terrain.solids import GROUND
from ros_road_depth.terrain.split import AHEAD, BOTTOM, LEFT, TOP
from ros_road_depth.terrain.stereo import Measurements, matched
from ros_road_depth.terrain.sweep import ANGLE, REACH, Sweep

# Metres that a ray must go on past a mark, and by which it must pass under the mark's top, or may under its bottom.
BEYOND, UNDER_TOP, UNDER_BOTTOM = 0.4, 0.04, 0.1
# From within this many metres of where it was struck from, the same beams meet a mark again.
UNMOVED = 0.02


@kernel
def _passes(beams: Array, kinds: Array, first: int, end: int, lowest: float, highest: float, reach: float) -> bool:
    """Whether a beam between two angles goes on past `reach`, and none ends there."""
    stop = end
    while first < stop:
        middle = (first + stop) // 2
        first, stop = (middle + 1, stop) if beams[middle, ANGLE] < lowest else (first, middle)
    through = False
    for beam in range(first, end):
        if beams[beam, ANGLE] > highest:
            break
        past = beams[beam, REACH] - reach
        if kinds[beam] != GROUND and abs(past) < BEYOND / 2:
            return False
        through |= past > (BEYOND / 3 if kinds[beam] == GROUND else BEYOND)
    return through


@inlined
def _top_to_pass(mark: Array, reach: float, ground_seen: bool) -> float:
    """A beam that skims a thing's top proves nothing, unless it is the very beam that struck it."""
    same_beams = mark[FROM] == FROM_LIDAR and abs(reach - mark[DISTANCE]) < UNMOVED
    return mark[TOP] + single(UNDER_TOP if same_beams and (ground_seen or mark[BOTTOM] > 0) else -UNDER_TOP)


@kernel
def scanned_through(marks: Array, sweep: Sweep, kinds: Array, knots: Array, states: Array) -> Array:
    """`states` is the flattened grid's. A lip is gone once the ground around it is seen."""
    gone, sectors = np.zeros(len(marks), np.bool_), len(sweep.starts) - 1
    beams, starts, eye = sweep.beams, sweep.starts, sweep.eye
    for index in range(len(marks)):
        mark = marks[index]
        ground_seen = states[int(mark[CELL])] == SEEN
        if mark[BOTTOM] == LIP:
            gone[index] = ground_seen
            continue
        x, y, base = mark[AHEAD] - eye[0], mark[LEFT] - eye[1], ground_at(knots, mark[AHEAD], mark[LEFT]) - eye[2]
        reach, own = np.sqrt(x * x + y * y), int(turn_of(x, y) * sectors)
        lowest = angle_of(base + mark[BOTTOM] - single(UNDER_BOTTOM), reach)
        highest = angle_of(base + _top_to_pass(mark, reach, ground_seen), reach)
        passed = True
        for offset in range(3):
            sector = (own + offset - 1) % sectors
            passed = passed and _passes(beams, kinds, starts[sector], starts[sector + 1], lowest, highest, reach)
        gone[index] = passed
    return gone


@kernel
def seen_through(marks: Array, seen: Measurements, own: Array, projection: Array, states: Array) -> Array:
    """The same for stereo, which looks at the middle of each mark."""
    gone, (depth, confidence, columns, rows, _, knots) = np.zeros(len(marks), np.bool_), seen
    for index in range(len(marks)):
        forward, left, bottom = marks[index, AHEAD], marks[index, LEFT], marks[index, BOTTOM]
        if bottom == LIP:
            gone[index] = states[int(marks[index, CELL])] == SEEN
            continue
        up = ground_at(knots, forward, left) + (bottom + marks[index, TOP]) * single(0.5)
        x, y, z = pixel_of(projection, forward, left, up, len(columns), len(rows))
        if z > 0 and matched(depth[y, x], own[y, x]):
            gone[index] = depth[y, x] - z > BEYOND / 2 + SIGMA_OF_CONFIDENCE[confidence[y, x]]
    return gone
