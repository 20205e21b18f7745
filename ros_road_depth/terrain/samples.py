"""The beams that may be ground: the lowest in each polar cell that is not on a face."""

import math
from typing import NamedTuple

import numpy as np

from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel, single
from ros_road_depth.terrain.sweep import ANGLE, REACH, TURN, Sweep, Z, row_of

# Band b begins (b / BANDS_PER_ROOT)^2 metres out: narrow where returns are dense, and out to 100 m.
WEDGES, BANDS, BANDS_PER_ROOT = 120, 90, 9.0
# A face rises by this many metres within as many of reach.
FACE = 0.1
# Metres by which a ring on the ground may be further out in the next sector, beyond that sector's width.
SIDE_RUN = 0.04


class Samples(NamedTuple):
    """Bands x wedges of elevations and reaches, with a reach of 0 where there is none. `upright` is for each beam."""

    lows: Array
    reaches: Array
    on_a_side: Array
    upright: Array


def sample_ground(sweep: Sweep) -> Samples:
    upright = _find_faces(sweep.beams, sweep.starts)
    return Samples(*_lowest_in_cells(sweep.beams, sweep.image, upright), upright)


@kernel
def _find_faces(beams: Array, starts: Array) -> Array:
    """True for beams that strike something upright."""
    upright = np.zeros(len(beams), np.bool_)
    for sector in range(len(starts) - 1):
        foot = starts[sector]
        for beam in range(foot + 1, starts[sector + 1]):
            rise = beams[beam, Z] - beams[foot, Z]
            if abs(beams[beam, REACH] - beams[foot, REACH]) > single(FACE) + single(0.4) * max(rise, single(0)):
                foot = beam
            elif rise > single(FACE):
                for part in range(foot, beam + 1):
                    upright[part] = True
                foot = beam
    return upright


@kernel
def _lowest_in_cells(beams: Array, image: Array, upright: Array) -> tuple[Array, Array, Array]:
    lows, reaches = np.full((BANDS, WEDGES), np.inf, np.float32), np.zeros((BANDS, WEDGES), np.float32)
    lowest, on_a_side = np.full((BANDS, WEDGES), -1), np.zeros((BANDS, WEDGES), np.bool_)
    for beam in range(len(beams)):
        at = np.uint32(np.sqrt(beams[beam, REACH]) * single(BANDS_PER_ROOT)), np.uint32(beams[beam, TURN] * WEDGES)
        if at[0] < BANDS and not upright[beam] and beams[beam, Z] < lows[at]:
            lows[at], lowest[at] = beams[beam, Z], beam
    for band in range(BANDS):
        for wedge in range(WEDGES):
            beam = lowest[band, wedge]
            if beam >= 0:
                reaches[band, wedge], on_a_side[band, wedge] = beams[beam, REACH], _on_a_side(beams, image, beam)
    return lows, reaches, on_a_side


@inlined
def _on_a_side(beams: Array, image: Array, beam: int) -> bool:
    """One ring that runs along a kerb or a platform climbs it little by little, and would lead the ground up."""
    sectors, reach = image.shape[1], beams[beam, REACH]
    row, sector = row_of(beams[beam, ANGLE]), int(beams[beam, TURN] * single(sectors))
    one, other = image[row, sector - 1], image[row, (sector + 1) % sectors]
    farther = max(beams[one, REACH] if one >= 0 else reach, beams[other, REACH] if other >= 0 else reach)
    return farther - reach > SIDE_RUN + reach * 2 * math.pi / sectors
