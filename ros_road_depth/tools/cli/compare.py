"""Run every method on labelled frames, and write one HTML page with their figures and pictures."""

import argparse
from functools import partial
from pathlib import Path

from ros_road_depth.errors import InputError
from ros_road_depth.tools.cli import options


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="*", default=["simulated"], metavar="INPUT", help="frames with truth, as for eval"
    )
    parser.add_argument("--out", type=Path, default=Path("comparison.html"), metavar="FILE", help="default %(default)s")
    parser.add_argument("--plots", type=Path, metavar="DIR", help="also save each stage's plot there, as STAGE.svg")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing page and plots")
    options.add_rig(parser)
    options.add_settings(parser)


def execute(arguments: argparse.Namespace) -> int:
    from ros_road_depth.support.files import write_whole
    from ros_road_depth.tools.comparison.contests import CONTESTS
    from ros_road_depth.tools.comparison.page import plot_of, report
    from ros_road_depth.tools.comparison.standings import Standings
    from ros_road_depth.tools.evaluation.evaluate import labelled_frames
    from ros_road_depth.tools.evaluation.speed import unit_milliseconds

    plots = {contest.stage: arguments.plots / f"{contest.stage}.svg" for contest in CONTESTS if arguments.plots}
    for path in (arguments.out, *plots.values()):
        if path.exists() and not arguments.overwrite:
            raise InputError(f"{path} exists already: choose another name, or add --overwrite")
        path.parent.mkdir(parents=True, exist_ok=True)
    recordings = {name: options.recording_of(arguments, name) for name in arguments.inputs}
    sensors, sections = options.sensors_of(arguments) if arguments.sensors else None, []
    for name, recording in recordings.items():
        labelled = partial(labelled_frames, recording, Path(name), sensors)
        fitting = {one.stage: one for frame, truth in labelled() for one in CONTESTS if one.fits(frame, truth)}
        standings = [Standings(contest, labelled, options.settings_of(arguments)) for contest in fitting.values()]
        if not any(one.entrants for one in standings):
            raise InputError(
                f"{name} has no usable frame with truth for these sensors: it needs gt_image_2/, disp_noc_0/ or "
                "proj_depth/groundtruth/"
            )
        sections += [(name, one) for one in standings if one.entrants]
    unit = unit_milliseconds([next(labelled())[0]])
    write_whole(arguments.out, report(sections, unit).encode(errors="replace"))
    for _, one in sections if plots else ():
        write_whole(plots[one.contest.stage], plot_of(one, unit).encode())
    print(f"wrote {arguments.out}")
    return 0
