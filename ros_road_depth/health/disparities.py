"""How well the LiDAR's returns meet stereo's disparity, for several poses of the LiDAR at once."""

import cv2
import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.support.arrays import Array

STRIDE = 7


def returns_in(sparse: Array, camera: Camera, count: int) -> Array:
    """At most `count` of them, as 3 x N in the camera's axes."""
    pixels = STRIDE * np.flatnonzero(sparse.ravel()[::STRIDE] > 0)
    rows, columns = np.divmod(pixels[:: len(pixels) // count + 1], camera.width)
    across, down = camera.rays()
    return np.stack([across[columns], down[rows], np.ones(len(rows), np.float32)]) * sparse[rows, columns]


def moved_by(poses: Array, points: Array) -> Array:
    """3 x K x N, from K poses and 3 x N points."""
    poses = poses.astype(np.float32)
    return (poses[:, :3, :3] @ points + poses[:, :3, 3:]).transpose(1, 0, 2)


def look_up(plane: Array, camera: Camera, points: Array, poses: Array) -> tuple[Array, Array]:
    """K x N each: what the image `plane` holds where each point lands, or NaN; and the point's inverse depth."""
    x, y, z = moved_by(poses, points)
    inverse, (fx, fy, cx, cy) = 1 / z, camera.intrinsics
    seen = cv2.remap(plane, fx * x * inverse + cx, fy * y * inverse + cy, cv2.INTER_NEAREST, None, 0, np.nan)
    return seen, inverse


def closeness(errors: Array, close: float) -> Array:
    """From 1 for no error to 0 for far more than `close`, or for NaN."""
    return np.exp(-np.fmin((errors / np.float32(close)) ** 2, 30))
