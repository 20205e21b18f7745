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
from ros_road_depth.ros.topology import nodes_for
from ros_road_depth.settings import SENSORS
from ros_road_depth.tools.live.readiness import Readiness

PATIENCE = 60
LAUNCH = ["ros2", "launch", "ros_road_depth", "pipeline.launch.py"]
DRIVERS = tuple(INPUT_TYPES.keys() - {"depth"})
# A busy test machine must not pass for a lost sensor, or for a pipeline that has stopped.
UNHURRIED = {"sync.deadline": 2.0, "grid.lifetime": 60.0, "road.preview_rate": 60.0}


class Probe:
    """Its frames are a second apart, so that the nodes remember nothing from one to the next."""

    def __init__(self, outputs=tuple(OUTPUTS), qos=10, inputs=DRIVERS):
        self.namespace = f"test_{secrets.token_hex(4)}"
        self.topics = {name: f"/{self.namespace}/in{topic}" for name, topic in INPUTS.items()}
        self.node = Node("probe", namespace=self.namespace)
        self.publishers = {
            name: self.node.create_publisher(INPUT_TYPES[name], self.topics[name], qos) for name in inputs
        }
        self.received, self.statuses, self.outputs, self.names = defaultdict(dict), {}, set(), ()
        for topic in outputs:
            self.listen(topic)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._keep_status, 50)
        self._executor, self._stamps = SingleThreadedExecutor(), count(10**12, 10**9)
        self._executor.add_node(self.node)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._executor.shutdown()
        self.node.destroy_node()

    def listen(self, topic):
        """The first message under a stamp is kept, since a grid that expires is replaced under the same one."""
        self.outputs.add(topic)
        qos = qos_profile_sensor_data if topic.endswith("compressed") else 50
        return self.node.create_subscription(
            OUTPUTS[topic], topic, lambda m: self.received[stamp_of(m)].setdefault(topic, m), qos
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

    def connect(self, sensors=None, check=lambda: None):
        """Wait until the nodes are up, and have found each other and this probe."""
        self.names = self.names if sensors is None else nodes_for(sensors)
        readiness = Readiness(self.node, lambda: check() or self._executor.spin_once(0.02), self.namespace, self.names)
        assert readiness.wait(readiness.connected, 400), readiness.absent()
        readiness.close()

    def send(self, frame, spoil=lambda messages: None, stamp=None):
        stamp = stamp or next(self._stamps)
        messages = input_messages(replace(frame, stamp=stamp), Calibration())
        spoil(messages)
        # The left image goes last, since a sensor that was lost is not waited for.
        for name in sorted(messages, key="left_image".__eq__):
            self.publishers[name].publish(messages[name])
        return stamp

    def ask(self, frame, spoil=lambda messages: None, topics=None, stamp=None):
        """Send the frame once, and return its outputs, which must include `topics` or else all that are heard."""
        got = self.received[self.send(frame, spoil, stamp)]
        wanted = set(topics or self.outputs)
        assert self.spin(lambda: wanted <= set(got)), (wanted - set(got), self._complaints())
        return got

    def hears(self, node, text):
        assert self.spin(lambda: self.says(node, text)), self._complaints()

    def _complaints(self):
        return {name: status.message for name, status in self.statuses.items()}

    def set(self, node, name, value):
        client = self.node.create_client(SetParameters, f"{node}/set_parameters")
        assert client.wait_for_service(PATIENCE)
        answer = client.call_async(SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()]))
        assert self.spin(answer.done)
        return answer.result().results[0]


@contextmanager
def pipeline_for(probe, frame, folder, sensors=SENSORS, single_process=False, **parameters):
    save_calibration(Calibration(frame.lidar_to_camera), folder / "rig.yaml")
    parameters = {"calibration": str(folder / "rig.yaml"), **UNHURRIED, **parameters}
    with running_nodes(sensors, probe.namespace, probe.topics, parameters, None, single_process) as processes:
        probe.connect(sensors, processes.check)
        yield processes


def record(path, frame, change=lambda messages: None, indices=range(3), topics=INPUTS):
    """The one frame again and again."""
    with new_bag(path) as bag:
        bag.write_static([static_transform(Calibration(frame.lidar_to_camera), START)], START + indices[0] * PERIOD)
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
def hung_viewer(probe):
    """A reliable subscriber to the overlay, which then acknowledges nothing."""
    topic = f"/{probe.namespace}/road/overlay"
    with subprocess.Popen([sys.executable, "-c", VIEWER, topic]) as viewer:
        try:
            assert probe.spin(lambda: probe.node.count_subscribers(topic))
            probe.connect()
            viewer.send_signal(signal.SIGSTOP)
            yield
        finally:
            viewer.kill()


@contextmanager
def launched(parameters=UNHURRIED, **arguments):
    process = subprocess.Popen(
        [*LAUNCH, *(f"{name}:={value}" for name, value in (parameters | arguments).items())], stdin=subprocess.DEVNULL
    )
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
