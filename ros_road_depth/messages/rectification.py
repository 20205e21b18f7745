"""Rectifying raw images by their CameraInfo."""

import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.optics import MODELS, undistorted
from ros_road_depth.messages.cameras import View, crop_matrix
from ros_road_depth.support.arrays import Array


def rectified(image: Array, view: View) -> Array:
    info = view.source
    if len(info.d) not in MODELS.get(info.distortion_model, ()) or not (
        info.k[0] > 0 and np.isfinite([*info.k, *info.d]).all()
    ):
        raise InputError(
            f"camera.raw needs K, and a distortion model out of {', '.join(MODELS)} with its coefficients; "
            f"the CameraInfo has {info.distortion_model!r} with {len(info.d)}"
        )
    matrix = crop_matrix(info) @ np.reshape(info.k, (3, 3))
    return undistorted(image, info.distortion_model, matrix, np.array(info.d), view.rectification[:3, :3], view.camera)
