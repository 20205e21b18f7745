"""The lips of drops and ditches."""

import numpy as np

from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel
from ros_road_depth.terrain.solids import AIRBORNE, GROUND, SUNKEN
from ros_road_depth.terrain.split import AHEAD, BOTTOM, LEFT, TOP
from ros_road_depth.terrain.sweep import REACH, X, Y, Z

# Seen more flatly than this, a drop cannot be told from a crest.
MIN_VIEW_SLOPE = 0.08
# A lip is believed where so many neighbouring columns have one, within a metre of each other.
MIN_COLUMNS = 3
# A lip is put at most this many metres before its edge.
EARLY = 1.0
# In a strike's BOTTOM, this marks a lip.
LIP = -1.0


@inlined
def _mirrored(beams: Array, kinds: Array, beam: int, end: int) -> bool:
    """A puddle's reflection lies under ground that is seen, or behind what is seen above it. No pit does."""
    above = beam
    while above < end and (kinds[above] == SUNKEN or kinds[above] == AIRBORNE):
        above += 1
    return above < end and beams[above, REACH] < 0.97 * beams[beam, REACH] - 0.2


@inlined
def _onward_share(beams: Array, beam: int, eye_height: float) -> float:
    """The edge lies between this beam and where the next would have landed. Far off, that is many metres of road."""
    start, end = beams[beam, REACH], beams[beam + 1, REACH]
    landing = end * (eye_height - beams[beam, Z]) / (eye_height - beams[beam + 1, Z])
    return min(max(landing - EARLY - start, 0.0) / max(end - start, 1e-3), 1.0)


@kernel
def find_lips(beams: Array, starts: Array, kinds: Array, eye_height: float, limit: float) -> Array:
    """Strikes on the last ground before each drop, and on a ditch's far side, at the height of an obstacle."""
    columns = len(starts) - 1
    edges = np.full((columns, 2), -1)
    for column in range(columns):
        end = starts[column + 1]
        for beam in range(starts[column] + 1, end):
            if beams[beam - 1, REACH] * MIN_VIEW_SLOPE > eye_height:
                break
            if kinds[beam] == SUNKEN and kinds[beam - 1] == GROUND and not _mirrored(beams, kinds, beam, end):
                last = beam
                while last + 1 < end and kinds[last + 1] == SUNKEN:
                    last += 1
                walled = last + 1 < end and abs(beams[last + 1, REACH] - beams[last, REACH]) < 0.3
                edges[column, 0], edges[column, 1] = beam - 1, last if walled else beam - 1
                break
    lips, count, run = np.empty((2 * columns, 4), np.float32), 0, 0
    for column in range(columns):
        edge, before = edges[column, 0], edges[column - 1, 0]
        joined = before >= 0 and abs(beams[edge, REACH] - beams[before, REACH]) < 1
        run = 0 if edge < 0 else run + 1 if joined else 1
        for part in range(0 if run < MIN_COLUMNS else 2 * MIN_COLUMNS if run == MIN_COLUMNS else 2):
            beam = edges[column - part // 2, part % 2]
            onward = (
                0.0 if part % 2 and beam != edges[column - part // 2, 0] else _onward_share(beams, beam, eye_height)
            )
            lips[count, AHEAD] = beams[beam, X] + onward * (beams[beam + 1, X] - beams[beam, X])
            lips[count, LEFT] = beams[beam, Y] + onward * (beams[beam + 1, Y] - beams[beam, Y])
            lips[count, TOP], lips[count, BOTTOM] = limit, LIP
            count += 1
    return lips[:count]
