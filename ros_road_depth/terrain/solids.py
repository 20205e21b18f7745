"""What each beam struck: the ground, something solid, or only spray or dust."""

import math

import numpy as np

from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel, single
from ros_road_depth.terrain.relief import ground_at
from ros_road_depth.terrain.sweep import ANGLE, COUNT, HEIGHT, REACH, ROWS, X, Y, Z, row_of

# Beams pass under what is HANGING, and not under what is STANDING.
GROUND, SUNKEN, AIRBORNE, HANGING, STANDING = range(5)
# Radians that part two rings from one.
RING_GAP = math.radians(0.08)
# Metres above the ground from which a beam has struck the foot of something.
FOOT = 0.06
# What hangs is solid from this many metres of height or width on. A thing in one ring needs so many returns.
SOLID_SIZE, HANGING_RETURNS, STANDING_RETURNS = 0.2, 4, 3


@inlined
def _depth_of_one_thing(reach: float) -> float:
    return single(0.1) + single(0.01) * reach


@kernel
def _wide_enough(beams: Array, image: Array, beam: int, sector: int, returns: int, width: float) -> bool:
    """Follows the beam's ring to both sides while it stays on one surface, until it has so many returns and metres."""
    sectors = image.shape[1]
    arc = beams[beam, REACH] * 2 * math.pi / sectors
    count, covered = beams[beam, COUNT], arc
    for direction in (-1, 1):
        last = beam
        for offset in range(1, sectors):
            if count >= returns and covered >= width:
                return True
            row, reach, previous = row_of(beams[last, ANGLE]), beams[last, REACH], last
            for near_row in range(max(row - 2, 0), min(row + 3, ROWS)):
                other = image[near_row, (sector + direction * offset) % sectors]
                if other >= 0 and abs(beams[other, REACH] - reach) < _depth_of_one_thing(reach) + arc:
                    last, count = other, count + beams[other, COUNT]
            if last == previous:
                break
            covered += arc
    return False


@inlined
def _top_of_face(beams: Array, beam: int, end: int) -> int:
    while beam + 1 < end and abs(beams[beam + 1, REACH] - beams[beam, REACH]) < _depth_of_one_thing(beams[beam, REACH]):
        beam += 1
    return beam


@kernel
def classify(beams: Array, starts: Array, image: Array, knots: Array, limit: float) -> Array:
    """Each beam's kind. Also fills in its HEIGHT."""
    kinds = np.empty(len(beams), np.uint8)
    for beam in range(len(beams)):
        height = beams[beam, Z] - ground_at(knots, beams[beam, X], beams[beam, Y])
        beams[beam, HEIGHT], kinds[beam] = (
            height,
            AIRBORNE if height >= limit else SUNKEN if height <= -limit else GROUND,
        )
    for sector in range(len(starts) - 1):
        first, end, farthest = starts[sector], starts[sector + 1], single(0)
        beam = first
        while beam < end:
            reach, top = beams[beam, REACH], beam
            if kinds[beam] == AIRBORNE:
                top = _top_of_face(beams, beam, end)
                stands = farthest < reach + _depth_of_one_thing(reach)
                # Its foot may be too low to be an obstacle, and still be its second ring.
                foot = beam - (
                    beam > first and beams[beam - 1, HEIGHT] > FOOT and _top_of_face(beams, beam - 1, beam + 1) == beam
                )
                if stands:
                    solid = beams[top, ANGLE] - beams[foot, ANGLE] > RING_GAP
                    solid = solid or _wide_enough(beams, image, beam, sector, STANDING_RETURNS, 0.0)
                else:
                    solid = beams[top, Z] - beams[foot, Z] >= SOLID_SIZE
                    solid = solid or _wide_enough(beams, image, beam, sector, HANGING_RETURNS, SOLID_SIZE)
                for part in range(beam, top + 1 if solid else beam):
                    kinds[part] = STANDING if stands else HANGING
            if kinds[beam] != SUNKEN:
                farthest = max(farthest, reach)
            beam = top + 1
    return kinds
