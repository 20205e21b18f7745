"""Time each stage and method beside OpenCV's SGBM, or the live nodes."""

import argparse
import math
from itertools import islice

from ros_road_depth.cli import options

SAMPLED_FRAMES = 12
LIVE_FRAMES = 200


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser, optional=True)
    options.add_settings(parser)
    options.add_json(parser)
    parser.add_argument("--live", action="store_true", help="measure the nodes over topics, from a mask subscriber")


def execute(arguments: argparse.Namespace) -> int:
    from ros_road_depth.evaluation.speed import benchmark, unit_milliseconds

    recording, sensors = options.recording_of(arguments), options.sensors_of(arguments)
    frames = [entry.load().only(sensors) for entry in islice(recording, SAMPLED_FRAMES)]
    if arguments.live:
        from ros_road_depth.ros.live_trial import run_trial

        live = run_trial(recording, sensors, options.changes_of(arguments), math.ceil(LIVE_FRAMES / len(recording)), {})
        rows = {"U": {"ms": unit_milliseconds(frames)}, "live": live}
    else:
        rows = benchmark(frames, options.settings_of(arguments))
    options.print_figures(rows, arguments.json)
    return 0
