"""CameraInfo messages to and from cameras."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from ros_road_depth.arrays import Array
from ros_road_depth.errors import InputError
from ros_road_depth.geometry.camera import Camera, StereoRig
from ros_road_depth.geometry.transforms import checked_rigid, rigid
from ros_road_depth.ros.headers import stamp_of


@dataclass(frozen=True)
class View:
    """A decoded CameraInfo. `rectification` turns the header's frame into the rectified camera's."""

    info: CameraInfo
    camera: Camera
    projection: Array
    rectification: Array

    @property
    def header(self) -> Header:
        return self.info.header

    def rig_with(self, right: "View") -> StereoRig:
        return StereoRig.from_projections(self.camera, self.projection, right.projection)

    def under(self, header: Header) -> "View":
        return self._changed(header=header)

    def without_distortion(self) -> "View":
        return self._changed(
            d=[0.0] * 5, distortion_model="plumb_bob", k=np.reshape(self.info.p, (3, 4))[:, :3].flatten()
        )

    def _changed(self, **changes: Any) -> "View":
        fields = {name: getattr(self.info, name) for name in CameraInfo.get_fields_and_field_types()}
        return replace(self, info=CameraInfo(**fields | changes))


def crop_matrix(info: CameraInfo) -> Array:
    """From the calibrated image's pixels to those left after the ROI and binning."""
    across, down, roi = info.binning_x or 1, info.binning_y or 1, info.roi
    return np.array([[1 / across, 0, -roi.x_offset / across], [0, 1 / down, -roi.y_offset / down], [0, 0, 1]])


def decode_info(info: CameraInfo) -> View:
    if info.k[0] == 0 and info.p[0] == 0:
        raise InputError("the CameraInfo is uncalibrated (K and P are zero): calibrate the camera")
    across, down, roi = info.binning_x or 1, info.binning_y or 1, info.roi
    if not np.isfinite(info.p).all():
        raise InputError("the CameraInfo's P holds a value that is not a finite number")
    projection = crop_matrix(info) @ np.reshape(info.p, (3, 4))
    camera = Camera.from_projection(
        projection, (roi.width or info.width) // across, (roi.height or info.height) // down
    )
    rectification = checked_rigid(rigid(info.r), "the CameraInfo's R") if np.any(info.r) else np.eye(4)
    return View(info, camera, projection, rectification)


def info_message(camera: Camera, header: Header, rig: StereoRig | None = None) -> CameraInfo:
    """The left camera's, or with a `rig` the right camera's."""
    projection = np.column_stack([camera.matrix, np.zeros(3)])
    if rig:
        projection[0, 2:] = camera.cx - rig.principal_offset, -rig.focal_baseline
    info = CameraInfo(
        header=header, width=camera.width, height=camera.height, distortion_model="plumb_bob", d=[0.0] * 5
    )
    info.k, info.r, info.p = projection[:, :3].flatten(), np.eye(3).flatten(), projection.flatten()
    return info


def view_of(image: Any, infos: Sequence[CameraInfo], side: str) -> View:
    """`infos` are newest first. Some come only once, so the last one before the image stands in for its own."""
    if not infos:
        raise InputError(f"no CameraInfo of the {side} camera has arrived: check the {side}_info topic")
    stamp = stamp_of(image)
    candidates = chain((i for i in infos if stamp_of(i) == stamp), (i for i in infos if stamp_of(i) < stamp), infos)
    try:
        view = decode_info(next(candidates))
    except InputError as error:
        raise InputError(f"{side} camera: {error}") from error
    return view.under(image.header)
