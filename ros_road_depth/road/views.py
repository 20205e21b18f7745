"""Other ways of looking at a frame: by azimuth and elevation, and from above."""

from typing import Protocol

import cv2
import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.ground import Ground
from ros_road_depth.support.arrays import Array

# The view from above, in camera heights: 50 m ahead and 12 m to each side on a car.
AHEAD, ASIDE = 30.0, 7.3
_OUTSIDE = 9.0


class View(Protocol):
    """A view spans -1 to 1 across and down. Rays are x/z and y/z."""

    camera: Camera

    def rays_at(self, across: Array, down: Array) -> tuple[Array, Array]: ...

    def places_of(self, x: Array, y: Array) -> tuple[Array, Array]: ...


class Spherical:
    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        ends = np.arctan([rays[[0, -1]] for rays in camera.rays()])
        self._middle, self._half = ends.mean(axis=1), (ends[:, 1] - ends[:, 0]) / 2

    def rays_at(self, across: Array, down: Array) -> tuple[Array, Array]:
        azimuth, elevation = self._middle[0] + self._half[0] * across, self._middle[1] + self._half[1] * down
        return np.tan(azimuth), np.tan(elevation) / np.cos(azimuth)

    def places_of(self, x: Array, y: Array) -> tuple[Array, Array]:
        azimuth, elevation = np.arctan(x), np.arctan(y / np.hypot(1, x))
        return (azimuth - self._middle[0]) / self._half[0], (elevation - self._middle[1]) / self._half[1]


class FromAbove:
    def __init__(self, camera: Camera, ground: Ground) -> None:
        self.camera = camera
        to_level = np.array([[0, -AHEAD / 2, AHEAD / 2], [-ASIDE, 0, 0], [0, 0, -1]])
        self._homography = ground.camera_to_level[:3, :3].T @ to_level

    def rays_at(self, across: Array, down: Array) -> tuple[Array, Array]:
        return _projected(self._homography, across, down)

    def places_of(self, x: Array, y: Array) -> tuple[Array, Array]:
        return _projected(np.linalg.inv(self._homography), x, y)


def _projected(homography: Array, x: Array, y: Array) -> tuple[Array, Array]:
    u, v, w = (a * x + b * y + c for a, b, c in homography.tolist())
    depth = np.maximum(w, 1e-6)
    return np.where(w > 0, u / depth, 1e6), v / depth


def into_view(view: View, image: Array, size: tuple[int, int]) -> Array:
    """`image` shows all that the camera sees, at any size. What it does not see is 0."""
    across, down = (((2 * np.arange(side) + 1) / side - 1).astype(np.float32) for side in size)
    x, y = view.rays_at(across, down[:, None])
    camera = view.camera
    return _sampled(
        image,
        (2 * (camera.fx * x + camera.cx) + 1) / camera.width - 1,
        (2 * (camera.fy * y + camera.cy) + 1) / camera.height - 1,
        0.0,
    )


def out_of_view(view: View, plane: Array, size: tuple[int, int], beyond: float) -> Array:
    """Back to the camera's view. Pixels that `plane` does not cover take the value `beyond`."""
    columns, rows = view.camera.resized(*size).rays()
    return _sampled(plane, *view.places_of(columns, rows[:, None]), beyond)


def _sampled(image: Array, across: Array, down: Array, beyond: float) -> Array:
    places = np.broadcast_arrays(across, down)
    x, y = (
        np.where(np.abs(place) <= 1, ((place + 1) * side / 2 - 0.5).clip(0, side - 1), -_OUTSIDE).astype(np.float32)
        for place, side in zip(places, image.shape[1::-1], strict=True)
    )
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderValue=(beyond,) * 4)
