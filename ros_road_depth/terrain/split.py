"""From beams back to every return of the sweep."""

import numpy as np

from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import kernel, single
from ros_road_depth.terrain.relief import ground_at
from ros_road_depth.terrain.solids import AIRBORNE, FOOT, STANDING
from ros_road_depth.terrain.sweep import REACH, Sweep, X, Y, Z

LEFT_OUT, IS_GROUND, IS_NOT_GROUND = range(3)
# The split follows the ground over steps of this many metres, so that it takes in pavements and verges.
KERB = 0.22
# Metres that ground may lie above its cell's lowest return, unless it is on a face.
THICKNESS = 0.2
# The columns of an array of strikes: a place, a height above the ground, and the height down to which it is solid.
AHEAD, LEFT, TOP, BOTTOM = range(4)


@kernel
def sort_returns(
    sweep: Sweep, upright: Array, kinds: Array, over_kerbs: Array, knots: Array, limit: float, clearance: float
) -> tuple[Array, Array, Array]:
    """Each return's label, and the strikes at a height that is in the way: on something solid, and on nothing."""
    xs, ys, zs, reaches = sweep.returns[X], sweep.returns[Y], sweep.returns[Z], sweep.returns[REACH]
    beams, pixels, labels = sweep.image.ravel(), sweep.pixels, np.zeros(len(xs), np.uint8)
    # Strikes on solids fill this from its start, and the others from its end.
    strikes, solid, lone = np.empty((len(xs), 4), np.float32), 0, len(xs)
    for at in range(len(xs)):
        if reaches[at] > 0:
            x, y, z, beam = xs[at], ys[at], zs[at], np.uint32(beams[pixels[at]])
            thickness = single(FOOT) if upright[beam] else single(THICKNESS)
            labels[at] = IS_GROUND if z - ground_at(over_kerbs, x, y) < thickness else IS_NOT_GROUND
            if kinds[beam] < AIRBORNE:
                continue
            height = z - ground_at(knots, x, y)
            if limit <= height <= clearance:
                airborne = kinds[beam] == AIRBORNE
                solid, lone = solid + (not airborne), lone - airborne
                slot = np.uint32(lone if airborne else solid - 1)
                strikes[slot, AHEAD], strikes[slot, LEFT], strikes[slot, TOP] = x, y, height
                strikes[slot, BOTTOM] = single(0) if kinds[beam] == STANDING else height
    return labels, strikes[:solid], strikes[lone:]
