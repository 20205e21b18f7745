"""From beams back to every return of the sweep."""

import numpy as np

from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import kernel, single
from ros_road_depth.terrain.relief import ground_at, knots_of
from ros_road_depth.terrain.samples import Samples
from ros_road_depth.terrain.solids import AIRBORNE, FOOT, STANDING
from ros_road_depth.terrain.sweep import REACH, Sweep, X, Y, Z
from ros_road_depth.terrain.walk import follow_ground

LEFT_OUT, IS_GROUND, IS_NOT_GROUND = range(3)
# The split follows the ground over steps of this many metres, so that it takes in pavements and verges.
KERB = 0.22
# Metres that ground may lie above its cell's lowest return, unless it is on a face.
THICKNESS = 0.2
# The columns of an array of strikes: a place, a height above the ground, and the height down to which it is solid.
AHEAD, LEFT, TOP, BOTTOM = range(4)


def label_returns(sweep: Sweep, samples: Samples) -> Array:
    over_kerbs = follow_ground(samples.lows, samples.reaches, np.zeros_like(samples.on_a_side), KERB)
    return _label(sweep, samples.upright, knots_of(over_kerbs, sweep.eye))


@kernel
def _label(sweep: Sweep, upright: Array, knots: Array) -> Array:
    returns, beams, labels = sweep.returns, sweep.image.ravel(), np.zeros(len(sweep.pixels), np.uint8)
    for at in range(len(labels)):
        if returns[REACH, at] > 0:
            height = returns[Z, at] - ground_at(knots, returns[X, at], returns[Y, at])
            thickness = single(FOOT) if upright[np.uint32(beams[sweep.pixels[at]])] else single(THICKNESS)
            labels[at] = IS_GROUND if height < thickness else IS_NOT_GROUND
    return labels


@kernel
def find_strikes(sweep: Sweep, kinds: Array, knots: Array, limit: float, clearance: float) -> tuple[Array, Array]:
    """The returns at a height that is in the way: those on something solid, and those on nothing."""
    returns, beams, pixels = sweep.returns, sweep.image.ravel(), sweep.pixels
    # The solid ones fill this from its start, and the others from its end.
    strikes, solid, lone = np.empty((len(pixels), 4), np.float32), 0, len(pixels)
    for at in range(len(pixels)):
        if not (returns[REACH, at] > 0 and kinds[np.uint32(beams[pixels[at]])] >= AIRBORNE):
            continue
        x, y, kind = returns[X, at], returns[Y, at], kinds[np.uint32(beams[pixels[at]])]
        height = returns[Z, at] - ground_at(knots, x, y)
        if limit <= height <= clearance:
            solid, lone = solid + (kind != AIRBORNE), lone - (kind == AIRBORNE)
            slot = np.uint32(lone if kind == AIRBORNE else solid - 1)
            strikes[slot, AHEAD], strikes[slot, LEFT], strikes[slot, TOP] = x, y, height
            strikes[slot, BOTTOM] = single(0) if kind == STANDING else height
    return strikes[:solid], strikes[lone:]
