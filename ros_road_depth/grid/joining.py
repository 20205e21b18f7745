"""Road that the camera has not seen: level ground that joins the road without a kerb."""

import cv2
import numpy as np

from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import kernel
from ros_road_depth.support.regions import regions_of
from ros_road_depth.terrain.coverage import NO_LEVEL

# Centimetres between the cells on either side of one, from which it holds a kerb.
KERB = 6
# Metres. Any further, and a dropped kerb would open up the whole pavement.
REACH = 10.0


def joined_to(road: Array, other: Array, levels: Array, undecided: Array, side: float) -> Array:
    """The `undecided` cells that can be reached from `road`, and lie nearer to it than to `other` ground."""
    if not (even := _even(levels) & undecided).any():
        return even
    to_road, to_other = (
        cv2.distanceTransform((~cells).view(np.uint8), cv2.DIST_L1, 3, dstType=cv2.CV_8U) for cells in (road, other)
    )
    even &= (to_road < to_other) & (to_road < min(REACH / side, 255))
    count, parts = regions_of(even | road)
    numbers = packed(parts, np.int32)
    return (np.bincount(numbers[road], minlength=count) > 0).take(numbers) & even


@kernel
def _even(levels: Array) -> Array:
    even = np.zeros(levels.shape, np.bool_)
    for j in range(1, levels.shape[0] - 1):
        for i in range(1, levels.shape[1] - 1):
            own, low, high = levels[j, i], np.int8(0), np.int8(0)
            for down in range(3):
                for along in range(3):
                    other = levels[j + down - 1, i + along - 1]
                    # Levels wrap round, and so does their difference.
                    rise = np.int8(other - own) if other != NO_LEVEL else np.int8(0)
                    low, high = min(low, rise), max(high, rise)
            even[j, i] = (own != NO_LEVEL) & (high - low < KERB)
    return even
