"""Frames from a bag: MCAP, SQLite or ROS 1."""

import logging
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.serialization import deserialize_message
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.geometry.calibration import Calibration
from ros_road_depth.recordings.recording import Entry
from ros_road_depth.ros.bag_topics import StaticTransforms, find_inputs
from ros_road_depth.ros.cameras import view_of
from ros_road_depth.ros.clouds import decode_cloud
from ros_road_depth.ros.extrinsics import Extrinsics
from ros_road_depth.ros.frame_messages import INPUT_TYPES
from ros_road_depth.ros.headers import stamp_of
from ros_road_depth.ros.images import decode_picture
from ros_road_depth.ros.poses import nearest
from ros_road_depth.settings import SyncSettings

# How far apart, in nanoseconds of recording time, the messages of one frame may have been written.
WINDOW = 600_000_000
MAX_KEPT = 200
_ROS2_TYPES = get_typestore(Stores.ROS2_HUMBLE)
_log = logging.getLogger(__name__)


class Bag:
    """Each left image is a frame, with the nearest right image and scan. Only a short window is held in memory."""

    def __init__(
        self, path: Path, calibration: Calibration | None, topics: Mapping[str, str], sync: SyncSettings
    ) -> None:
        self._path, self._sync, self._notices = path, sync, set[str]()
        with self._open() as reader:
            self._topics = find_inputs({c.topic: c.msgtype for c in reader.connections}, topics)
            self._length = sum(c.msgcount for c in reader.connections if c.topic == self._topics["left_image"])
            static = [c for c in reader.connections if c.topic.endswith("tf_static")]
            messages: list[Any] = (
                [reader.deserialize(raw, c.msgtype) for c, _, raw in reader.messages(static)] if static else []
            )
        self._extrinsics = Extrinsics(
            calibration, StaticTransforms(t for message in messages for t in message.transforms)
        )

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Entry]:
        recent: dict[str, deque[tuple[int, Any]]] = {name: deque(maxlen=MAX_KEPT) for name in INPUT_TYPES}
        lefts = recent["left_image"]
        for name, written, message in self._messages():
            while lefts and (written - lefts[0][0] > WINDOW or len(lefts) == MAX_KEPT):
                yield self._entry(lefts.popleft()[1], recent)
            kept = recent[name]
            kept.append((written, _sweep_or_error(message, self._sync.lidar_offset) if name == "points" else message))
            while name != "left_image" and written - kept[0][0] > 2 * WINDOW:
                kept.popleft()
        while lefts:
            yield self._entry(lefts.popleft()[1], recent)

    @contextmanager
    def _open(self) -> Iterator[AnyReader]:
        whole = self._path.is_file() or (self._path / "metadata.yaml").exists()
        parts = (
            [self._path] if whole else sorted(p for p in self._path.iterdir() if p.suffix in (".mcap", ".db3", ".bag"))
        )
        try:
            with AnyReader(parts, default_typestore=_ROS2_TYPES) as reader:
                yield reader
        except InputError:
            raise
        except Exception as error:  # each storage format has errors of its own
            raise InputError(f"the bag {self._path} cannot be read: {error}") from error

    def _messages(self) -> Iterator[tuple[str, int, Any]]:
        names = {topic: name for name, topic in self._topics.items()}
        with self._open() as reader:
            for connection, written, raw in reader.messages([c for c in reader.connections if c.topic in names]):
                cdr = raw if reader.is2 else _ROS2_TYPES.ros1_to_cdr(raw, connection.msgtype)
                name = names[connection.topic]
                yield name, written, deserialize_message(bytes(cdr), INPUT_TYPES[name])

    def _entry(self, left: Any, recent: Mapping[str, deque[tuple[int, Any]]]) -> Entry:
        around = {name: [message for _, message in reversed(kept)] for name, kept in recent.items()}
        return Entry(str(stamp_of(left)), partial(self._frame, left, around))

    def _frame(self, left: Any, around: Mapping[str, list[Any]]) -> Frame:
        stamp, image = stamp_of(left), decode_picture(left)
        view = view_of(left, around["left_info"], "left")
        parts: dict[str, Any] = {}
        if right := self._partner("right_image", around, stamp, self._sync.stereo_tolerance):
            parts.update(right=decode_picture(right), rig=view.rig_with(view_of(right, around["right_info"], "right")))
        if sweep := self._partner("points", around, stamp, self._sync.scan_tolerance):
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
        return Frame(str(stamp), stamp, view.camera, image, **parts)

    def _partner(self, name: str, around: Mapping[str, list[Any]], stamp: int, tolerance: float) -> Any:
        partner = nearest(around[name], stamp, tolerance * 1e9)
        if partner is None and name in self._topics:
            self._notice(f"some images have nothing on {self._topics[name]} within {tolerance} s of their stamp")
        return partner

    def _notice(self, text: str) -> None:
        if text not in self._notices:
            self._notices.add(text)
            _log.warning(text)


class _BadCloud:
    """Stands in for a cloud, so that its error fails only the frame that it belongs to."""

    def __init__(self, header: Any, error: InputError) -> None:
        self.header, self.error = header, error


def _sweep_or_error(message: Any, offset: float) -> Any:
    try:
        return decode_cloud(message, offset)
    except InputError as error:
        return _BadCloud(message.header, error)
