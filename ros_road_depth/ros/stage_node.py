"""The shell around a stage: parameters, lazy inputs and outputs, errors and diagnostics."""

import logging
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import CameraInfo, CompressedImage

from ros_road_depth.health.status import Evidence
from ros_road_depth.messages.evidence import Context, decode_context
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.outputs import Messages
from ros_road_depth.messages.streams import InfoStream, Source, Stream
from ros_road_depth.messages.synchronizer import Parts, Synchronizer
from ros_road_depth.messages.topics import NAMESPACE
from ros_road_depth.ros.diagnostics import REPORT_SECONDS, Diagnostics, RosLogHandler
from ros_road_depth.ros.executor import LOCAL
from ros_road_depth.ros.inputs import OVERRIDABLE, Input, traffic_values, why_missing
from ros_road_depth.ros.parameters import declare_settings, lend_settings, watch_settings
from ros_road_depth.ros.warm_up import AtRealSize
from ros_road_depth.settings import SENSORS, Settings

POLL_SECONDS = 0.1
DEADLINE_POLL_SECONDS = 0.02
SILENCE_SECONDS = 3.0
# What a frame that frame_sync did not make may hold.
FOREIGN = Evidence(frozenset(SENSORS), frozenset(SENSORS) - {"camera"})
# Each of these nodes tells frame_sync the stamp of every frame that it is done with.
DONE_TOPICS = {"depth_fusion": "frame/done/depth", "road_fusion": "frame/done/road"}
# On this, road_fusion tells mono_depth the camera's height as of each frame.
HEIGHT_TOPIC = "frame/camera_height"
# The JPEG overlay is best effort, so that a viewer on a lossy link is never waited for.
_QOS = {CameraInfo: 10, CompressedImage: QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)}


class StageNode(Node):
    """A subclass builds its stage in `configure`, declares inputs, and calls `start` with their synchronizer."""

    warming: AtRealSize | None = None
    # The settings, or their sections, that frame_sync must know too.
    lent: tuple[str, ...] = ()

    def __init__(self, name: str, sections: tuple[str, ...], outputs: Mapping[str, type]) -> None:
        super().__init__(name, namespace=NAMESPACE)
        library_log = logging.getLogger("ros_road_depth")
        library_log.handlers, library_log.propagate = [RosLogHandler(self)], False
        library_log.setLevel(logging.INFO)
        self.settings = declare_settings(self, ("sync", *sections))
        self.configure(self.settings)
        # Made after the warm-up, so that a diagnostics publisher shows the node to be ready.
        self.diagnostics = Diagnostics(self)
        overridable = QoSOverridingOptions(OVERRIDABLE)
        self._outputs = {
            topic: self.create_publisher(kind, topic, _QOS.get(kind, 3), qos_overriding_options=overridable)
            for topic, kind in outputs.items()
        }
        self._names = {topic: self.resolve_topic_name(topic) for topic in outputs}
        LOCAL.listeners |= {name: [] for name in self._names.values()}
        # The outputs that another process subscribes to, and those that anyone does.
        self._remote, self._wanted = set[str](), set[str]()
        self._done = self.create_publisher(Time, DONE_TOPICS[name], 10) if name in DONE_TOPICS else None
        self._inputs: list[tuple[Input, Callable[[], bool]]] = []
        self._reported_at = self._heard_at = time.monotonic()
        self._processing = self._age = 0.0
        self._links: dict[str, str] = {}

    def configure(self, settings: Settings) -> None:
        """Build and warm up the stage. If this raises, the stage in use must be unchanged."""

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
            with self.diagnostics.guard(source.topic):
                source.signalMessage(decode(message) if decode else message)

        self._inputs.append((Input(self, topic, kind, receive, depth), when or self.wanted))
        return self._inputs[-1][0]

    def camera_infos(self, topic: str, when: Callable[[], bool] | None = None) -> InfoStream:
        return InfoStream(self.input(topic, CameraInfo, when=when, depth=10))

    def frames(self, stand_in: Input) -> Stream:
        """Each frame's Context. Without frame_sync, every message of `stand_in` opens a frame of unknown origin."""
        statuses, frames = self.input("frame/status", DiagnosticArray, decode_context), Source()
        statuses.registerCallback(frames.signalMessage)
        stand_in.registerCallback(lambda m: statuses.connected or frames.signalMessage(Context(m.header, FOREIGN)))
        self.frame_sync = statuses
        return Stream(frames)

    def synchronize(
        self,
        watched: Input,
        anchor: Stream,
        partners: Mapping[str, Stream],
        process: Callable[[Any, Parts], None],
        patience: float = 1.0,
        **options: Any,
    ) -> None:
        """`patience` multiplies the deadline, for a node whose inputs may themselves wait for one."""
        synchronizer = Synchronizer(anchor, partners, partial(self.timed, process), 0, **options)

        def retune(settings: Settings) -> None:
            synchronizer.deadline = patience * settings.sync.deadline

        self.start(watched, synchronizer, synchronizer.poll, retune)

    def start(
        self, watched: Input, synchronizer: Synchronizer, poll: Callable[[], None], retune: Callable[[Settings], None]
    ) -> None:
        """Start work. Silence on `watched` is an error."""
        self._watched, self._synchronizer, self._poll_synchronizer = watched, synchronizer, poll
        watched.registerCallback(self._hear)
        self._retune, self._lend = retune, lend_settings(self, self.lent) if self.lent else lambda _: None
        retune(self.settings)
        self._lend(self.settings)
        watch_settings(self, lambda: self.settings, self.apply)
        # A steady clock, so that a paused bag cannot stop deadlines and diagnostics.
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(POLL_SECONDS, self.poll, clock=self._steady)
        self._deadline_timer = self.create_timer(DEADLINE_POLL_SECONDS, lambda: None, clock=self._steady)
        self.get_logger().info("ready" + "".join(f", {key}: {value}" for key, value in self.details().items()))

    def apply(self, settings: Settings) -> None:
        self.configure(settings)
        self.settings = settings
        self._retune(settings)
        self._lend(settings)
        if self.warming:
            self.warming.again()

    def wanted(self, *topics: str) -> bool:
        """Whether one of `topics`, or with none named any output, has a subscriber."""
        return not self._wanted.isdisjoint(topics or self._outputs)

    def publish(self, messages: Messages, counts: bool = True) -> dict[str, Any]:
        """Returns what was wanted and sent. An output that fails does not stop the others."""
        sent = {}
        if counts:
            self.diagnostics.count_frame()
        for topic in filter(self.wanted, messages):
            with self.diagnostics.guard(topic):
                message = messages[topic]()
                LOCAL.publish(self._names[topic], message)
                if topic in self._remote:
                    self._outputs[topic].publish(message)
                sent[topic] = message
        return sent

    def poll(self) -> None:
        """Polled, because Humble has no event for a new subscriber."""
        subscribers = {topic: publisher.get_subscription_count() for topic, publisher in self._outputs.items()}
        self._remote = {topic for topic, count in subscribers.items() if count}
        self._wanted = self._remote | {topic for topic, name in self._names.items() if LOCAL.listeners[name]}
        now, active, sources = time.monotonic(), self.wanted(), [source for source, _ in self._inputs]
        for source, when in self._inputs:
            source.update(when())
        if self.warming:
            self.warming.poll()
        if not active:
            self._heard_at = now
        # A change of these is reported at once, since a replay starts when all nodes agree on them.
        links = {f"{self._names[topic]} subscribers": str(count) for topic, count in subscribers.items() if count}
        links |= {f"{s.topic} publishers": str(s.publishers) for s in sources if s.publishers is not None}
        links["outputs"] = ",".join(sorted(self._wanted))
        if now - self._reported_at >= REPORT_SECONDS or links != self._links:
            self._reported_at, self._links = now, links
            times = {"processing_ms": f"{1000 * self._processing:.0f}", "age_ms": f"{1000 * self._age:.0f}"}
            traffic = traffic_values(sources, self._watched)
            self.diagnostics.report(*self._state(active, now), self.details() | times | traffic | links)

    def age_of(self, stamp: int) -> float:
        return float(self.get_clock().now().nanoseconds - stamp) / 1e9

    def work(self) -> None:
        """Called whenever the executor has delivered all that was there. A timer wakes it while a frame waits."""
        with self.diagnostics.guard("frame"):
            self._poll_synchronizer()
        if self._synchronizer.waiting == self._deadline_timer.is_canceled():
            (self._deadline_timer.reset if self._synchronizer.waiting else self._deadline_timer.cancel)()

    def _state(self, active: bool, now: float) -> tuple[bytes, str]:
        if not active:
            return DiagnosticStatus.OK, "idle: no output has a subscriber"
        if now - self._heard_at > SILENCE_SECONDS:
            return (
                DiagnosticStatus.ERROR,
                f"no usable message on {self._watched.topic} for {now - self._heard_at:.0f} s",
            )
        if missing := [source for source in self._synchronizer.missing if isinstance(source, Input)]:
            return DiagnosticStatus.WARN, "going on without " + "; ".join(
                why_missing(source, self._watched) for source in missing
            )
        warning = self.warning()
        return (DiagnosticStatus.WARN, warning) if warning else (DiagnosticStatus.OK, "running")

    def _hear(self, _: Any) -> None:
        self._heard_at = time.monotonic()

    def timed(self, process: Callable[..., None], anchor: Any, *parts: Any) -> None:
        start = time.monotonic()
        with self.diagnostics.guard("frame"):
            process(anchor, *parts)
        self._processing, self._age = time.monotonic() - start, self.age_of(stamp_of(anchor))
        if self._done:
            self._done.publish(anchor.header.stamp)
