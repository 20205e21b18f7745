"""Run the nodes on a recording over private topics, and save a picture and a video."""

import argparse
import math
from pathlib import Path

from ros_road_depth.tools.cli import options

MIN_FRAMES = 40


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser, optional=True)
    options.add_settings(parser)
    parser.add_argument("--out", type=Path, default=Path("demo"), metavar="DIR", help="for demo.png and demo.mp4")


def execute(arguments: argparse.Namespace) -> int:
    from ros_road_depth.tools.live.screen import Screen
    from ros_road_depth.tools.live.trial import run_trial

    recording = options.recording_of(arguments)
    print("starting the nodes; the first start compiles for up to a minute", flush=True)
    with Screen(arguments.out) as screen:
        passes = math.ceil(MIN_FRAMES / len(recording))
        figures = run_trial(
            recording, options.sensors_of(arguments), options.changes_of(arguments), passes, screen.listeners
        )
    options.print_figures({arguments.input: figures})
    print(f"saved {screen.picture} and {screen.video}")
    return 0
