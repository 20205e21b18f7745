"""A subscription that exists only while it is needed, with the best QoS that its publishers offer."""

import time
from collections.abc import Callable
from typing import Any

from message_filters import SimpleFilter
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions

from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.ros.local import LOCAL
from ros_road_depth.ros.traffic import Traffic

OVERRIDABLE = QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY, QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH
# While messages flow, their publishers are looked up only this often.
LOOKUP_SECONDS = 1.0


class Input(SimpleFilter):
    """A message_filters source. `receive` gets each message, and passes on what it makes of it."""

    def __init__(self, node: Node, topic: str, kind: type, receive: Callable[["Input", Any], None], depth: int) -> None:
        super().__init__()
        self.topic = node.resolve_topic_name(topic)
        self._node, self._name, self._kind, self._receive, self._depth = node, topic, kind, receive, depth
        self._subscription: Any = None
        self._policies = (True, False)
        self.connected = False
        # A standby's publisher needs a moment to start, so it is not waited for before its first message.
        self.standby = False
        self.traffic = Traffic()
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
        offers = [p.qos_profile for p in self._node.get_publishers_info_by_topic(self.topic)] if wanted else []
        self.connected = bool(offers)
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
