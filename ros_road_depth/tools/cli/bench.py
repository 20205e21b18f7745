"""Time each stage and method beside OpenCV's SGBM, or the live nodes."""

import argparse
import math
from itertools import islice

from ros_road_depth.errors import InputError
from ros_road_depth.tools.cli import options

SAMPLED_FRAMES = 12
LIVE_FRAMES = 200


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser, optional=True)
    options.add_settings(parser)
    options.add_json(parser)
    options.add_single_process(parser)
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--live", action="store_true", help="measure the nodes over topics, from a mask subscriber")
    kinds.add_argument(
        "--breadth", action="store_true", help="time every interface on three simulated rigs, for minutes"
    )
    parser.add_argument(
        "--all-outputs", action="store_true", help="with --live, subscribe to every output, as RViz can"
    )


def execute(arguments: argparse.Namespace) -> int:
    from ros_road_depth.tools.evaluation.speed import benchmark, unit_milliseconds

    if (arguments.single_process or arguments.all_outputs) and not arguments.live:
        raise InputError("--single-process and --all-outputs need --live")
    if arguments.breadth:
        from ros_road_depth.tools.evaluation.breadth import breadth

        if arguments.input != "simulated" or arguments.sensors:
            raise InputError("--breadth makes its own rigs, so it takes neither INPUT nor --sensors")
        options.print_figures(dict(breadth(options.changes_of(arguments))), arguments.json)
        return 0
    recording, sensors = options.recording_of(arguments), options.sensors_of(arguments)
    frames = [entry.load().only(sensors) for entry in islice(recording, SAMPLED_FRAMES)]
    if arguments.live:
        from ros_road_depth.messages.outputs import OUTPUTS
        from ros_road_depth.tools.live.trial import run_trial

        passes, listened = math.ceil(LIVE_FRAMES / len(recording)), OUTPUTS if arguments.all_outputs else ()
        live = run_trial(
            recording,
            sensors,
            options.changes_of(arguments),
            passes,
            dict.fromkeys(listened),
            1,
            arguments.single_process,
        )
        rows = {"U": {"ms": unit_milliseconds(frames)}, "live": live}
    else:
        rows = benchmark(frames, options.settings_of(arguments))
    options.print_figures(rows, arguments.json)
    return 0
