"""Noticing that this process receives nothing.

When a node is started in place of one that was killed, Fast DDS sometimes removes its shared-memory port as the dead
one's. The node still sends and discovers, and only a new start mends it.
"""

import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from ros_road_depth.ros.topology import NODES

DEAF_SECONDS = 6.0


class DeafError(Exception):
    pass


class Hearing:
    """Listens to /diagnostics until the first message of another node."""

    def __init__(self, node: Node, own_status: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._node, self._own_status, self._clock = node, own_status, clock
        self._subscription: Any = node.create_subscription(DiagnosticArray, "/diagnostics", self._hear, 10)
        self._heard, self._alone_at = False, clock()

    def check(self) -> None:
        if not self._heard:
            if not self._has_peers():
                self._alone_at = self._clock()
            elif self._clock() - self._alone_at > DEAF_SECONDS:
                raise DeafError(f"no message of the other nodes has arrived for {DEAF_SECONDS:.0f} s")
        elif self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _has_peers(self) -> bool:
        publishers = self._node.get_publishers_info_by_topic("/diagnostics")
        names = {one.node_name for one in publishers if one.node_namespace == self._node.get_namespace()}
        return bool(names.intersection(NODES) - {self._node.get_name()})

    def _hear(self, message: DiagnosticArray) -> None:
        self._heard |= any(status.name != self._own_status for status in message.status)
