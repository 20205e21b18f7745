"""What a monocular network sees. Training and inference both build it here."""

import math

import cv2
import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.support.arrays import Array

# Images are resized towards this focal length, so that a car of one size in pixels is always at one distance.
FOCAL = 250.0
MULTIPLE = 32
MAX_PIXELS = 70_000


def working_camera(camera: Camera) -> Camera:
    """A very wide camera gets a shorter focal length, to bound the work."""
    width, height = camera.width * FOCAL / camera.fx, camera.height * FOCAL / camera.fy
    scale = min(math.sqrt(MAX_PIXELS / (width * height)), 1)
    return camera.resized(*(MULTIPLE * max(round(side * scale / MULTIPLE), 2) for side in (width, height)))


def mono_input(small: Array, principal_row: float) -> Array:
    """BGR in 0-255, and each row's angle below the optical axis, which tells how the image was cropped."""
    planes = np.empty((4, *small.shape[:2]), np.float32)
    planes[:3] = cv2.split(small)
    planes[3] = (np.arange(len(small))[:, None] - principal_row) / FOCAL
    return planes
