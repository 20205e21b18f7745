"""Which ground a sweep saw, by sector and reach."""

import math
from typing import NamedTuple

import numpy as np

from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import inlined, kernel, single
from ros_road_depth.terrain.solids import AIRBORNE, GROUND, HANGING, SUNKEN
from ros_road_depth.terrain.sweep import ANGLE, HEIGHT, REACH, ROWS, Sweep, Z, row_of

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
    if gap * reach < limit:
        return True
    lower, upper = usual[row_of(below + single(0.2) * gap)], usual[row_of(below + single(0.6) * gap)]
    return gap < single(LOST_RING) * min(lower, upper)


@inlined
def _fill(line: Array, start: float, end: float, value: int) -> None:
    for step in range(int(start * single(1 / STEP)), min(int(end * single(1 / STEP)) + 1, len(line))):
        line[np.uint64(step)] = value


@kernel
def _paint(
    beams: Array, starts: Array, kinds: Array, tilts: Array, usual: Array, steps: int, blind: float, limit: float
) -> tuple[Array, Array]:
    states, levels = np.zeros((len(tilts), steps), np.uint8), np.full((len(tilts), steps), NO_LEVEL, np.int8)
    for sector in range(len(tilts)):
        state, level, tilt, last, unbroken = states[sector], levels[sector], tilts[sector], -1, True
        for beam in range(starts[sector], starts[sector + 1]):
            reach, kind = beams[beam, REACH], kinds[beam]
            if last < 0:
                if kind != AIRBORNE:
                    last = beam
                    _fill(state, single(0), reach if reach < blind else single(0), BLIND)
                continue
            start = beams[last, REACH]
            unbroken &= _neighbours(usual, beams[beam - 1, ANGLE] + tilt, beams[beam, ANGLE] + tilt, start, limit)
            # Spray hides nothing. A lone return between two rings may be a post, though.
            if kind == AIRBORNE and reach < start:
                continue
            if kinds[last] == GROUND and kind == GROUND and unbroken:
                _fill(state, start, reach, SEEN)
                if abs(beams[beam, Z] - beams[last, Z]) < LEVEL:
                    _fill(level, start, reach, int(50 * (beams[beam, Z] + beams[last, Z])))
            elif kinds[last] == GROUND and (kind == SUNKEN or not unbroken):
                _fill(state, start + single(STEP), reach, HOLE)
            elif kinds[last] == SUNKEN and kind == SUNKEN:
                _fill(state, start, reach, HOLE)
            elif min(kinds[last], kind) >= HANGING and abs(beams[beam, HEIGHT] - beams[last, HEIGHT]) < LEVEL:
                # Beams pass under a deck, and rings may miss it.
                _fill(state, start, reach if unbroken and beams[beam, ANGLE] < 0 else start, DECK)
            last, unbroken = beam, True
        if last >= 0 and kinds[last] == GROUND:
            _fill(state, beams[last, REACH] + single(STEP), single(steps * STEP), HOLE)
    return states, levels
