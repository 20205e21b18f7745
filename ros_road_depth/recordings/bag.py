"""A bag's messages, matched into frames."""

import logging
import math
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.geometry.calibration import Calibration
from ros_road_depth.geometry.reduction import depth_for
from ros_road_depth.messages.cameras import View, decode_info
from ros_road_depth.messages.clouds import Sweep, decode_cloud
from ros_road_depth.messages.extrinsics import Extrinsics
from ros_road_depth.messages.frames import INPUT_TYPES
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.images import decode_depth
from ros_road_depth.messages.intake import take_picture
from ros_road_depth.messages.poses import nearest
from ros_road_depth.recordings.bag_file import BagFile
from ros_road_depth.recordings.recording import Entry
from ros_road_depth.settings import Settings

# How far apart, in nanoseconds of recording time, the messages of one frame may have been written.
WINDOW = 600_000_000
MAX_KEPT = 200
_log = logging.getLogger(__name__)


class Bag:
    """Each left image is a frame, with the nearest right image and scan. Only a short window is held in memory."""

    sequential = True

    def __init__(
        self, path: Path, calibration: Calibration | None, topics: Mapping[str, str], settings: Settings
    ) -> None:
        self.file, self._settings, self._notices = BagFile(path, topics), settings, set[str]()
        self._extrinsics = Extrinsics(calibration, self.file.transforms)

    def calibration(self) -> Calibration:
        """The LiDAR's pose by /tf_static, between the frames that the bag's own messages name."""
        first: dict[str, Any] = {}
        for name, _, message in self.file:
            if {"points", "left_info"} <= (first := {name: message} | first).keys():
                view, lidar_frame = decode_info(first["left_info"]), first["points"].header.frame_id
                pose = self._extrinsics.lidar_to_camera(lidar_frame, view)
                return Calibration(pose, lidar_frame=lidar_frame, camera_frame=view.header.frame_id)
        raise InputError(f"the bag {self.file.path} needs a cloud and a CameraInfo to serve as a calibration")

    def __len__(self) -> int:
        return self.file.left_images

    def __iter__(self) -> Iterator[Entry]:
        recent: dict[str, deque[tuple[int, Any]]] = {name: deque(maxlen=MAX_KEPT) for name in INPUT_TYPES}
        lefts, damage = recent["left_image"], list[str]()
        for name, written, message in self._messages_until_damage(damage):
            while lefts and (written - lefts[0][0] > WINDOW or len(lefts) == MAX_KEPT):
                yield self._entry(lefts.popleft()[1], recent)
            kept = recent[name]
            kept.append(
                (written, _sweep_or_error(message, self._settings.sync.lidar_offset) if name == "points" else message)
            )
            while name != "left_image" and written - kept[0][0] > 2 * WINDOW:
                kept.popleft()
        while lefts:
            yield self._entry(lefts.popleft()[1], recent)
        for error in damage:
            yield Entry("at the end", partial(_fail, error))

    def _messages_until_damage(self, damage: list[str]) -> Iterator[tuple[str, int, Any]]:
        with _noting(damage):
            yield from self.file

    def _entry(self, left: Any, recent: Mapping[str, deque[tuple[int, Any]]]) -> Entry:
        around = {name: [message for _, message in reversed(kept)] for name, kept in recent.items()}
        return Entry(str(stamp_of(left)), partial(self._frame, left, around))

    def _frame(self, left: Any, around: Mapping[str, list[Any]]) -> Frame:
        stamp, sync = stamp_of(left), self._settings.sync
        image, view = take_picture(left, around["left_info"], "left", self._settings.camera)
        parts: dict[str, Any] = {"problems": []}
        with _noting(parts["problems"]):
            if right := self._partner("right_image", around["right_image"], stamp, sync.stereo_tolerance):
                picture, right_view = take_picture(right, around["right_info"], "right", self._settings.camera)
                parts.update(right=picture, rig=view.rig_with(right_view))
            if depth := self._partner("depth", around["depth"], stamp, sync.stereo_tolerance):
                parts["depth"] = depth_for(view.camera, decode_depth(depth))
        with _noting(parts["problems"]):
            parts |= self._lidar(view, around)
        return Frame(str(stamp), stamp, view.camera, image, **parts)

    def _lidar(self, view: View, around: Mapping[str, list[Any]]) -> dict[str, Any]:
        stamp, sweeps, parts = stamp_of(view), [], dict[str, Any]()
        for sweep in around["points"]:
            near = isinstance(sweep, Sweep) and abs(stamp_of(sweep) - stamp) < WINDOW / 2
            sweeps.append(
                sweep.facing(self._extrinsics.lidar_to_camera(sweep.header.frame_id, view)) if near else sweep
            )
        if sweep := self._partner("points", sweeps, stamp, self._settings.sync.scan_tolerance):
            if isinstance(sweep, _BadCloud):
                raise sweep.error
            lidar_frame = sweep.header.frame_id
            parts.update(
                scan=sweep.seen_from(stamp), lidar_to_camera=self._extrinsics.lidar_to_camera(lidar_frame, view)
            )
            try:
                parts["motion"] = self._extrinsics.lidar_motion(lidar_frame, view, around["odom"])
            except InputError as error:
                self._notice(f"scans are not deskewed: {error}")
        return parts

    def _partner(self, name: str, messages: list[Any], stamp: int, tolerance: float) -> Any:
        partner = nearest(messages, stamp, tolerance * 1e9)
        if partner is None and messages and name not in self._notices:
            self._notices.add(name)
            offset = (stamp_of(nearest(messages, stamp, math.inf)) - stamp) / 1e9
            _log.warning("an image has no partner on %s: the nearest is %+.3f s away", self.file.topics[name], offset)
        return partner

    def _notice(self, text: str) -> None:
        if text not in self._notices:
            self._notices.add(text)
            _log.warning(text)


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    """As among the nodes, a frame goes on without a sensor whose message is refused."""
    try:
        yield
    except InputError as error:
        problems.append(str(error))


class _BadCloud:
    """Stands in for a cloud, so that its error fails only the frame that it belongs to."""

    def __init__(self, header: Any, error: InputError) -> None:
        self.header, self.error = header, error


def _fail(reason: str) -> Frame:
    raise InputError(reason)


def _sweep_or_error(message: Any, offset: float) -> Any:
    try:
        return decode_cloud(message, offset)
    except InputError as error:
        return _BadCloud(message.header, error)
