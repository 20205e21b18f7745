"""Depth seen relative to the ground, at the small size that road methods work on."""

from dataclasses import dataclass

import cv2
import numpy as np

from ros_road_depth.fusion.confidence import SIGMA_OF_CONFIDENCE
from ros_road_depth.fusion.stage import FusedDepth
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.ground import Ground, Hold, fit_ground
from ros_road_depth.geometry.normals import surface_normals
from ros_road_depth.support.arrays import Array

# Width and height, whatever the camera's. Rows are worth more than columns, because they tell range.
SCENE_SIZE = (192, 112)


@dataclass(frozen=True)
class Scene:
    """Metres and unit vectors in the level frame, so nothing here depends on the sensor or its mounting."""

    ground: Ground
    camera: Camera
    forward: Array
    left: Array
    height: Array
    height_sigma: Array
    normals: Array


def build_scene(
    fused: FusedDepth, camera: Camera, size: tuple[int, int] = SCENE_SIZE, hold: Hold | None = None
) -> Scene | None:
    """None where no ground is in view or known."""
    small = camera.resized(*size)
    depth = cv2.resize(fused.depth, size, interpolation=cv2.INTER_LINEAR)
    sigma = cv2.LUT(cv2.resize(fused.confidence, size, interpolation=cv2.INTER_LINEAR), SIGMA_OF_CONFIDENCE)
    normals = surface_normals(depth, small)
    ground = fit_ground(depth, sigma, normals, small, hold)
    if ground is None:
        return None
    forward, left, height = ground.locate(depth, small)
    rotation = ground.camera_to_level[:3, :3].astype(np.float32)
    level_normals = (rotation @ normals.reshape(3, -1)).reshape(normals.shape)
    return Scene(ground, small, forward, left, height, sigma / depth * ground.camera_height, level_normals)
