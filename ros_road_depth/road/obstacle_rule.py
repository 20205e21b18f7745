"""The rule that no road method can override: a surface measured off the ground is not road."""

import numpy as np

from ros_road_depth.fusion.stage import FusedDepth
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import kernel, single
from ros_road_depth.terrain.relief import Relief
from ros_road_depth.terrain.stereo import Measurements, measure, measurements

# An obstacle's foot is followed down to this height, while it stays this share of its depth from the part above.
FOOT_HEIGHT, FOOT_DEPTH = 0.03, 0.015
# What lies so many metres down, and so many times further than the ground seen above it, is a reflection on the road.
MIRROR_DEPTH, MIRROR_FACTOR = 0.5, 1.2


def erase_obstacles(probability: Array, fused: FusedDepth, relief: Relief | None, camera: Camera, limit: float) -> None:
    """Works on every full-size pixel, so a thin pole counts. With no ground in view, nothing measured is road."""
    if relief is None:
        probability[np.isfinite(fused.depth)] = 0
    else:
        _erase(probability, measurements(fused, relief, camera), limit)


@kernel
def _erase(probability: Array, measured: Measurements, limit: float) -> None:
    depth, confidence, columns, rows, pose, knots = measured
    standing_at, ground_above = np.zeros(len(columns), np.float32), np.full(len(columns), np.inf, np.float32)
    for y in range(len(rows)):
        for x in range(len(columns)):
            z = depth[y, x]
            if probability[y, x] == 0 or not z > 0:
                continue
            _, _, height, doubt = measure(pose, knots, columns[x], rows[y], z, confidence[y, x])
            if abs(height) < limit:
                ground_above[x] = min(ground_above[x], z)
            if height < -MIRROR_DEPTH and z > MIRROR_FACTOR * ground_above[x]:
                continue
            if abs(height) - doubt >= limit:
                probability[y, x] = 0
                standing_at[x] = z if height > 0 else single(0)
            elif height - doubt > FOOT_HEIGHT and abs(z - standing_at[x]) < FOOT_DEPTH * z:
                probability[y, x] = 0
