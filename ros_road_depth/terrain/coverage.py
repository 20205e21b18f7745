"""Which ground a sweep saw, by sector and reach."""

import math
from typing import NamedTuple

import numpy as np

from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import inlined, kernel, single
from ros_road_depth.terrain.solids import AIRBORNE, GROUND, HANGING, SUNKEN
from ros_road_depth.terrain.sweep import ANGLE, REACH, ROW_ANGLE, ROWS, Sweep, Z, row_of

# BLIND ground lies under the lowest beam. At a HOLE, beams went out and found no ground. A DECK is raised.
HIDDEN, BLIND, SEEN, HOLE, DECK = range(5)
STEP = 0.1
# A gap this many times the usual has lost a ring.
LOST_RING = 1.6
GAP_STEP, GAP_STEPS = math.radians(0.05), 200
# Metres between the elevations of two rings that still lie on one level.
LEVEL = 0.06
NO_LEVEL = -128


class Coverage(NamedTuple):
    """Sectors x steps of reach. `levels` has the elevation of ground that is seen and even, in centimetres, wrapped."""

    states: Array
    levels: Array


def cover(sweep: Sweep, kinds: Array, lidar_axis: Array, reach: float, limit: float) -> Coverage:
    """`lidar_axis` is the one that the LiDAR spins about."""
    sectors = len(sweep.starts) - 1
    directions, (x, y, z) = (np.arange(sectors) + 0.5) / sectors * 2 * np.pi - np.pi, lidar_axis
    tilts = packed(np.arctan((x * np.cos(directions) + y * np.sin(directions)) / (z or 1e-6)))
    usual = _usual_gaps(sweep.beams, sweep.starts, tilts)
    nearest = sweep.beams[sweep.starts[:-1][np.diff(sweep.starts) > 0], REACH]
    blind = 2 * float(np.median(nearest)) if len(nearest) else 0.0
    return Coverage(*_paint(sweep.beams, sweep.starts, kinds, tilts, usual, int(reach / STEP) + 3, blind, limit))


@kernel
def _usual_gaps(beams: Array, starts: Array, tilts: Array) -> Array:
    """For each row of the LiDAR's own elevation, the median angle between the beams below and above it."""
    votes, totals = np.zeros((ROWS, GAP_STEPS), np.int16), np.zeros(ROWS, np.int64)
    for sector in range(0, len(tilts), max(len(tilts) // 90, 1)):
        for beam in range(starts[sector] + 1, starts[sector + 1]):
            below, above = beams[beam - 1, ANGLE] + tilts[sector], beams[beam, ANGLE] + tilts[sector]
            for row in range(row_of(below), row_of(above)):
                votes[row, min(int((above - below) / GAP_STEP), GAP_STEPS - 1)] += 1
                totals[row] += 1
    usual = np.zeros(ROWS, np.float32)
    for row in range(ROWS):
        gap = below_gap = 0
        while 2 * below_gap < totals[row]:
            below_gap += votes[row, gap]
            gap += 1
        usual[row] = gap * GAP_STEP
    return usual


@inlined
def _neighbours(usual: Array, below: float, above: float, reach: float, limit: float) -> bool:
    """Whether no ring is lost between two beams, or too few for an obstacle to have swallowed them."""
    gap = above - below
    # Rings closer than a row share one, which doubles the gap to the next.
    if gap * reach < limit or gap < single(2 * ROW_ANGLE):
        return True
    lower, upper = usual[row_of(below + single(0.2) * gap)], usual[row_of(below + single(0.6) * gap)]
    return gap < single(LOST_RING) * min(lower, upper)


@inlined
def _fill(plane: Array, sector: int, start: int, end: int, value: int) -> None:
    for step in range(start, end):
        plane[sector, np.uint32(step)] = value


@kernel
def _paint(
    beams: Array, starts: Array, kinds: Array, tilts: Array, usual: Array, steps: int, blind: float, limit: float
) -> tuple[Array, Array]:
    states, levels = np.zeros((len(tilts), steps), np.uint8), np.full((len(tilts), steps), NO_LEVEL, np.int8)
    for sector in range(len(tilts)):
        tilt, last, start, unbroken = tilts[sector], -1, 0, True
        for beam in range(starts[sector], starts[sector + 1]):
            reach, kind, angle = beams[beam, REACH], kinds[beam], beams[beam, ANGLE]
            end = min(int(reach * single(1 / STEP) + single(0.5)), steps)
            # Nothing above the horizon says more about the ground, once an obstacle is struck.
            if angle > 0 and last >= 0 and kinds[last] >= HANGING:
                break
            if last >= 0 and end != start:
                unbroken &= _neighbours(usual, beams[beam - 1, ANGLE] + tilt, angle + tilt, beams[last, REACH], limit)
            # Spray hides nothing. A lone return between two rings may be a post, though.
            if kind == AIRBORNE and (last < 0 or end < start):
                continue
            if last < 0:
                _fill(states, sector, 0, end if reach < blind else 0, BLIND)
            elif end > start:
                rise = abs(beams[beam, Z] - beams[last, Z])
                # Beams that are nearly level meet any two things at one height.
                state = _between(kinds[last], kind, unbroken, rise < LEVEL and start + 2 < end < 2 * start)
                _fill(states, sector, start, end if state != HIDDEN else start, state)
                if state == SEEN and rise < LEVEL:
                    _fill(levels, sector, start, end, int(50 * (beams[beam, Z] + beams[last, Z])))
            last, start, unbroken = beam, end, True
        if last >= 0 and kinds[last] == GROUND:
            _fill(states, sector, start, steps, HOLE)
    return states, levels


@inlined
def _between(lower: int, upper: int, neighbours: bool, level: bool) -> int:
    """What lies between two beams of these kinds."""
    if lower == GROUND and upper == GROUND and neighbours:
        return SEEN
    if (lower == GROUND and not neighbours) or (upper == SUNKEN and lower <= SUNKEN):
        return HOLE
    return DECK if min(lower, upper) >= HANGING and neighbours and level else HIDDEN
