"""CameraInfo messages to and from cameras."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.camera import Camera, StereoRig
from ros_road_depth.geometry.transforms import checked_rigid, rigid
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.support.arrays import Array


@dataclass(frozen=True)
class View:
    """A decoded CameraInfo. `rectification` turns the header's frame into the rectified camera's."""

    header: Header
    source: CameraInfo
    camera: Camera
    projection: Array
    rectification: Array
    # From the calibrated image's pixels to those left after the ROI and binning.
    crop: Array

    def info(self) -> CameraInfo:
        return info_message(self.camera, self.header, rectification=self.rectification)

    def of_picture(self, picture: Array, side: str) -> "View":
        """Some drivers give the size and P after binning, and the binning as well."""
        if picture.shape[:2] == self.camera.shape or _crop(self.source)[:2] == (1, 1):
            return self
        unbinned = _view(self.source, (1, 1, *_crop(self.source)[2:]))
        if unbinned.camera.shape != picture.shape[:2] or not 0 < unbinned.camera.cx < 0.75 * unbinned.camera.width:
            raise InputError(
                f"the {side} image is {picture.shape[1]}x{picture.shape[0]}, but the calibration is for "
                f"{self.camera.width}x{self.camera.height} after its binning: give the size and P before binning"
            )
        return replace(unbinned, header=self.header)

    def rig_with(self, right: "View") -> StereoRig:
        return StereoRig.from_projections(self.camera, self.projection, right.projection)


def is_from_kitti(info: CameraInfo) -> bool:
    """Converters of KITTI give K, D and R of the raw camera, though its images and TF frame are rectified already.

    Only KITTI's calibrations have P's last column filled, but for that of their first camera, which its name tells.
    """
    return bool(info.p[7] and info.p[11]) or info.header.frame_id.lstrip("/").startswith("camera_gray_")


def _crop(info: CameraInfo) -> tuple[int, int, int, int]:
    return info.binning_x or 1, info.binning_y or 1, info.roi.x_offset, info.roi.y_offset


def _crop_matrix(across: int, down: int, left: int, top: int) -> Array:
    return np.array([[1 / across, 0, -left / across], [0, 1 / down, -top / down], [0, 0, 1]])


def decode_info(info: CameraInfo) -> View:
    if info.k[0] == 0 and info.p[0] == 0:
        raise InputError("the CameraInfo is uncalibrated (K and P are zero): calibrate the camera")
    return _view(info, _crop(info))


def _view(info: CameraInfo, crop: tuple[int, int, int, int]) -> View:
    size, turn = (info.roi.width or info.width, info.roi.height or info.height), () if is_from_kitti(info) else info.r
    return View(info.header, info, *_geometry(tuple(info.p), tuple(turn), size, crop), _crop_matrix(*crop))


@lru_cache(maxsize=8)
def _geometry(
    p: tuple[float, ...], r: tuple[float, ...], size: tuple[int, int], crop: tuple[int, int, int, int]
) -> tuple[Camera, Array, Array]:
    """Kept, since every frame brings the same numbers."""
    if not np.isfinite(p).all():
        raise InputError("the CameraInfo's P holds a value that is not a finite number")
    projection = _crop_matrix(*crop) @ np.reshape(p, (3, 4))
    camera = Camera.from_projection(projection, size[0] // crop[0], size[1] // crop[1])
    return camera, projection, checked_rigid(rigid(r), "the CameraInfo's R") if any(r) else np.eye(4)


def info_message(
    camera: Camera, header: Header, rig: StereoRig | None = None, rectification: Array | None = None
) -> CameraInfo:
    """The left camera's, or with a `rig` the right camera's."""
    projection = np.column_stack([camera.matrix, np.zeros(3)])
    if rig:
        projection[0, 2:] = camera.cx - rig.principal_offset, -rig.focal_baseline
    info = CameraInfo(
        header=header, width=camera.width, height=camera.height, distortion_model="plumb_bob", d=[0.0] * 5
    )
    turn = np.eye(3) if rectification is None else rectification[:3, :3]
    info.k, info.r, info.p = projection[:, :3].flatten(), turn.flatten(), projection.flatten()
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
    return replace(view, header=image.header)
