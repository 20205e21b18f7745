"""A test's own node: it publishes inputs, and keeps what the real node processes answer."""

import secrets
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data

from ros_road_depth.geometry.calibration import Calibration, save_calibration
from ros_road_depth.messages.frames import INPUT_TYPES, input_messages
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.outputs import OUTPUTS
from ros_road_depth.messages.poses import static_transform
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.recordings.bag_writer import new_bag
from ros_road_depth.recordings.recording import PERIOD, START
from ros_road_depth.ros.processes import running_nodes
from ros_road_depth.ros.readiness import not_ready
from ros_road_depth.ros.topology import nodes_for
from ros_road_depth.settings import SENSORS

PATIENCE = 120


class Probe:
    def __init__(self, outputs=tuple(OUTPUTS), qos=10, publishing=True):
        self.namespace = f"test_{secrets.token_hex(4)}"
        self.topics = {name: f"/{self.namespace}/in{topic}" for name, topic in INPUTS.items()}
        self.node = Node("probe", namespace=self.namespace)
        self.publishers = {
            name: self.node.create_publisher(kind, self.topics[name], qos)
            for name, kind in INPUT_TYPES.items()
            if publishing
        }
        self.received, self.statuses = defaultdict(dict), {}
        for topic in outputs:
            self.listen(topic)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._keep_status, 50)
        self._executor, self._stamps = SingleThreadedExecutor(), count(10**12, 10**8)
        self._executor.add_node(self.node)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._executor.shutdown()
        self.node.destroy_node()

    def listen(self, topic):
        qos = qos_profile_sensor_data if topic.endswith("compressed") else 10
        return self.node.create_subscription(
            OUTPUTS[topic], topic, lambda m: self.received[stamp_of(m)].update({topic: m}), qos
        )

    def _keep_status(self, message):
        for status in message.status:
            namespace, _, name = status.name.partition(": ")
            if namespace == self.namespace:
                self.statuses[name] = status

    def says(self, node, text):
        status = self.statuses.get(node)
        return status is not None and any(text in said for said in (status.message, *(v.value for v in status.values)))

    def spin(self, until, seconds=PATIENCE):
        end = time.monotonic() + seconds
        while not until() and time.monotonic() < end:
            self._executor.spin_once(timeout_sec=0.02)
        return until()

    def send(self, frame, spoil=lambda messages: None, stamp=None):
        stamp = stamp or next(self._stamps)
        messages = input_messages(replace(frame, stamp=stamp), Calibration())
        spoil(messages)
        for name, message in messages.items():
            self.publishers[name].publish(message)
        return stamp

    def feed(self, frame, until, spoil=lambda messages: None):
        """Send the frame under new stamps until `until` accepts the outputs of one, and return those."""
        stamps, end = [], time.monotonic() + PATIENCE

        def accepted():
            return [self.received[stamp] for stamp in stamps if until(self.received[stamp])]

        while not accepted():
            assert time.monotonic() < end, {name: status.message for name, status in self.statuses.items()}
            stamps.append(self.send(frame, spoil))
            self.spin(accepted, 0.3)
        return accepted()[0]

    def set(self, node, name, value):
        client = self.node.create_client(SetParameters, f"{node}/set_parameters")
        assert client.wait_for_service(PATIENCE)
        answer = client.call_async(SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()]))
        assert self.spin(answer.done)
        return answer.result().results[0]


@contextmanager
def pipeline_for(probe, frame, folder, sensors=SENSORS, single_process=False, **parameters):
    save_calibration(Calibration(frame.lidar_to_camera), folder / "rig.yaml")
    parameters = {"calibration": str(folder / "rig.yaml"), **parameters}
    with running_nodes(sensors, probe.namespace, probe.topics, parameters, None, single_process) as processes:
        assert probe.spin(
            lambda: processes.check() or not not_ready(probe.node, probe.namespace, nodes_for(sensors)), 300
        )
        yield processes


def record(path, frame, change=lambda messages: None, indices=range(3), topics=INPUTS):
    with new_bag(path) as bag:
        bag.write_static(static_transform(Calibration(frame.lidar_to_camera), START), START + indices[0] * PERIOD)
        for index in indices:
            messages = input_messages(replace(frame, stamp=START + index * PERIOD), Calibration())
            change(messages)
            for name, message in messages.items():
                bag.write(topics[name], message, START + index * PERIOD)
    return path


VIEWER = """
import sys, rclpy
from sensor_msgs.msg import Image
rclpy.init()
node = rclpy.create_node("viewer")
node.create_subscription(Image, sys.argv[1], lambda _: None, 1)
rclpy.spin(node)
"""


@contextmanager
def hung_viewer(probe, frame):
    """A reliable subscriber to the overlay, which then acknowledges nothing."""
    topic = f"/{probe.namespace}/road/overlay"
    with subprocess.Popen([sys.executable, "-c", VIEWER, topic]) as viewer:
        try:
            probe.feed(frame, lambda got: "road/mask" in got and probe.node.count_subscribers(topic))
            probe.spin(lambda: False, 0.5)
            viewer.send_signal(signal.SIGSTOP)
            yield
        finally:
            viewer.kill()
