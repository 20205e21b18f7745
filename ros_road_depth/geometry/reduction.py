"""Working at a fraction of a large camera's size."""

import math

import cv2
import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.settings import CameraSettings
from ros_road_depth.support.arrays import Array


def factor_for(camera: Camera, settings: CameraSettings) -> int:
    """The least whole factor that brings the image within `camera.max_megapixels`."""
    return math.ceil(math.sqrt(camera.width * camera.height / (1e6 * settings.max_megapixels)))


def pixel_map(factor: int) -> Array:
    """From the full image's pixels to the reduced one's."""
    shift = (1 / factor - 1) / 2
    return np.array([[1 / factor, 0, shift], [0, 1 / factor, shift], [0, 0, 1]])


def reduced_camera(camera: Camera, factor: int) -> Camera:
    return Camera.from_projection(pixel_map(factor) @ camera.matrix, camera.width // factor, camera.height // factor)


def reduced_picture(picture: Array, factor: int) -> Array:
    """Rows and columns that are left over at the bottom and right are dropped."""
    height, width = (side // factor for side in picture.shape[:2])
    return cv2.resize(picture[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA)


def depth_for(camera: Camera, depth: Array) -> Array:
    """A depth image of the unreduced camera, at `camera`'s size. It is sampled: a mean would float between objects."""
    factor = max(len(depth) // camera.height, 1)
    if tuple(side // factor for side in depth.shape) != camera.shape:
        return depth
    return depth[factor // 2 :: factor, factor // 2 :: factor][: camera.height, : camera.width]
