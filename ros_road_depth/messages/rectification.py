"""Rectifying raw images by their CameraInfo."""

from collections.abc import Callable

import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.optics import MODELS, undistorted
from ros_road_depth.messages.cameras import View, is_from_kitti
from ros_road_depth.settings import CameraSettings
from ros_road_depth.support.arrays import Array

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
    return undistorted(image, info.distortion_model, matrix, np.array(info.d), view.rectification[:3, :3], view.camera)
