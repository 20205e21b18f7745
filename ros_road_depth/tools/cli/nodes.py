"""Start the nodes without ros2 launch."""

import argparse
import time
from contextlib import suppress
from pathlib import Path

from ros_road_depth.errors import InputError
from ros_road_depth.messages.topics import NAMESPACE
from ros_road_depth.tools.cli import options


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_rig(parser)
    options.add_settings(parser)
    options.add_single_process(parser)
    parser.add_argument("--namespace", default=NAMESPACE, help=f"of the nodes and their outputs (default {NAMESPACE})")
    parser.add_argument("--params-file", type=Path, metavar="FILE", help="ROS parameters, as in config/params.yaml")
    parser.add_argument("--use-sim-time", action="store_true", help="follow /clock")


def execute(arguments: argparse.Namespace) -> int:
    from ros_road_depth.ros.processes import running_nodes

    parameters = options.changes_of(arguments) | {"use_sim_time": arguments.use_sim_time}
    if options.calibration_of(arguments):
        parameters["calibration"] = str(arguments.calibration.resolve())
    if arguments.params_file and not arguments.params_file.is_file():
        raise InputError(f"the parameter file {arguments.params_file} does not exist")
    sensors, topics = options.sensors_of(arguments), options.topics_of(arguments)
    with (
        suppress(KeyboardInterrupt),
        running_nodes(
            sensors, arguments.namespace, topics, parameters, arguments.params_file, arguments.single_process
        ) as processes,
    ):
        while True:
            processes.restart_crashed()
            time.sleep(0.2)
    return 0
