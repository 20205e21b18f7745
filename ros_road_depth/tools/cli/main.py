"""Parses the command line, and turns errors into messages."""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Callable

from ros_road_depth import __version__
from ros_road_depth.errors import InputError
from ros_road_depth.ros.environment import LIBRARY_VARIABLES
from ros_road_depth.support.text import plain
from ros_road_depth.tools.cli import (
    bench,
    calibrate,
    compare,
    convert,
    demo,
    doctor,
    evaluate,
    export,
    importing,
    nodes,
    play,
    run,
    train,
)

COMMANDS = {
    "demo": demo,
    "nodes": nodes,
    "play": play,
    "convert": convert,
    "run": run,
    "eval": evaluate,
    "bench": bench,
    "compare": compare,
    "doctor": doctor,
    "calibrate": calibrate,
    "train": train,
    "export": export,
    "import": importing,
}
_EXTRAS = {
    "standalone": ("rclpy", "cv2", "sensor_msgs", "builtin_interfaces", "geometry_msgs", "nav_msgs", "std_msgs"),
    "train": ("torch", "timm"),
    "import": ("onnx",),
    "cluster": ("dask", "distributed"),
}


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="road-depth", description="Dense depth and road masks from LiDAR and stereo.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(execute=module.execute)
        module.add_options(command)
    arguments = parser.parse_args(argv)
    return guarded(arguments.execute, arguments)


def guarded(execute: Callable[[argparse.Namespace], int], arguments: argparse.Namespace) -> int:
    os.environ.update({**LIBRARY_VARIABLES, **os.environ})
    logging.basicConfig(format="road-depth: %(message)s")
    logging.getLogger("ros_road_depth").setLevel(logging.INFO)
    # Both unwind like Ctrl-C, so that no node outlives the command.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        return int(execute(arguments))
    except KeyboardInterrupt:
        return 130
    except (InputError, OSError) as error:
        message = "\n  ".join(map(plain, str(error).split("\n")))
    except ModuleNotFoundError as error:
        extra = next((extra for extra, modules in _EXTRAS.items() if error.name in modules), None)
        if extra is None:
            raise
        message = f"{error.name} is missing: install the '{extra}' extra" + ", or source ROS 2" * (
            extra == "standalone"
        )
    print(f"road-depth: error: {message}", file=sys.stderr)
    return 2
