"""How far each sensor's depth can be trusted on its own, as a standard deviation in metres."""

import cv2
import numpy as np

from ros_road_depth.stereo.match import FINEST_SIGMA
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel, single

# LiDAR: metres, a share of the depth, and a further share for each radian from a return.
RANGE_SIGMA, RETURN_SIGMA, GAP_SIGMA = 0.02, 0.003, 2.0
# Depth this many usual gaps from a return, as on a wet road, is no better than an estimate.
UNSUPPORTED_GAP = 3
# Monocular depth, as a share of the depth: its root mean square relative error on frames that it was not trained on.
MONO_SIGMA = 0.25
# Depth that is less certain than this share of itself is an estimate, not a measurement.
MEASURED_SIGMA = 0.15


@inlined
def lidar_sigma(depth: float, gap_radians: float, supported: bool) -> float:
    guess = single(GAP_SIGMA) * gap_radians if supported else single(MONO_SIGMA)
    return single(RANGE_SIGMA) + depth * (single(RETURN_SIGMA) + guess)


@inlined
def stereo_sigma(depth: float, disparity: float, rating: float) -> float:
    return depth * single(255 * FINEST_SIGMA) / (disparity * single(rating))


def gaps_between(sparse: Array) -> Array:
    """Each pixel's distance from the nearest return, up to 255."""
    return cv2.distanceTransform(np.isnan(sparse).view(np.uint8), cv2.DIST_L1, 3, dstType=cv2.CV_8U)


@kernel
def widest_supported(gaps: Array, dense: Array) -> Array:
    """For each row, since ring spacing varies: how far from a return the completion can still be trusted."""
    band = max(len(gaps) // 12, 1)
    widest = np.empty(len(gaps), np.float32)
    for start in range(0, len(gaps), band):
        counts = np.zeros(256, np.int64)
        for y in range(start, min(start + band, len(gaps))):
            for x in range(y % 16, gaps.shape[1], 16):
                counts[gaps[y, x]] += dense[y, x] > 0
        median = np.searchsorted(np.cumsum(counts), counts.sum() / 2)
        widest[start : start + band] = UNSUPPORTED_GAP * (median + 1)
    return widest
