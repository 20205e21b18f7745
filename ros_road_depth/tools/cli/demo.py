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
    from ros_road_depth.recordings.sources import sensors_for
    from ros_road_depth.tools.live.screen import PICTURE, VIDEO, new_screen
    from ros_road_depth.tools.live.trial import run_trial

    recording = options.recording_of(arguments)
    sensors = sensors_for(recording, options.sensors_of(arguments))
    print("starting the nodes; the first start compiles for up to a minute", flush=True)
    with new_screen(arguments.out) as screen:
        passes = math.ceil(MIN_FRAMES / len(recording))
        # The picture is drawn around the vehicle.
        changes = {name: value for name, value in options.changes_of(arguments).items() if name != "grid.frame"}
        figures = run_trial(recording, sensors, changes, passes, screen.listeners)
    options.print_figures({arguments.input: figures})
    print(f"saved {arguments.out / PICTURE} and {arguments.out / VIDEO}")
    return 0
