"""Rectified pinhole cameras and stereo pairs."""

import math
from dataclasses import dataclass

import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.support.arrays import Array

MAX_PIXELS = 16_000_000
MIN_SIDE = 32
MAX_BASELINE = 5.0


def check_image_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"a {width}x{height} image is over the limit of 16 megapixels")
    if min(width, height) < MIN_SIDE:
        raise InputError(f"a {width}x{height} image is under the limit of {MIN_SIDE} pixels a side")


@dataclass(frozen=True)
class Camera:
    """Optical axes: x right, y down, z forward. Pixel centres are at whole coordinates."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        check_image_size(self.width, self.height)
        focal, centre = np.array([self.fx, self.fy]), np.array([self.cx, self.cy])
        # Far wider than any real lens and crop.
        if not np.all((focal > 1) & (focal < 1e6) & (np.abs(centre) < 20 * focal)):
            raise InputError(
                f"the camera is uncalibrated (fx={self.fx}, fy={self.fy}, cx={self.cx}, cy={self.cy}): "
                "calibrate it and give its projection matrix P"
            )

    @classmethod
    def from_projection(cls, projection: Array, width: int, height: int) -> "Camera":
        fx, fy, cx, cy = projection[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
        return cls(width, height, fx, fy, cx, cy)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def intrinsics(self) -> tuple[float, float, float, float]:
        return float(self.fx), float(self.fy), float(self.cx), float(self.cy)

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1.0]])

    def resized(self, width: int, height: int) -> "Camera":
        x, y = width / self.width, height / self.height
        return Camera(width, height, self.fx * x, self.fy * y, (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5)

    def rays(self) -> tuple[Array, Array]:
        """x/z of each column and y/z of each row."""
        columns = (np.arange(self.width) - self.cx) / self.fx
        rows = (np.arange(self.height) - self.cy) / self.fy
        return columns.astype(np.float32), rows.astype(np.float32)

    def unproject(self, depth: Array, chosen: Array) -> Array:
        """The N x 3 points behind the pixels of the boolean image `chosen`, row by row."""
        columns, rows = self.rays()
        return np.stack([(depth * columns)[chosen], (depth * rows[:, None])[chosen], depth[chosen]], axis=1)

    def check_fits(self, image: Array, name: str) -> None:
        height, width = image.shape[:2]
        if (width, height) != self.size:
            raise InputError(
                f"the {name} is {width}x{height}, but the calibration is for {self.width}x{self.height}: "
                "give the calibration of this image size"
            )


def projection_offset(projection: Array) -> Array:
    """The translation, in metres, that a projection matrix holds in its fourth column."""
    return np.linalg.solve(projection[:, :3], projection[:, 3])


@dataclass(frozen=True)
class StereoRig:
    """Depth is fx * baseline / d, with d = x_left - x_right - principal_offset."""

    camera: Camera
    baseline: float
    principal_offset: float = 0.0

    def __post_init__(self) -> None:
        if self.baseline < 0:
            raise InputError(f"the stereo baseline is negative ({self.baseline:.3f} m): left and right are swapped")
        if not self.baseline > 0:
            raise InputError("the stereo baseline is zero: the right camera's P[3] must be -fx * baseline")
        if self.baseline > MAX_BASELINE:
            raise InputError(f"the stereo baseline is {self.baseline:.1f} m: give P[3] in metres, not millimetres")
        if not abs(self.principal_offset) < self.camera.width / 2:
            raise InputError(f"the principal points are {self.principal_offset:.0f} px apart: rectify the pair again")

    @classmethod
    def from_projections(cls, camera: Camera, left: Array, right: Array) -> "StereoRig":
        if not all(math.isclose(left[entry], right[entry], rel_tol=1e-3) for entry in ((0, 0), (1, 1), (1, 2))):
            raise InputError("left and right P differ in fx, fy or cy: calibrate and rectify them as a stereo pair")
        return cls(camera, float((left[0, 3] - right[0, 3]) / camera.fx), float(left[0, 2] - right[0, 2]))

    @property
    def focal_baseline(self) -> float:
        return self.camera.fx * self.baseline
