"""Publish a recording on the input topics."""

import argparse
import os

from ros_road_depth.tools.cli import options

# How long it listens for running nodes, whose subscriptions it then waits for.
DISCOVERY_SECONDS = 4.0


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_set(parser)
    parser.add_argument("--loop", action="store_true", help="start again at the end")
    parser.add_argument(
        "--rate", type=options.positive(float), default=1.0, metavar="R", help="times the recorded pace"
    )
    parser.add_argument("--clock", action="store_true", help="publish /clock, for nodes on simulated time")


def execute(arguments: argparse.Namespace) -> int:
    import rclpy
    from rclpy.node import Node

    from ros_road_depth.ros.environment import process_variables
    from ros_road_depth.ros.spin import ros_session
    from ros_road_depth.tools.live.player import Player
    from ros_road_depth.tools.live.readiness import MATCH_SECONDS, Readiness

    os.environ.update(process_variables(os.environ))
    recording, calibration = options.recording_of(arguments), options.calibration_of(arguments)
    with ros_session([]):
        node = Node("road_depth_player")
        player = Player(node, recording, options.topics_of(arguments), calibration, arguments.clock)
        readiness = Readiness(node, lambda: rclpy.spin_once(node, timeout_sec=0.05))
        if readiness.wait(readiness.working, DISCOVERY_SECONDS):
            readiness.wait(readiness.connected, MATCH_SECONDS)
        readiness.close()
        player.play(arguments.rate, None if arguments.loop else 1)
    return int(player.failures > 0)
