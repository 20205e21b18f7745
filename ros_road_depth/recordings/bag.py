"""A bag as frames: its messages are played to the same pairing as a running node's, on the recording's clock."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.geometry.calibration import Calibration
from ros_road_depth.messages.assembly import Pairing, noting
from ros_road_depth.messages.cameras import decode_info
from ros_road_depth.messages.clouds import decode_cloud
from ros_road_depth.messages.extrinsics import Extrinsics
from ros_road_depth.messages.frame_names import is_world
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.origin import Origins
from ros_road_depth.messages.pairing import FramePairer
from ros_road_depth.messages.rectification import is_named_raw
from ros_road_depth.messages.streams import Source
from ros_road_depth.messages.topics import INPUTS, SENSOR_OF
from ros_road_depth.recordings.bag_file import BagFile
from ros_road_depth.recordings.bag_transforms import BagTransforms
from ros_road_depth.recordings.recording import Entry
from ros_road_depth.settings import Settings
from ros_road_depth.support.text import plain

# Seconds of the recording that a late message is waited for, since offline nobody is kept waiting.
PATIENCE = 1.2
_log = logging.getLogger(__name__)


class Bag:
    """Only a short window is held in memory. Its length counts the left images, of which a fast camera has spare.

    `tell` hears each notice once.
    """

    sequential = True

    def __init__(
        self,
        path: Path,
        calibration: Calibration | None,
        topics: Mapping[str, str],
        settings: Settings,
        strict: bool = True,
    ) -> None:
        self.file, self._calibration, self._notices = BagFile(path, topics, strict), calibration, set[str]()
        self.tell: Callable[[str], None] = lambda text: _log.warning(plain(text))
        self._settings = settings.changed({"sync.deadline": max(settings.sync.deadline, PATIENCE)})

    def calibration(self) -> Calibration:
        """The LiDAR's pose by the bag's TF, between the frames that its own messages name."""
        first, transforms, start = dict[str, Any](), BagTransforms(self.file.static_transforms), None
        extrinsics = Extrinsics(self._calibration, transforms)
        for name, written, message in self.file:
            for transform in message if name == "tf" else ():
                transforms.add(transform)
            if {"points", "left_info"} <= (first := {name: message} | first).keys():
                view, lidar_frame = decode_info(first["left_info"]), first["points"].header.frame_id
                if extrinsics.awaited(lidar_frame, view) is None and written - (start := start or written) < 1e9:
                    continue
                if is_world(lidar_frame):
                    sweep = decode_cloud(first["points"])
                    lidar_frame = Origins(lambda: extrinsics, self._notice).lidar_of(sweep) or view.header.frame_id
                names = {"lidar_frame": lidar_frame, "camera_frame": view.header.frame_id}
                return Calibration(extrinsics.lidar_to_camera(lidar_frame, view), **names, stated=frozenset(names))
        raise InputError(
            f"the bag {self.file.path} needs a cloud, a CameraInfo and the TF between them to serve as a calibration"
        )

    def announce(self, played_as: Mapping[str, str]) -> None:
        """Tells which topics were chosen or left out, and what another name hides from the nodes."""
        for text in (*self.file.inputs.notices, *self.file.inputs.unread):
            self._notice(text)
        recorded, played = self.file.topics.get("left_image", ""), played_as.get("left_image", "")
        if is_named_raw(recorded) and not is_named_raw(played):
            self._notice(f"{recorded} is played as {played}: if it is unrectified, set camera.raw on the nodes")

    def __len__(self) -> int:
        return self.file.frames

    def __iter__(self) -> Iterator[Entry]:
        """The frames that have a left image."""
        if "left_image" not in self.file.topics:
            raise InputError("; ".join([f"the bag {self.file.path} has no Image topic", *self.file.inputs.unread]))
        return self._entries(("lidar", "stereo"), needs_camera=True)

    def everything(self, sensors: tuple[str, ...]) -> Iterator[Entry]:
        """What nodes that use `sensors` would work on: the sweeps of a camera that is silent or refused too."""
        return self._entries(sensors, needs_camera=False)

    def _entries(self, sensors: tuple[str, ...], needs_camera: bool) -> Iterator[Entry]:
        damage = list[str]()
        self.announce(self.file.topics)
        for pairing, age in self._pairings(sensors, damage):
            if "left_image" in pairing.parts or not needs_camera:
                yield Entry(str(pairing.stamp), partial(_load, pairing, age, needs_camera))
        for error in damage:
            yield Entry("at the end", partial(_fail, error))

    def _pairings(self, sensors: tuple[str, ...], damage: list[str]) -> Iterator[tuple[Pairing, float]]:
        """Each with the seconds from its stamp to when it was recorded."""
        used = {name for name in self.file.topics if SENSOR_OF.get(name, "camera") in ("camera", *sensors)}
        sources = {name: Source(name in used, topic=self.file.topics.get(name, "")) for name in INPUTS}
        transforms, ready, now = BagTransforms(self.file.static_transforms), deque[Pairing](), 0.0
        extrinsics, ages = Extrinsics(self._calibration, transforms), deque[float](maxlen=5)
        pairer = FramePairer(sources, lambda: extrinsics, self._settings, ready.append, self._notice, lambda: now)
        # A sweep is timed by when it faced the camera, which a sweep before the first CameraInfo could not be.
        pairer.infos["left"].extend(self._first_info())

        def paired() -> Iterator[tuple[Pairing, float]]:
            pairer.poll()
            while ready:
                self._notice_missing(pairer, ready[0])
                yield ready.popleft(), min(ages, default=0)

        with noting(damage):
            for name, written, message in self.file:
                now = written / 1e9
                if name == "tf":
                    for transform in message:
                        transforms.add(transform)
                elif name in used:
                    if name == "left_image":
                        ages.append((written - stamp_of(message)) / 1e9)
                    sources[name].signalMessage(message)
                yield from paired()
        now = math.inf
        yield from paired()

    def _first_info(self) -> list[Any]:
        start = None
        with suppress(InputError):
            for name, written, message in takewhile(lambda _: "left_info" in self.file.topics, self.file):
                if name == "left_info" or written - (start := start or written) > PATIENCE * 1e9:
                    return [message] * (name == "left_info")
        return []

    def _notice_missing(self, pairer: FramePairer, pairing: Pairing) -> None:
        for name in ("points", "right_image", "depth"):
            stream = pairer.synchronizer.partners[name]
            if stream.stamps and stream.missed and name not in pairing.parts and name not in self._notices:
                offset = min((stamp - pairing.stamp for stamp in stream.stamps), key=abs) / 1e9
                self._notices.add(name)
                self._notice(
                    f"an image has no partner on {self.file.topics[name]}: the nearest is {offset:+.3f} s away"
                )

    def _notice(self, text: str) -> None:
        if text not in self._notices:
            self._notices.add(text)
            self.tell(text)


def _load(pairing: Pairing, age: float, needs_camera: bool) -> Frame:
    frame = pairing.frame()
    if frame.camera is None and (needs_camera or frame.scan is None):
        raise InputError(frame.problems[0])
    return replace(frame, age=age)


def _fail(reason: str) -> Frame:
    raise InputError(reason)
