"""Publishes a recording on the input topics, at its own pace."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from importlib.util import find_spec
from itertools import count
from typing import Any

from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration import Calibration
from ros_road_depth.messages.frames import INPUT_TYPES, calibration_of, input_messages
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.poses import static_transform
from ros_road_depth.recordings.recording import PERIOD, Recording
from ros_road_depth.ros.readiness import wait_until

# A longer gap between frames is not waited out.
MAX_GAP = 500_000_000
# A recording this short is decoded ahead, so that replaying it takes no time from the nodes.
PRELOADED_PIXELS = 30_000_000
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
        self._node, self._recording = node, recording
        self._clock = node.create_publisher(Clock, "/clock", 10) if clock else None
        self.failures = 0
        self._given, self.calibration = calibration, Calibration()
        first = next(self._decode(), None)
        if first is None:
            raise InputError("the recording has no frame that can be read")
        self._topics, self._publishers, self.failures = topics, dict[str, Any](), 0
        for name in first:
            self._publisher(name)
        pixels = first["left_image"].width * first["left_image"].height
        self._preloaded = list(self._decode()) if pixels * len(recording) <= PRELOADED_PIXELS else None
        self._announce: Callable[[], None] = lambda: None
        if self.calibration.lidar_to_camera is not None and find_spec("tf2_ros"):
            from ros_road_depth.ros.tf import broadcast

            self._announce = broadcast(node, static_transform(self.calibration, stamp_of(first["left_image"])))

    def wait_for_subscribers(self, seconds: float) -> None:
        """Nodes subscribe one after another, so frames sent at once would reach only some of them."""
        wait_until(lambda: all(publisher.get_subscription_count() for publisher in self._publishers.values()), seconds)
        # A latched message that a new subscriber missed would be repaired only seconds later.
        self._announce()
        time.sleep(0.5)

    def play(self, rate: float, passes: int | None, sent: Callable[[int], None] = lambda _: None) -> None:
        """Plays for ever if `passes` is None. `sent` hears each frame's stamp as it goes out."""
        due, previous = time.monotonic(), None
        for _ in count() if passes is None else range(passes):
            for messages in self._preloaded or self._decode():
                stamp = stamp_of(messages["left_image"])
                gap = 0 if previous is None else stamp - previous if 0 < stamp - previous <= MAX_GAP else PERIOD
                due, previous = max(due + gap / 1e9 / rate, time.monotonic()), stamp
                time.sleep(max(due - time.monotonic(), 0))
                sent(stamp)
                if self._clock:
                    self._clock.publish(Clock(clock=messages["left_image"].header.stamp))
                for name, message in messages.items():
                    self._publisher(name).publish(message)
        # Leaving at once would take the last frame along.
        time.sleep(0.5)

    def _publisher(self, name: str) -> Any:
        """Only for what the recording has, since the nodes wait for every topic that has a publisher."""
        if name not in self._publishers:
            self._publishers[name] = self._node.create_publisher(INPUT_TYPES[name], self._topics[name], 10)
        return self._publishers[name]

    def _decode(self) -> Iterator[dict[str, Any]]:
        for entry in self._recording:
            try:
                frame = entry.load()
            except InputError as error:
                self.failures += 1
                _log.error("frame %s: %s", entry.name, error)
                continue
            self.failures += bool(frame.problems)
            for problem in frame.problems:
                _log.error("frame %s: %s", entry.name, problem)
            if self.calibration.lidar_to_camera is None:
                self.calibration = calibration_of(frame, self._given)
            yield input_messages(frame, self.calibration)
