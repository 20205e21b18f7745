"""Refine the LiDAR-to-camera transform from a few seconds of driving, with no target board."""

import argparse
import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from ros_road_depth.errors import InputError
from ros_road_depth.ros.environment import process_variables
from ros_road_depth.support.text import plain
from ros_road_depth.tools.cli import options

if TYPE_CHECKING:
    from ros_road_depth.geometry.calibration import Calibration
    from ros_road_depth.tools.calibrate.footage import Footage


def add_options(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("input", nargs="?", metavar="INPUT", help="a bag or a folder with images and sweeps")
    source.add_argument("--live", action="store_true", help="listen to the running rig for a few seconds")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new YAML; a PNG goes beside it")
    parser.add_argument("--overwrite", action="store_true", help="replace those two files")
    parser.add_argument("--frames", type=options.positive(int), default=30, metavar="N", help="default 30")
    options.add_rig(parser)
    options.add_settings(parser)


def execute(arguments: argparse.Namespace) -> int:
    from ros_road_depth.geometry.calibration import save_calibration
    from ros_road_depth.support.files import write_png
    from ros_road_depth.tools.calibrate.fit import fit
    from ros_road_depth.tools.calibrate.report import axis_lines, before_and_after, stereo_line
    from ros_road_depth.tools.calibrate.scene import shots_of

    settings, picture = options.settings_of(arguments), _checked_picture_path(arguments)
    footage = _footage(arguments)
    for problem in list(footage.problems)[:5]:
        print(f"left out: {plain(problem)}")
    if footage.rises:
        print(stereo_line(footage.misalignment()), flush=True)
    first = footage.frames[0]
    result = fit(shots_of(footage.frames, settings), first.lidar_to_frame, settings)
    print(*axis_lines(result, settings), f"from {len(footage.frames)} frames, by {', '.join(result.cues)}", sep="\n")
    if not result.improves:
        print("nothing is written: this recording cannot improve on the calibration")
        return 1
    given = _given(arguments)
    if given.named("lidar_frame") not in (None, first.axes.lidar):
        given = replace(given, odometry_to_lidar=None)
    refined = replace(given, lidar_to_camera=result.pose, lidar_frame=first.axes.lidar, camera_frame=first.axes.camera)
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    write_png(picture, before_and_after(footage.frames, result, settings))
    save_calibration(refined, arguments.out)
    print(plain(f"wrote {arguments.out}, for calibration:=, and {picture}"))
    return 0


def _given(arguments: argparse.Namespace) -> "Calibration":
    """With the cameras of a plain folder, so that the result can replace its own file."""
    from ros_road_depth.geometry.calibration import Calibration, load_calibration
    from ros_road_depth.recordings.plain_folder import RIG

    own_file = Path(arguments.input or "", RIG)
    own = load_calibration(own_file) if arguments.input and own_file.is_file() else Calibration()
    given = options.calibration_of(arguments) or own
    return replace(given, cameras=given.cameras or own.cameras)


def _checked_picture_path(arguments: argparse.Namespace) -> Path:
    if arguments.out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--out takes a name that ends in .yaml, not {arguments.out}")
    picture: Path = arguments.out.with_suffix(".png")
    for path in (arguments.out, picture):
        if path.exists() and not arguments.overwrite:
            raise InputError(f"{path} exists already: give --overwrite, or choose another name")
    return picture


def _footage(arguments: argparse.Namespace) -> "Footage":
    from ros_road_depth.tools.calibrate.footage import gather

    with TemporaryDirectory() as scratch:
        name = arguments.input or f"{scratch}/rig.mcap"
        if arguments.live:
            from ros_road_depth.tools.doctor.live import record_rig

            os.environ.update(process_variables(os.environ))
            for finding in record_rig(options.topics_of(arguments), Path(name), 2 + arguments.frames / 10):
                print(plain(finding.text), flush=True)
        recording = options.recording_of(arguments, name)
        return gather(recording, arguments.frames, options.sensors_of(arguments), options.settings_of(arguments))
