"""The rule that no road method can override: a surface measured off the ground is not road."""

from typing import NamedTuple

import numpy as np

from ros_road_depth.fusion.confidence import SIGMA_OF_CONFIDENCE
from ros_road_depth.fusion.stage import FusedDepth
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.ground import Ground, level_point
from ros_road_depth.geometry.surface import elevation
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import inlined, kernel, single

# An obstacle's foot is followed down to this height, while it stays this share of its depth from the part above.
FOOT_HEIGHT, FOOT_DEPTH = 0.03, 0.015


def erase_obstacles(probability: Array, fused: FusedDepth, ground: Ground | None, camera: Camera, limit: float) -> None:
    """Works on every full-size pixel, so a thin pole counts. With no ground in view, nothing measured is road."""
    if ground is None:
        probability[np.isfinite(fused.depth)] = 0
    else:
        _erase(probability, measurements(fused, ground, camera), limit)


class Measurements(NamedTuple):
    """Fused depth, each column's and row's ray, and the ground, in the form that kernels take."""

    depth: Array
    confidence: Array
    columns: Array
    rows: Array
    pose: Array
    surface: Array


def measurements(fused: FusedDepth, ground: Ground, camera: Camera) -> Measurements:
    depth, confidence = packed(fused.depth), packed(fused.confidence, np.uint8)
    return Measurements(depth, confidence, *camera.rays(), packed(ground.camera_to_level), ground.surface)


@inlined
def measure(
    pose: Array, surface: Array, column: float, row: float, z: float, confidence: int
) -> tuple[float, float, float, float]:
    """Forward, left, height above the ground, and what the depth's uncertainty means for that height."""
    forward, left, up = level_point(pose, column, row, z)
    doubt = SIGMA_OF_CONFIDENCE[confidence] * abs(pose[2, 3] - up) / z
    return forward, left, up - elevation(surface, forward, left), doubt


@kernel
def _erase(probability: Array, measured: Measurements, limit: float) -> None:
    depth, confidence, columns, rows, pose, surface = measured
    standing_at = np.zeros(len(columns), np.float32)
    for y in range(len(rows)):
        for x in range(len(columns)):
            z = depth[y, x]
            if probability[y, x] == 0 or not z > 0:
                continue
            _, _, height, doubt = measure(pose, surface, columns[x], rows[y], z, confidence[y, x])
            if abs(height) - doubt >= limit:
                probability[y, x] = 0
                standing_at[x] = z if height > 0 else single(0)
            elif height - doubt > FOOT_HEIGHT and abs(z - standing_at[x]) < FOOT_DEPTH * z:
                probability[y, x] = 0
