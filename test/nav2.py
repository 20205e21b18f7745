"""Nav2's own costmaps, planner and collision monitor on the shipped example, as a navigator for the street."""

import os
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import rclpy
from geometry_msgs.msg import Twist, Vector3
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav2_msgs.action import ComputePathToPose
from rclpy.action import ActionClient
from rosgraph_msgs.msg import Clock
from tf2_ros import TransformBroadcaster

from ros_road_depth.geometry.transforms import rigid
from ros_road_depth.messages.headers import header_at
from ros_road_depth.messages.outputs import OUTPUTS, road_messages
from ros_road_depth.messages.poses import transform_message
from ros_road_depth.support.resources import shipped

SERVERS = {
    "local_costmap/local_costmap": "nav2_costmap_2d nav2_costmap_2d --ros-args -r __ns:=/local_costmap "
    "-r __node:=local_costmap",
    "planner_server": "nav2_planner planner_server --ros-args",
    "collision_monitor": "nav2_collision_monitor collision_monitor --ros-args -p stop_pub_timeout:=1000.0",
}
FILES = ["nav2_costmap.yaml", *["nav2_humble.yaml"] * (os.environ.get("ROS_DISTRO") == "humble")]
PATIENCE = 60
# Real seconds in which the global costmap takes in a grid.
UPDATE = 0.45


@contextmanager
def _server(command):
    files = [part for name in FILES for part in ("--params-file", str(shipped(f"config/{name}")))]
    options = [*files, "-p", "use_sim_time:=true", "--log-level", "warn"]
    with subprocess.Popen(["ros2", "run", *command.split(), *options], start_new_session=True) as process:
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGINT)


@contextmanager
def nav2():
    with ExitStack() as stack:
        for command in SERVERS.values():
            stack.enter_context(_server(command))
        node = rclpy.create_node("vehicle")
        stack.callback(node.destroy_node)
        yield Nav2(node)


class Nav2:
    def __init__(self, node):
        self._node, self._tf, self._active, self._answers = node, TransformBroadcaster(node), False, []
        self._outputs = {
            t: node.create_publisher(OUTPUTS[t], f"/road_depth/{t}", 3) for t in ("road/grid", "road/obstacles")
        }
        self._clock, self._commands = (
            node.create_publisher(Clock, "/clock", 3),
            node.create_publisher(Twist, "cmd_vel_smoothed", 3),
        )
        node.create_subscription(Twist, "cmd_vel", self._answers.append, 3)
        self._planner = ActionClient(node, ComputePathToPose, "compute_path_to_pose")

    def see(self, result, place):
        frame, (cos, sin) = result.frame, (np.cos(place[2]), np.sin(place[2]))
        base = rigid([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]], (*place[:2], 0))
        self._stamp, self._messages = frame.stamp, road_messages(frame, result, "odom")
        self._links = [
            transform_message(base, "base_link", "odom", frame.stamp),
            transform_message(np.linalg.inv(base) @ frame.pose, frame.axes.camera, "base_link", frame.stamp),
        ]
        if not self._active:
            self._activate()
        self._publish()
        time.sleep(UPDATE)

    def wait(self, seconds):
        """Time passes, and no frame comes."""
        self._stamp, self._messages = self._stamp + round(seconds * 1e9), {}
        for link in self._links:
            link.header.stamp = header_at(self._stamp, "").stamp
        self._publish()
        time.sleep(UPDATE)

    def plan(self, _, goal):
        request = ComputePathToPose.Goal(planner_id="GridBased")
        request.goal.header = header_at(self._stamp, "odom")
        request.goal.pose.position.x, request.goal.pose.position.y = goal
        path = self._done(self._done(self._planner.send_goal_async(request)).get_result_async()).result.path
        return np.array([(p.pose.position.x, p.pose.position.y) for p in path.poses]) if path.poses else None

    def limit(self, speed, turn):
        self._answers.clear()
        self._commands.publish(Twist(linear=Vector3(x=float(speed)), angular=Vector3(z=float(turn))))
        self._until(lambda: self._answers)
        return self._answers[0].linear.x, self._answers[0].angular.z

    def _activate(self):
        for name in SERVERS:
            client = self._node.create_client(ChangeState, f"/{name}/change_state")
            assert client.wait_for_service(PATIENCE), name
            for step in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
                answer = client.call_async(ChangeState.Request(transition=Transition(id=step)))
                self._until(lambda answer=answer: self._publish() or answer.done())
                assert answer.result().success, name
        grid, cloud = self._outputs.values()
        self._until(lambda: grid.get_subscription_count() == cloud.get_subscription_count() == 2)
        self._until(lambda: self._planner.server_is_ready() and self._node.count_publishers("cmd_vel"))
        for _ in range(5):
            self._publish()
            time.sleep(UPDATE)
        self._active = True

    def _publish(self):
        self._clock.publish(Clock(clock=header_at(self._stamp, "").stamp))
        self._tf.sendTransform(self._links)
        for topic in self._outputs.keys() & self._messages.keys():
            self._outputs[topic].publish(self._messages[topic]())

    def _until(self, condition):
        end = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < end
            rclpy.spin_once(self._node, timeout_sec=0.1)

    def _done(self, future):
        self._until(future.done)
        return future.result()
