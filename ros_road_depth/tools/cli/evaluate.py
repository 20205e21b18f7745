"""Measure accuracy against the truth that a recording holds."""

import argparse
from pathlib import Path

from ros_road_depth.tools.cli import options


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser, optional=True)
    options.add_settings(parser)
    options.add_json(parser)
    parser.add_argument(
        "--every-ring",
        type=options.positive(int),
        default=1,
        metavar="N",
        help="use one LiDAR ring in N, and score on the others too",
    )


def execute(arguments: argparse.Namespace) -> int:
    from ros_road_depth.tools.evaluation.evaluate import evaluate
    from ros_road_depth.tools.evaluation.labelled_scans import label_files, score_scans

    if label_files(folder := Path(arguments.input)):
        options.print_figures(score_scans(folder, options.settings_of(arguments)), arguments.json)
        return 0
    sensors = options.sensors_of(arguments) if arguments.sensors else None
    figures = evaluate(
        options.recording_of(arguments),
        folder,
        options.settings_of(arguments),
        sensors,
        arguments.every_ring,
    )
    options.print_figures(figures, arguments.json)
    return 0
