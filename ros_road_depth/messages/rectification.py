"""Rectifying raw images by their CameraInfo."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.messages.cameras import View, is_from_kitti
from ros_road_depth.settings import CameraSettings
from ros_road_depth.support.arrays import Array

# How many coefficients each distortion model has.
MODELS = {"plumb_bob": (4, 5), "rational_polynomial": (8,), "equidistant": (4,)}
# What image_proc calls a camera's images before it has rectified them.
RAW_NAMES = ("image_raw", "image_color", "image_mono")


def is_named_raw(topic: str) -> bool:
    return topic.removesuffix("/compressed").endswith(RAW_NAMES)


def is_raw(topic: str, view: View, settings: CameraSettings, notice: Callable[[str], None]) -> bool:
    """A rectified image's CameraInfo keeps its distortion too, so only the settings or the topic's name can tell."""
    if settings.raw or settings.rectified:
        return settings.raw
    if is_from_kitti(view.source) or not (any(view.source.d) or (view.rectification != np.eye(4)).any()):
        return False
    if is_named_raw(topic):
        notice(f"{topic} is rectified here, as camera.raw would: if its driver has done that, set camera.rectified")
        return True
    if "rect" not in topic:
        notice(f"{topic} has a distorted lens, and is taken as rectified: set camera.raw if it is not")
    return False


def rectified(image: Array, view: View) -> Array:
    info = view.source
    if len(info.d) not in MODELS.get(info.distortion_model, ()) or not (
        info.k[0] > 0 and np.isfinite([*info.k, *info.d]).all()
    ):
        raise InputError(
            f"camera.raw needs K, and a distortion model out of {', '.join(MODELS)} with its coefficients; "
            f"the CameraInfo has {info.distortion_model!r} with {len(info.d)}"
        )
    matrix = view.crop @ np.reshape(info.k, (3, 3))
    maps = _maps(
        info.distortion_model, tuple(matrix.flat), tuple(info.d), tuple(view.rectification[:3, :3].flat), view.camera
    )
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
    regions = cv2.connectedComponents((x_across * y_down > x_down * y_across).view(np.uint8), connectivity=4)[1]
    x[regions != regions[camera.height // 2, camera.width // 2]] = -9
    return cv2.convertMaps(x, y, cv2.CV_16SC2)
