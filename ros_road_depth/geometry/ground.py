"""The ground under the vehicle and ahead of it, and heights above it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.plane import Plane, plane_in_view
from ros_road_depth.geometry.surface import elevation, fit_surface
from ros_road_depth.geometry.transforms import transformed
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import inlined, kernel

SAMPLE_COLUMNS = 48
# Cosine of the steepest surface that may be ground, and metres that ground may stray from the fit.
MIN_LEVEL = 0.93
ROUGHNESS = 0.06


@dataclass(frozen=True)
class Ground:
    """The level frame has x forward, y left and z up, with its origin on the ground under the camera."""

    camera_to_level: Array
    surface: Array

    @property
    def camera_height(self) -> float:
        return float(self.camera_to_level[2, 3])

    def locate(self, depth: Array, camera: Camera) -> Array:
        """3 x height x width: each pixel's metres forward, left, and above the ground."""
        return _locate(packed(depth), *camera.rays(), packed(self.camera_to_level), self.surface)


# Takes the plane that is in view, if any, and gives the one that the vehicle stands on.
Hold = Callable[[Plane | None], Plane | None]


def fit_ground(depth: Array, sigma: Array, normals: Array, camera: Camera, hold: Hold | None = None) -> Ground | None:
    """None where no ground is in view or known."""
    stride = max(camera.width // SAMPLE_COLUMNS, 1)
    points, facing, spread = _sample(packed(depth), packed(sigma), normals, *camera.rays(), stride)
    plane = plane_in_view(points, facing)
    if (plane := hold(plane) if hold else plane) is None:
        return None
    camera_to_level = plane.level_frame()
    level = facing @ camera_to_level[2, :3].astype(np.float32) > MIN_LEVEL
    tolerance = ROUGHNESS + spread[level] * camera_to_level[2, 3]
    samples = np.column_stack([transformed(points[level], camera_to_level), tolerance])
    return Ground(camera_to_level, fit_surface(packed(samples[np.argsort(samples[:, 0])])))


@kernel
def _sample(
    depth: Array, sigma: Array, normals: Array, columns: Array, rows: Array, stride: int
) -> tuple[Array, Array, Array]:
    """Points that face upwards at all, their normals, and their depth's relative uncertainty."""
    table = np.empty((depth.size // stride + len(rows), 7), np.float32)
    count = 0
    for y in range(len(rows)):
        for x in range(y % stride, len(columns), stride):
            z = depth[y, x]
            if normals[1, y, x] < -0.5:
                table[count, 0], table[count, 1], table[count, 2] = columns[x] * z, rows[y] * z, z
                table[count, 3], table[count, 4], table[count, 5] = normals[0, y, x], normals[1, y, x], normals[2, y, x]
                table[count, 6] = sigma[y, x] / z
                count += 1
    return table[:count, :3], table[:count, 3:6], table[:count, 6]


@inlined
def level_point(pose: Array, column: float, row: float, z: float) -> tuple[float, float, float]:
    """The point at depth z on a pixel's ray, in the level frame."""
    forward = (pose[0, 0] * column + pose[0, 1] * row + pose[0, 2]) * z
    left = (pose[1, 0] * column + pose[1, 1] * row + pose[1, 2]) * z
    return forward, left, (pose[2, 0] * column + pose[2, 1] * row + pose[2, 2]) * z + pose[2, 3]


@kernel
def _locate(depth: Array, columns: Array, rows: Array, pose: Array, surface: Array) -> Array:
    located = np.full((3, len(rows), len(columns)), np.nan, np.float32)
    for y in range(len(rows)):
        for x in range(len(columns)):
            if depth[y, x] > 0:
                forward, left, up = level_point(pose, columns[x], rows[y], depth[y, x])
                located[0, y, x], located[1, y, x] = forward, left
                located[2, y, x] = up - elevation(surface, forward, left)
    return located
