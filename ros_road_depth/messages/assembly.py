"""From the messages that belong together to a Frame. A sensor whose message is refused is left out, with the reason."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from std_msgs.msg import Header

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Axes, Frame, from_the_lidar
from ros_road_depth.geometry.camera import StereoRig
from ros_road_depth.geometry.reduction import depth_for
from ros_road_depth.messages.cameras import View
from ros_road_depth.messages.headers import header_at
from ros_road_depth.messages.images import decode_depth, decode_picture
from ros_road_depth.messages.rectification import rectified
from ros_road_depth.settings import CameraSettings
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.bit_depth import BitDepth


@contextmanager
def noting(problems: list[str], prefix: str = "") -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems.append(f"{prefix}{error}")


@dataclass
class Pairing:
    """A frame whose pixels are not decoded yet, so that one that is dropped costs nothing.

    `place` holds the Frame's fields that TF and odometry give, looked up while they were at hand. `raw` names
    the sides whose images are to be rectified.
    """

    stamp: int
    settings: CameraSettings
    parts: Mapping[str, Any]
    views: dict[str, View] = field(default_factory=dict)
    place: dict[str, Any] = field(default_factory=dict)
    axes: Axes = field(default_factory=Axes)
    problems: Sequence[str] = ()
    raw: Collection[str] = ()
    bit_depth: BitDepth | None = None
    notice: Callable[[str], None] = lambda _: None

    @property
    def header(self) -> Header:
        return header_at(self.stamp, self.axes.camera)

    def frame(self) -> Frame:
        problems, fields, left = list(self.problems), dict(self.place), None
        if sweep := self.parts.get("points"):
            fields["scan"] = sweep.seen_from(self.stamp)
        if view := self.views.get("left"):
            with noting(problems):
                view, left = self._picture("left")
        if view is None or left is None:
            if view:
                fields |= from_the_lidar(
                    fields.pop("lidar_to_camera", None), pose=fields["pose"], mounting=fields["mounting"]
                )
            return Frame(str(self.stamp), self.stamp, problems=problems, axes=self.axes, **fields)
        frame = Frame(str(self.stamp), self.stamp, view.camera, left, axes=self.axes, **fields)
        with noting(problems):
            if "right" in self.views:
                other, right = self._picture("right")
                frame = replace(frame, rig=_rig(view, other), right=right)
        with noting(problems):
            if "depth" in self.parts and frame.right is None:
                depth = depth_for(view.camera, decode_depth(self.parts["depth"], self.notice))
                view.camera.check_fits(depth, "depth image")
                frame = replace(frame, depth=depth)
        return replace(frame, problems=problems).reduced(self.settings)

    def _picture(self, side: str) -> tuple[View, Array]:
        picture = decode_picture(self.parts[f"{side}_image"], self.bit_depth)
        view = self.views[side].of_picture(picture, side)
        view.camera.check_fits(picture, f"{side} image")
        return view, rectified(picture, view) if side in self.raw else picture


def _rig(left: View, right: View) -> StereoRig:
    """An OAK's driver may put -fx * baseline into the left P. Swapped cameras look alike, but their images tell."""
    if left.projection[0, 3] < 0 == right.projection[0, 3]:
        left = replace(left, projection=left.projection * (1, 1, 1, -1))
    return left.rig_with(right)
