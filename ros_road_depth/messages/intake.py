"""From a camera's messages to a rectified picture that can be trusted, for the nodes and for bags alike."""

from collections.abc import Sequence
from typing import Any

from sensor_msgs.msg import CameraInfo

from ros_road_depth.geometry.reduction import factor_for, reduced_picture
from ros_road_depth.health.exposure import check_exposure
from ros_road_depth.messages.cameras import View, view_of
from ros_road_depth.messages.images import decode_picture
from ros_road_depth.messages.rectification import rectified
from ros_road_depth.settings import CameraSettings
from ros_road_depth.support.arrays import Array


def take_picture(message: Any, infos: Sequence[CameraInfo], side: str, settings: CameraSettings) -> tuple[Array, View]:
    picture = decode_picture(message)
    view = view_of(message, infos, side)
    view.camera.check_fits(picture, f"{side} image")
    check_exposure(picture, f"{side} image")
    if settings.raw:
        picture, view = rectified(picture, view), view.without_distortion()
    factor = factor_for(view.camera, settings)
    return (reduced_picture(picture, factor), view.reduced(factor)) if factor > 1 else (picture, view)
