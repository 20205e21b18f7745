"""A node's inputs: subscribed only while needed, with the best QoS that their publishers offer, and counted."""

import statistics
import time
from collections import deque
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions

from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.streams import Source
from ros_road_depth.recordings.unread import unread_sensors
from ros_road_depth.ros.executor import LOCAL

OVERRIDABLE = QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY, QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH
# While messages flow, their publishers are looked up only this often.
LOOKUP_SECONDS = 1.0

# A longer gap between stamps is a pause or a seek, not a loss.
MAX_LOSS_SECONDS = 2.0


class Traffic:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, float]] = deque(maxlen=15)
        self._periods: deque[float] = deque(maxlen=15)
        self.lost = 0

    def count(self, stamp: int) -> None:
        if self._recent and 0 < (gap := stamp / 1e9 - self._recent[-1][1]) < MAX_LOSS_SECONDS:
            self._periods.append(gap)
            self.lost += max(round(gap / statistics.median_low(self._periods)) - 1, 0)
        self._recent.append((time.monotonic(), stamp / 1e9))

    def pause(self) -> None:
        self._recent.clear()

    @property
    def flowing(self) -> bool:
        return len(self._recent) > 1 and time.monotonic() - self._recent[-1][0] < 1

    @property
    def rate(self) -> float:
        return 1 / statistics.fmean(b[0] - a[0] for a, b in pairwise(self._recent)) if self.flowing else 0.0

    def ahead_of(self, other: "Traffic") -> float:
        """Seconds by which these stamps lead the other topic's, for messages that arrive together."""
        own, others = (statistics.median(stamp - arrival for arrival, stamp in one._recent) for one in (self, other))
        return own - others


class Input(Source):
    """A message_filters source. `receive` gets each message, and passes on what it makes of it."""

    def __init__(self, node: Node, topic: str, kind: type, receive: Callable[["Input", Any], None], depth: int) -> None:
        super().__init__(connected=False, topic=node.resolve_topic_name(topic))
        self._node, self._name, self._kind, self._receive, self._depth = node, topic, kind, receive, depth
        self._subscription: Any = None
        self._policies = (True, False)
        # How many publishers this node knows of, while it is subscribed through DDS.
        self.publishers: int | None = None
        self.traffic, self.unread = Traffic(), list[str]()
        self._heard, self._looked_at = False, 0.0

    def update(self, wanted: bool) -> None:
        heard, self._heard = self._heard, False
        if (listeners := LOCAL.listeners.get(self.topic)) is not None:
            if wanted != self.connected:
                (listeners.append if wanted else listeners.remove)(self._deliver)
                self.connected = wanted
                self.traffic.pause()
        elif not (wanted and heard and self.connected and time.monotonic() - self._looked_at < LOOKUP_SECONDS):
            self._looked_at = time.monotonic()
            self._subscribe(wanted)

    def _subscribe(self, wanted: bool) -> None:
        """Follow the driver: reliable delivery loses no large message, but never connects to a best-effort one."""
        publishers = self._node.get_publishers_info_by_topic(self.topic) if wanted else []
        offers = [publisher.qos_profile for publisher in publishers]
        self.unread = unread_sensors({self.topic: publishers[0].topic_type}, {}) if publishers else []
        self.connected, self.publishers = bool(offers), len(offers) if wanted else None
        reliable, latched = self._policies
        if offers:
            reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
            latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        if self._subscription is not None and (not wanted or (reliable, latched) != self._policies):
            self._node.destroy_subscription(self._subscription)
            self._subscription = None
            self.traffic.pause()
        self._policies = reliable, latched
        if wanted and self._subscription is None:
            profile = QoSProfile(
                depth=self._depth,
                reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
                durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
            )
            self._subscription = self._node.create_subscription(
                self._kind, self._name, self._deliver, profile, qos_overriding_options=self._overridden()
            )

    def _overridden(self) -> QoSOverridingOptions:
        """Only the policies that the user set: rclpy would freeze the others at their first value."""
        prefix, given = f"qos_overrides.{self.topic}.subscription.", self._node._parameter_overrides
        return QoSOverridingOptions([kind for kind in OVERRIDABLE if prefix + kind.name.lower() in given])

    def _deliver(self, message: Any) -> None:
        self._heard = True
        self.traffic.count(stamp_of(message))
        self._receive(self, message)


def _offset(source: Input, anchor: Input) -> float | None:
    return source.traffic.ahead_of(anchor.traffic) if source.traffic.flowing and anchor.traffic.flowing else None


def traffic_values(sources: Iterable[Input], anchor: Input) -> dict[str, str]:
    values = {}
    for source in (source for source in sources if source.connected):
        values[f"{source.topic} rate_hz"] = f"{source.traffic.rate:.1f}"
        values[f"{source.topic} lost"] = str(source.traffic.lost)
        if (offset := _offset(source, anchor)) is not None:
            values[f"{source.topic} offset_s"] = f"{offset:.3f}"
    return values


def why_missing(source: Input, anchor: Input) -> str:
    if (offset := _offset(source, anchor)) is None:
        return next(iter(source.unread), f"{source.topic}, which is silent")
    return f"{source.topic}, whose stamps are {offset:+.3f} s from those of {anchor.topic}"
