"""The shell around a stage: parameters, lazy inputs and outputs, errors and diagnostics."""

import logging
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import CameraInfo, CompressedImage
from std_msgs.msg import Header

from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.outputs import Messages
from ros_road_depth.messages.synchronizer import DeadlineSynchronizer
from ros_road_depth.messages.topics import NAMESPACE
from ros_road_depth.ros.diagnostics import REPORT_SECONDS, Health, RosLogHandler
from ros_road_depth.ros.input_report import traffic_values, why_missing
from ros_road_depth.ros.inputs import OVERRIDABLE, Input
from ros_road_depth.ros.local import LOCAL
from ros_road_depth.ros.parameters import declare_settings, watch_settings
from ros_road_depth.settings import Settings

POLL_SECONDS = 0.1
DEADLINE_POLL_SECONDS = 0.02
SILENCE_SECONDS = 3.0
# Headers that name a frame, and the node that is done with it or the sensors that it lacks.
DONE_TOPIC, ABSENT_TOPIC = "frame/done", "frame/absent"
# The JPEG overlay is best effort, so that a viewer on a lossy link is never waited for.
_QOS = {CameraInfo: 10, CompressedImage: QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)}


class StageNode(Node):
    """A subclass builds its stage in `configure`, declares inputs, calls `synchronize`, and implements `process`."""

    def __init__(self, name: str, sections: tuple[str, ...], outputs: Mapping[str, type], paces: bool = False) -> None:
        """A node that `paces` tells frame_sync when it is done with a frame."""
        super().__init__(name, namespace=NAMESPACE)
        library_log = logging.getLogger("ros_road_depth")
        library_log.handlers, library_log.propagate = [RosLogHandler(self)], False
        library_log.setLevel(logging.INFO)
        self.settings = declare_settings(self, ("sync", *sections))
        self.configure(self.settings)
        # Made after the warm-up, so that a diagnostics publisher shows the node to be ready.
        self.health = Health(self)
        overridable = QoSOverridingOptions(OVERRIDABLE)
        self._outputs = {
            topic: self.create_publisher(kind, topic, _QOS.get(kind, 3), qos_overriding_options=overridable)
            for topic, kind in outputs.items()
        }
        self._names = {topic: self.resolve_topic_name(topic) for topic in outputs}
        LOCAL.listeners |= {name: [] for name in self._names.values()}
        # The outputs that another process subscribes to, and those that anyone does.
        self._remote, self._wanted = set[str](), set[str]()
        self._done = self.create_publisher(Header, DONE_TOPIC, 10) if paces else None
        self._inputs: list[tuple[Input, Callable[[], bool]]] = []
        self._reported_at = self._heard_at = time.monotonic()
        self._processing = self._age = 0.0

    def configure(self, settings: Settings) -> None:
        """Build and warm up the stage. If this raises, the stage in use must be unchanged."""

    def process(self, anchor: Any, parts: dict[str, Any]) -> None:
        raise NotImplementedError

    def warning(self) -> str | None:
        return None

    def details(self) -> dict[str, str]:
        return {}

    def input(
        self,
        topic: str,
        kind: type,
        decode: Callable[[Any], Any] | None = None,
        when: Callable[[], bool] | None = None,
        depth: int = 3,
    ) -> Input:
        """Subscribed only `when` so; by default, while any output has a subscriber."""

        def receive(source: Input, message: Any) -> None:
            with self.health.guard(source.topic):
                source.signalMessage(decode(message) if decode else message)

        self._inputs.append((Input(self, topic, kind, receive, depth), when or self.wanted))
        return self._inputs[-1][0]

    def camera_infos(self, topic: str, always: bool = False) -> deque[CameraInfo]:
        """Call this before declaring the image, so that an info that came with its image is read first."""
        infos: deque[CameraInfo] = deque(maxlen=40)
        self.input(topic, CameraInfo, when=lambda: always or self.wanted(), depth=10).registerCallback(infos.appendleft)
        return infos

    def synchronize(
        self,
        anchor: Input,
        optional: Callable[[Settings], Mapping[str, tuple[Input, float]]],
        patience: float = 1.0,
        required: bool = False,
    ) -> None:
        """Start work. `patience` multiplies the deadline, for a node whose inputs may themselves wait for one.

        With `required`, a set that lacks the other input is not processed.
        """
        self._anchor = anchor
        anchor.registerCallback(self._hear)
        self._synchronizer = DeadlineSynchronizer(
            anchor, optional(self.settings), patience * self.settings.sync.deadline, self._process, required=required
        )

        def apply(settings: Settings) -> None:
            self.configure(settings)
            self._synchronizer.retune(optional(settings), patience * settings.sync.deadline)
            self.settings = settings

        watch_settings(self, self.settings, apply)
        # A steady clock, so that a paused bag cannot stop deadlines and diagnostics.
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(POLL_SECONDS, self.poll, clock=self._steady)
        self._deadline_timer = self.create_timer(DEADLINE_POLL_SECONDS, self._poll_deadlines, clock=self._steady)
        self.get_logger().info("ready" + "".join(f", {key}: {value}" for key, value in self.details().items()))

    def wanted(self, *topics: str) -> bool:
        """Whether one of `topics`, or with none named any output, has a subscriber."""
        return not self._wanted.isdisjoint(topics or self._outputs)

    def publish(self, messages: Messages) -> dict[str, Any]:
        """Returns what was wanted and sent. An output that fails does not stop the others."""
        sent = {}
        for topic in filter(self.wanted, messages):
            with self.health.guard(topic):
                sent[topic] = messages[topic]()
                LOCAL.publish(self._names[topic], sent[topic])
                if topic in self._remote:
                    self._outputs[topic].publish(sent[topic])
        self.health.count_frame()
        return sent

    def poll(self) -> None:
        """Polled, because Humble has no event for a new subscriber."""
        self._remote = {topic for topic, publisher in self._outputs.items() if publisher.get_subscription_count()}
        self._wanted = self._remote | {topic for topic, name in self._names.items() if LOCAL.listeners[name]}
        now, active = time.monotonic(), self.wanted()
        for source, when in self._inputs:
            source.update(when())
        self._poll_deadlines()
        if not active:
            self._heard_at = now
        if now - self._reported_at >= REPORT_SECONDS:
            self._reported_at = now
            times = {"processing_ms": f"{1000 * self._processing:.0f}", "age_ms": f"{1000 * self._age:.0f}"}
            traffic = traffic_values((source for source, _ in self._inputs), self._anchor)
            self.health.report(*self._state(active, now), self.details() | times | traffic)

    def _poll_deadlines(self) -> None:
        """The quick timer runs only once a frame is found waiting, since each tick costs time."""
        self._synchronizer.poll()
        if self._synchronizer.waiting:
            self._deadline_timer.reset()
        else:
            self._deadline_timer.cancel()

    def _state(self, active: bool, now: float) -> tuple[bytes, str]:
        if not active:
            return DiagnosticStatus.OK, "idle: no output has a subscriber"
        if now - self._heard_at > SILENCE_SECONDS:
            return DiagnosticStatus.ERROR, f"no usable message on {self._anchor.topic} for {now - self._heard_at:.0f} s"
        if missing := self._synchronizer.missing:
            return DiagnosticStatus.WARN, "going on without " + "; ".join(
                why_missing(source, self._anchor) for source in missing
            )
        warning = self.warning()
        return (DiagnosticStatus.WARN, warning) if warning else (DiagnosticStatus.OK, "running")

    def _hear(self, _: Any) -> None:
        self._heard_at = time.monotonic()

    def _process(self, anchor: Any, parts: dict[str, Any]) -> None:
        start = time.monotonic()
        with self.health.guard("frame"):
            self.process(anchor, parts)
        self._processing = time.monotonic() - start
        self._age = (self.get_clock().now().nanoseconds - stamp_of(anchor)) / 1e9
        if self._done:
            self._done.publish(Header(stamp=anchor.header.stamp, frame_id=self.get_name()))
