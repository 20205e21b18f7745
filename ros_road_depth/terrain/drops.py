"""The lips of drops and ditches."""

import numpy as np

from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel, single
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


@kernel
def _first_drop(beams: Array, kinds: Array, first: int, end: int, eye_height: float) -> int:
    """The column's first beam that goes over an edge, or -1."""
    for beam in range(first, end):
        if beam > first and beams[beam - 1, REACH] * MIN_VIEW_SLOPE > eye_height:
            break
        if kinds[beam] == SUNKEN and (beam == first or kinds[beam - 1] == GROUND):
            return -1 if _mirrored(beams, kinds, beam, end) else beam
    return -1


@inlined
def _edge(beams: Array, beam: int, first: int, eye_height: float) -> float:
    """Its reach. It lies between the last ground and where this beam would have landed, which can be metres apart."""
    level = beams[beam - 1, Z] if beam > first else single(0)
    landing = beams[beam, REACH] * (eye_height - level) / (eye_height - beams[beam, Z])
    return max(beams[beam - 1, REACH], landing - EARLY) if beam > first else landing


@inlined
def _far_side(beams: Array, kinds: Array, beam: int, end: int) -> float:
    """The reach of the wall at which the ground comes up again, or 0."""
    while beam + 1 < end and kinds[beam + 1] == SUNKEN:
        beam += 1
    return beams[beam, REACH] if beam + 1 < end and abs(beams[beam + 1, REACH] - beams[beam, REACH]) < 0.3 else 0.0


@kernel
def find_lips(beams: Array, starts: Array, kinds: Array, eye: Array, limit: float) -> Array:
    """Strikes on the edge of each drop and on a ditch's far side, at the height of an obstacle."""
    lips = np.empty((2 * len(starts), 4), np.float32)
    count = believed = run = 0
    last = 0.0
    for column in range(len(starts) - 1):
        first, end = starts[column], starts[column + 1]
        beam = _first_drop(beams, kinds, first, end, eye[2])
        edge = _edge(beams, beam, first, eye[2]) if beam >= 0 else np.inf
        if not abs(edge - last) < 1:
            count, run = believed, 0
        last = edge
        if beam < 0:
            continue
        for reach in (edge, _far_side(beams, kinds, beam, end)):
            share = reach / beams[beam, REACH]
            lips[count, AHEAD] = eye[0] + share * (beams[beam, X] - eye[0])
            lips[count, LEFT] = eye[1] + share * (beams[beam, Y] - eye[1])
            lips[count, TOP], lips[count, BOTTOM] = limit, LIP
            count += reach > 0
        run += 1
        believed = count if run >= MIN_COLUMNS else believed
    return lips[:believed]
