"""A camera as it was calibrated, and undoing its lens."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.regions import regions_of

# How many coefficients each distortion model has.
MODELS = {"plumb_bob": (4, 5), "rational_polynomial": (8,), "equidistant": (4,)}
# A principal point lies within this share of the width from the middle, unless the image was cropped.
OFF_CENTRE = 0.2


@dataclass(frozen=True)
class Optics:
    """A CameraInfo's K, D, R and P. `size` is the width and height that they hold for, where that is known."""

    matrix: Array
    model: str
    distortion: Array
    rotation: Array
    projection: Array
    size: tuple[int, int] | None

    def camera_for(self, image: Array, name: str) -> Camera:
        """The rectified camera. An image that was resized after the calibration would give wrong depth."""
        height, width = image.shape[:2]
        camera = Camera.from_projection(self.projection, *(self.size or (width, height)))
        camera.check_fits(image, name)
        if self.size is None and abs(camera.cx / width - 0.5) > OFF_CENTRE:
            raise InputError(
                f"the {name} is {width} pixels wide, but the camera's principal point is at {camera.cx:.0f}: "
                f"give the matrix for this size, or confirm a cropped image with size: [{width}, {height}]"
            )
        return camera

    def rectified(self, image: Array, name: str) -> Array:
        camera = self.camera_for(image, name)
        bent = self.model == "equidistant" or self.distortion.any()
        if not bent and np.allclose(camera.matrix @ self.rotation, self.matrix):
            return image
        return undistorted(image, self.model, self.matrix, self.distortion, self.rotation, camera)


def undistorted(image: Array, model: str, matrix: Array, distortion: Array, rotation: Array, camera: Camera) -> Array:
    maps = _maps(model, tuple(matrix.flat), tuple(distortion), tuple(rotation.flat), camera)
    return cv2.remap(image, *maps, cv2.INTER_LINEAR)


@lru_cache(maxsize=4)
def _maps(
    model: str, matrix: tuple[float, ...], distortion: tuple[float, ...], rotation: tuple[float, ...], camera: Camera
) -> tuple[Array, Array]:
    make = cv2.fisheye.initUndistortRectifyMap if model == "equidistant" else cv2.initUndistortRectifyMap
    x, y = make(
        np.reshape(matrix, (3, 3)),
        np.array(distortion),
        np.reshape(rotation, (3, 3)),
        camera.matrix,
        camera.size,
        cv2.CV_32FC1,
    )
    # Past the lens's field of view the polynomial turns round, and would show the picture a second time.
    (x_down, x_across), (y_down, y_across) = np.gradient(x), np.gradient(y)
    regions = regions_of(x_across * y_down > x_down * y_across)[1]
    x[regions != regions[camera.height // 2, camera.width // 2]] = -9
    return cv2.convertMaps(x, y, cv2.CV_16SC2)
