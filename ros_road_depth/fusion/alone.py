"""One sensor's depth with its confidence, for a frame that has no other."""

import numpy as np

from ros_road_depth.fusion.confidence import record
from ros_road_depth.fusion.uncertainty import MONO_SIGMA, lidar_sigma, stereo_sigma
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import kernel, single


@kernel
def rate_lidar(
    sparse: Array, dense: Array, gaps: Array, widest: Array, focal: float, limit: float
) -> tuple[Array, Array]:
    depth, confidence = np.empty(dense.shape, np.float32), np.empty(dense.shape, np.uint8)
    radians = single(1 / focal)
    for y in range(dense.shape[0]):
        supported = widest[y]
        for x in range(dense.shape[1]):
            z = sparse[y, x] if sparse[y, x] > 0 else dense[y, x]
            depth[y, x], confidence[y, x] = record(
                z, lidar_sigma(z, radians * gaps[y, x], gaps[y, x] <= supported), limit
            )
    return depth, confidence


@kernel
def rate_stereo(disparity: Array, rating: Array, focal_baseline: float, limit: float) -> tuple[Array, Array]:
    depth, confidence = np.empty(disparity.shape, np.float32), np.empty(disparity.shape, np.uint8)
    for y in range(disparity.shape[0]):
        for x in range(disparity.shape[1]):
            z = single(focal_baseline) / disparity[y, x]
            depth[y, x], confidence[y, x] = record(z, stereo_sigma(z, disparity[y, x], rating[y, x]), limit)
    return depth, confidence


@kernel
def rate_estimate(estimate: Array, limit: float) -> tuple[Array, Array]:
    depth, confidence = np.empty(estimate.shape, np.float32), np.empty(estimate.shape, np.uint8)
    for y in range(estimate.shape[0]):
        for x in range(estimate.shape[1]):
            depth[y, x], confidence[y, x] = record(estimate[y, x], single(MONO_SIGMA) * estimate[y, x], limit)
    return depth, confidence
