"""From the messages that belong together to a Frame. A sensor whose message is refused is left out, with the reason."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from std_msgs.msg import Header

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Axes, Frame, from_the_lidar
from ros_road_depth.geometry.reduction import depth_for
from ros_road_depth.messages.cameras import View
from ros_road_depth.messages.headers import header_at
from ros_road_depth.messages.images import decode_depth, decode_picture
from ros_road_depth.messages.rectification import rectified
from ros_road_depth.settings import CameraSettings
from ros_road_depth.support.arrays import Array


@contextmanager
def noting(problems: list[str], prefix: str = "") -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems.append(f"{prefix}{error}")


@dataclass
class Pairing:
    """A frame whose pixels are not decoded yet, so that one that is dropped costs nothing.

    `place` holds the Frame's fields that TF and odometry give, looked up while they were at hand.
    """

    stamp: int
    settings: CameraSettings
    parts: Mapping[str, Any]
    views: dict[str, View] = field(default_factory=dict)
    place: dict[str, Any] = field(default_factory=dict)
    axes: Axes = field(default_factory=Axes)
    problems: Sequence[str] = ()

    @property
    def header(self) -> Header:
        return header_at(self.stamp, self.axes.camera)

    def frame(self) -> Frame:
        problems, fields, left = list(self.problems), dict(self.place), None
        if sweep := self.parts.get("points"):
            fields["scan"] = sweep.seen_from(self.stamp)
        if view := self.views.get("left"):
            with noting(problems):
                left = self._picture("left")
        if view is None or left is None:
            if view:
                fields |= from_the_lidar(
                    fields.pop("lidar_to_camera", None), pose=fields["pose"], mounting=fields["mounting"]
                )
            return Frame(str(self.stamp), self.stamp, problems=problems, axes=self.axes, **fields)
        frame = Frame(str(self.stamp), self.stamp, view.camera, left, axes=self.axes, **fields)
        with noting(problems):
            if "right" in self.views:
                frame = replace(frame, rig=view.rig_with(self.views["right"]), right=self._picture("right"))
        with noting(problems):
            if "depth" in self.parts and frame.right is None:
                depth = depth_for(view.camera, decode_depth(self.parts["depth"]))
                view.camera.check_fits(depth, "depth image")
                frame = replace(frame, depth=depth)
        return replace(frame, problems=problems).reduced(self.settings)

    def _picture(self, side: str) -> Array:
        picture, view = decode_picture(self.parts[f"{side}_image"]), self.views[side]
        view.camera.check_fits(picture, f"{side} image")
        return rectified(picture, view) if self.settings.raw else picture
