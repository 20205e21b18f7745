"""What the launch file runs for `bag:=`: starts the replay once nothing of it would be lost."""

import argparse
import logging
import subprocess
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import rclpy
from rclpy.node import Node

from ros_road_depth.errors import InputError
from ros_road_depth.recordings.sources import is_bag
from ros_road_depth.ros.spin import ros_session
from ros_road_depth.tools.cli import options
from ros_road_depth.tools.cli.main import guarded
from ros_road_depth.tools.live.player import Player
from ros_road_depth.tools.live.readiness import MATCH_SECONDS, START_SECONDS, Readiness

# How long RViz may take to open, and how long somebody else may take to subscribe.
VIEWER_SECONDS, SUBSCRIBER_SECONDS = 90.0, 10.0
_log = logging.getLogger(__name__)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    options.add_input(parser)
    options.add_set(parser)
    parser.add_argument("--namespace", default="")
    parser.add_argument("--nodes", nargs="+", required=True)
    parser.add_argument("--viewed", nargs="*", default=[], metavar="TOPIC", help="what RViz is to subscribe to")
    parser.add_argument("--clock", action="store_true")
    return guarded(_replay, parser.parse_args(rclpy.utilities.remove_ros_args()[1:]))


def _replay(arguments: argparse.Namespace) -> int:
    # The launch interrupts it when that ends, which is no failure.
    with suppress(KeyboardInterrupt), ros_session([]):
        node, path = Node("road_depth_replay"), Path(arguments.input)
        ros1 = any(file.suffix == ".bag" for file in (path, *path.glob("*")))
        if find_spec("rosbag2_py") and is_bag(path) and not ros1:
            return _with_rosbag2(node, arguments)
        topics, calibration = options.topics_of(arguments), options.calibration_of(arguments)
        player = Player(node, options.recording_of(arguments), topics, calibration, arguments.clock)
        _wait_for_everyone(node, arguments, lambda: None)
        player.play(1, 1)
    return 0


def _with_rosbag2(node: Node, arguments: argparse.Namespace) -> int:
    from rosbag2_interfaces.srv import Resume

    command = ["ros2", "bag", "play", arguments.input, "--start-paused", "--disable-keyboard-controls"]
    command += ["--wait-for-all-acked", "5000"]
    resume = node.create_client(Resume, "/rosbag2_player/resume")
    with subprocess.Popen([*command, *["--clock"] * arguments.clock], stdin=subprocess.DEVNULL) as player:

        def check() -> None:
            if player.poll() is not None:
                raise InputError(f"ros2 bag play ended with status {player.returncode}: its log above says why")

        try:
            while not resume.wait_for_service(0.2):
                check()
            _wait_for_everyone(node, arguments, check)
            resume.call_async(Resume.Request())
            if player.wait():
                check()
        finally:
            player.terminate()
    return 0


def _wait_for_everyone(node: Node, arguments: argparse.Namespace, check: Callable[[], None]) -> None:
    def spin() -> None:
        check()
        rclpy.spin_once(node, timeout_sec=0.05)

    def viewed(topic: str) -> bool:
        return any(one.node_name.startswith("rviz") for one in node.get_subscriptions_info_by_topic(topic))

    readiness = Readiness(node, spin, arguments.namespace, arguments.nodes)
    if not readiness.wait(lambda: not readiness.absent(), START_SECONDS):
        raise InputError(f"these nodes did not start: {', '.join(sorted(readiness.absent()))}")
    for condition, seconds, without in (
        (lambda: all(map(viewed, arguments.viewed)), VIEWER_SECONDS, "RViz"),
        (readiness.working, SUBSCRIBER_SECONDS, "a subscriber, so nothing is computed"),
        (readiness.connected, MATCH_SECONDS, "a subscriber that could not be matched"),
    ):
        if not readiness.wait(condition, seconds):
            _log.warning("the replay starts without %s", without)
    readiness.close()
    _log.info("the replay starts")
