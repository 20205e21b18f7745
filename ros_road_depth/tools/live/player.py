"""Publishes a recording on the input topics, at its own pace. A bag's messages go out as they were recorded."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage

from ros_road_depth.errors import InputError
from ros_road_depth.frame import MAX_GAP
from ros_road_depth.geometry.calibration import Calibration
from ros_road_depth.messages.frames import INPUT_TYPES, calibration_of, input_messages
from ros_road_depth.messages.headers import header_at, stamp_of
from ros_road_depth.messages.images import decode_depth, decode_picture, image_message, picture_type
from ros_road_depth.messages.poses import static_transform
from ros_road_depth.recordings.bag import Bag
from ros_road_depth.recordings.recording import PERIOD, Recording
from ros_road_depth.ros.live_extrinsics import HAS_TF

# A recording of no more bytes is decoded ahead, so that replaying it takes no time from the nodes.
PRELOADED_BYTES = 400_000_000
# An input's name, its time in nanoseconds, and the message.
Record = tuple[str, int, Any]
_log = logging.getLogger(__name__)


class Player:
    def __init__(
        self,
        node: Node,
        recording: Recording,
        topics: Mapping[str, str],
        calibration: Calibration | None = None,
        clock: bool = False,
    ) -> None:
        self._node, self._recording, self._topics, self._given = node, recording, topics, calibration
        self._clock = node.create_publisher(Clock, "/clock", 10) if clock else None
        self.calibration, self.failures, self._senders = Calibration(), 0, dict[str, Callable[[Any], None]]()
        self._preloaded = self._preload()
        if isinstance(recording, Bag):
            static = recording.file.static_transforms
            recording.announce(topics)
            for name in [*recording.file.topics, *["tf"] * ("/tf" in recording.file.types)]:
                self._sender(name)
            with suppress(InputError):
                self.calibration = recording.calibration()
        else:
            static = [static_transform(self.calibration, 0)] if self.calibration.lidar_to_camera is not None else []
        if static and HAS_TF:
            from ros_road_depth.ros.tf import broadcaster

            broadcaster(node)(static)

    def play(self, rate: float, passes: int | None, sent: Callable[[int], None] = lambda _: None) -> None:
        """Plays for ever if `passes` is None. `sent` hears each left image's stamp as it goes out."""
        due, previous = time.monotonic(), None
        for _ in count() if passes is None else range(passes):
            for order, (name, when, message) in enumerate(self._preloaded or self._records()):
                gap = 0 if previous is None else when - previous
                # A longer gap is not waited out.
                gap = gap if (order or previous is None) and 0 <= gap <= MAX_GAP else PERIOD
                if when != previous or gap:
                    due, previous = max(due + gap / 1e9 / rate, time.monotonic() - PERIOD / 4e9), when
                    time.sleep(max(due - time.monotonic(), 0))
                    if self._clock:
                        self._clock.publish(Clock(clock=header_at(when, "").stamp))
                if name == "left_image":
                    sent(stamp_of(message))
                self._sender(name)(message)
        # Leaving at once would take the last frame along.
        time.sleep(0.5)

    def _preload(self) -> list[Record] | None:
        records, size = list[Record](), 0
        for record in self._records():
            records.append(record)
            self._sender(record[0])
            if (size := size + len(getattr(record[2], "data", ()))) > PRELOADED_BYTES:
                self.failures = 0
                return None
        if not records:
            raise InputError("the recording has no frame that can be read")
        return records

    def _sender(self, name: str) -> Callable[[Any], None]:
        """Only for what the recording has, since the nodes wait for every topic that has a publisher."""
        if name not in self._senders:
            if name != "tf":
                self._senders[name] = self._node.create_publisher(self._kind(name), self._topics[name], 10).publish
            elif HAS_TF:
                from ros_road_depth.ros.tf import broadcaster

                self._senders[name] = broadcaster(self._node, static=False)
        return self._senders.get(name, lambda _: None)

    def _kind(self, name: str) -> type:
        compressed = isinstance(self._recording, Bag) and name.endswith(("image", "depth"))
        return picture_type(self._topics[name]) if compressed else INPUT_TYPES[name]

    def _records(self) -> Iterator[Record]:
        return self._of_bag(self._recording) if isinstance(self._recording, Bag) else self._of_frames()

    def _of_bag(self, bag: Bag) -> Iterator[Record]:
        """A compressed image is decoded where its topic is for plain ones."""
        try:
            for name, written, message in bag.file:
                try:
                    if isinstance(message, CompressedImage) and self._kind(name) is not CompressedImage:
                        decode = decode_depth if name == "depth" else decode_picture
                        message = image_message(decode(message), message.header)
                except InputError as error:
                    self._fail(str(written), str(error))
                else:
                    yield name, written, message
        except InputError as error:
            self._fail("at the end", str(error))

    def _of_frames(self) -> Iterator[Record]:
        for entry in self._recording:
            try:
                frame = entry.load()
            except InputError as error:
                self._fail(entry.name, str(error))
                continue
            if self.calibration.lidar_to_camera is None:
                self.calibration = calibration_of(frame, self._given)
            yield from ((name, frame.stamp, one) for name, one in input_messages(frame, self.calibration).items())

    def _fail(self, frame: str, why: str) -> None:
        self.failures += 1
        _log.error("frame %s: %s", frame, why)
