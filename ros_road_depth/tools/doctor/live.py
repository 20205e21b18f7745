"""A live rig, recorded for a moment so that the checks of a recording apply."""

import time
from collections.abc import Iterator, Mapping
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from ros_road_depth.recordings.bag_topics import find_inputs, message_type
from ros_road_depth.recordings.bag_writer import new_bag
from ros_road_depth.ros.inputs import Input
from ros_road_depth.ros.spin import ros_session
from ros_road_depth.ros.topology import NODES
from ros_road_depth.tools.doctor.findings import Finding

DISCOVERY_SECONDS, RECORDING_SECONDS = 2.0, 3.0


def record_rig(given: Mapping[str, str], path: Path) -> Iterator[Finding]:
    with ros_session([]), new_bag(path) as bag:
        node = Node("road_depth_doctor")
        time.sleep(DISCOVERY_SECONDS)
        offers = {topic: node.get_publishers_info_by_topic(topic) for topic, _ in node.get_topic_names_and_types()}
        drivers = {topic: own[0] for topic, own in offers.items() if own and own[0].node_name not in NODES}

        def keep(topic: str, message: Any) -> None:
            bag.write(topic, message, time.time_ns())

        for name, topic in find_inputs({t: driver.topic_type for t, driver in drivers.items()}, given).items():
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
        end = time.monotonic() + RECORDING_SECONDS
        while time.monotonic() < end:
            rclpy.spin_once(node, timeout_sec=0.1)
