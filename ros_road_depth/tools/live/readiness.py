"""Waiting until the nodes have warmed up, and every publisher has found its subscribers."""

import time
from collections.abc import Callable, Collection

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from ros_road_depth.messages.outputs import FRAME_OUTPUTS, OUTPUTS
from ros_road_depth.ros.diagnostics import HARDWARE
from ros_road_depth.ros.stage_node import POLL_SECONDS

# A first start compiles kernels, and perhaps builds a TensorRT engine.
START_SECONDS = 600.0
# A subscriber whose QoS does not fit is never matched, and is waited for only this long.
MATCH_SECONDS = 15.0


class Readiness:
    """Each node reports how many publishers and subscribers it has found, which must be all that there are.

    `spin` lets `node` take its messages for a moment. Without `names`, it watches whichever nodes it hears.
    """

    def __init__(self, node: Node, spin: Callable[[], None], namespace: str = "", names: Collection[str] = ()) -> None:
        self._node, self._spin = node, spin
        self._expected = {"/".join(["", *filter(None, namespace.split("/")), name]) for name in names}
        self._links: dict[str, dict[str, str]] = {}
        self._heard_at: dict[str, float] = {}
        self._changed_at = 0.0
        self._subscription = node.create_subscription(DiagnosticArray, "/diagnostics", self._hear, 50)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def wait(self, condition: Callable[[], bool], seconds: float) -> bool:
        end = time.monotonic() + seconds
        while not (met := condition()) and time.monotonic() < end:
            self._spin()
        return met

    def absent(self) -> set[str]:
        """A node reports once it is warm."""
        return self._expected - self._links.keys()

    def working(self) -> bool:
        """Whether any output has a subscriber."""
        return any(links["outputs"] for links in self._links.values())

    def connected(self) -> bool:
        """A node that wakes subscribes to the one before it, so each must also have reported since the last change."""
        quiet = all(heard > self._changed_at + POLL_SECONDS for heard in self._heard_at.values())
        return not self.absent() and quiet and all(self._agrees(name) for name in self._links)

    def _agrees(self, name: str) -> bool:
        namespace, _, own = name.rpartition("/")
        links = self._links[name]
        for topic in (key.split()[0] for key in links if key.endswith(" publishers")):
            visible = any(one.node_name == own for one in self._node.get_subscriptions_info_by_topic(topic))
            if not visible or int(links[f"{topic} publishers"]) != self._node.count_publishers(topic):
                return False
        return all(
            int(links.get(f"{topic} subscribers", 0)) == self._node.count_subscribers(topic)
            for topic in (f"{namespace}/{output}" for output in FRAME_OUTPUTS | OUTPUTS)
            if any(one.node_name == own for one in self._node.get_publishers_info_by_topic(topic))
        )

    def _hear(self, message: DiagnosticArray) -> None:
        for status in message.status:
            name = "/" + status.name.replace(": ", "/")
            if status.hardware_id == HARDWARE and (name in self._expected or not self._expected):
                links = {
                    v.key: v.value for v in status.values if v.key.endswith(("publishers", "subscribers", "outputs"))
                }
                self._heard_at[name] = time.monotonic()
                if links != self._links.get(name):
                    self._links[name], self._changed_at = links, self._heard_at[name]
