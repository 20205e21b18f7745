"""From beams back to every return of the sweep."""

import numpy as np

from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import kernel, single
from ros_road_depth.terrain.relief import ground_at
from ros_road_depth.terrain.solids import AIRBORNE, STANDING
from ros_road_depth.terrain.sweep import ANGLE, REACH, TURN, X, Y, Z, row_of

LEFT_OUT, IS_GROUND, IS_NOT_GROUND = range(3)
# The split follows the ground over steps of this many metres, so that it takes in pavements and verges.
KERB = 0.22
# Metres that ground may lie above its cell's lowest return, and the less that is left to the foot of a face.
THICKNESS, FOOT = 0.2, 0.06
# The columns of an array of strikes: a place, a height above the ground, and the height down to which it is solid.
AHEAD, LEFT, TOP, BOTTOM = range(4)


@kernel
def sort_returns(
    returns: Array,
    image: Array,
    upright: Array,
    kinds: Array,
    over_kerbs: Array,
    knots: Array,
    limit: float,
    clearance: float,
) -> tuple[Array, Array, Array]:
    """Each return's label, the strikes at a height that is in the way, and which of those are on something solid."""
    labels, strikes = np.zeros(returns.shape[1], np.uint8), np.empty((returns.shape[1], 4), np.float32)
    solid, count, sectors = np.empty(len(labels), np.bool_), 0, single(image.shape[1])
    for index in range(len(labels)):
        if returns[REACH, index] > 0:
            x, y, z = returns[X, index], returns[Y, index], returns[Z, index]
            beam = np.uint64(image[np.uint64(row_of(returns[ANGLE, index])), np.uint64(returns[TURN, index] * sectors)])
            thickness = single(FOOT) if upright[beam] else single(THICKNESS)
            labels[index] = IS_GROUND if z - ground_at(over_kerbs, x, y) < thickness else IS_NOT_GROUND
            if kinds[beam] >= AIRBORNE:
                height = z - ground_at(knots, x, y)
                strikes[count, AHEAD], strikes[count, LEFT], strikes[count, TOP] = x, y, height
                strikes[count, BOTTOM] = single(0) if kinds[beam] == STANDING else height
                solid[count] = kinds[beam] != AIRBORNE
                count += (limit <= height) & (height <= clearance)
    return labels, strikes[:count], solid[:count]
