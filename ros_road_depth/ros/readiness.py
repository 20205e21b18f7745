"""Waiting until the nodes have warmed up. As a program: readiness NAMESPACE NODE..."""

import sys
import time
from collections.abc import Callable, Collection

from rclpy.node import Node

from ros_road_depth.ros.spin import ros_session

# A first start compiles kernels, and perhaps builds a TensorRT engine.
START_SECONDS = 600.0


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    end = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < end:
        time.sleep(0.05)
    return met


def not_ready(node: Node, namespace: str, names: Collection[str]) -> set[str]:
    """A node advertises /diagnostics once it is warm."""
    publishers = node.get_publishers_info_by_topic("/diagnostics")
    return set(names) - {p.node_name for p in publishers if p.node_namespace.strip("/") == namespace.strip("/")}


if __name__ == "__main__":
    with ros_session([]):
        watcher = Node("road_depth_readiness")
        raise SystemExit(not wait_until(lambda: not not_ready(watcher, sys.argv[1], sys.argv[2:]), START_SECONDS))
