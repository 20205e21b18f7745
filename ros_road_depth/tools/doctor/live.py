"""A live rig, recorded for a moment so that the checks of a recording apply."""

import time
from collections.abc import Iterator, Mapping
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo

from ros_road_depth.messages.outputs import FRAME_OUTPUTS
from ros_road_depth.recordings.bag_topics import Inputs, message_type
from ros_road_depth.recordings.bag_writer import new_bag
from ros_road_depth.recordings.livox import LIVOX_TYPES
from ros_road_depth.recordings.unread import unread_sensors
from ros_road_depth.ros.inputs import Input
from ros_road_depth.ros.spin import ros_session
from ros_road_depth.ros.topology import NODES
from ros_road_depth.tools.doctor.install import Finding

DISCOVERY_SECONDS, QUIET_SECONDS, RECORDING_SECONDS = 10.0, 2.5, 4.0


def record_rig(given: Mapping[str, str], path: Path, seconds: float = RECORDING_SECONDS) -> Iterator[Finding]:
    with ros_session([]), new_bag(path) as bag:
        node = Node("road_depth_doctor")
        drivers = _discover(node)

        def keep(topic: str, message: Any) -> None:
            bag.write(topic, message, time.time_ns())

        types = {topic: driver.topic_type for topic, driver in drivers.items()}
        # Livox's own message can be read only from a bag.
        inputs = Inputs(
            {t: kind for t, kind in types.items() if kind not in LIVOX_TYPES}, given, cache(partial(_next_info, node))
        )
        yield from (Finding("warning", text) for text in inputs.notices)
        yield from (Finding("error", text) for text in unread_sensors(types, inputs.topics))
        for name, topic in inputs.topics.items():
            kind = message_type(name, drivers[topic].topic_type)
            Input(node, topic, kind, lambda source, message: keep(source.topic, message), 10).update(wanted=True)
            if drivers[topic].qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT and name.endswith(
                ("image", "points")
            ):
                yield Finding(
                    "warning",
                    f"{topic} is best effort, which loses large messages unless its driver uses config/fastdds.xml",
                )
        if "/tf_static" in drivers and find_spec("tf2_msgs"):
            from tf2_msgs.msg import TFMessage

            latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            node.create_subscription(TFMessage, "/tf_static", partial(keep, "/tf_static"), latched)
            node.create_subscription(TFMessage, "/tf", partial(keep, "/tf"), 100)
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            rclpy.spin_once(node, timeout_sec=0.1)


def _next_info(node: Node, topic: str) -> CameraInfo | None:
    heard, end = list[CameraInfo](), time.monotonic() + QUIET_SECONDS
    Input(node, topic, CameraInfo, lambda _, message: heard.append(message), 1).update(wanted=True)
    while not heard and time.monotonic() < end:
        rclpy.spin_once(node, timeout_sec=0.1)
    return next(iter(heard), None)


def _discover(node: Node) -> dict[str, Any]:
    """Each topic's first publisher that is none of ours, once there is a sensor's and no more appear."""
    start = changed_at = time.monotonic()
    drivers: dict[str, Any] = {}
    while time.monotonic() - start < DISCOVERY_SECONDS:
        time.sleep(0.2)
        offers = {topic: node.get_publishers_info_by_topic(topic) for topic, _ in node.get_topic_names_and_types()}
        ours = tuple(f"/{topic}" for topic in FRAME_OUTPUTS)
        found = {
            t: own[0] for t, own in offers.items() if own and own[0].node_name not in NODES and not t.endswith(ours)
        }
        changed_at, drivers = changed_at if found.keys() == drivers.keys() else time.monotonic(), found
        has_sensor = any(one.topic_type.endswith(("Image", "PointCloud2")) for one in drivers.values())
        if has_sensor and time.monotonic() - changed_at > QUIET_SECONDS:
            break
    return drivers
