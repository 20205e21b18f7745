"""Check this install, and a recording or the live rig, and print the launch command that fits."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from ros_road_depth.errors import InputError
from ros_road_depth.ros.environment import process_variables
from ros_road_depth.settings import SENSORS
from ros_road_depth.support.text import plain
from ros_road_depth.tools.cli import options
from ros_road_depth.tools.doctor.command import Checked
from ros_road_depth.tools.doctor.install import Finding, check_install, has_ros_install


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", nargs="?", metavar="INPUT", help="a bag or a KITTI folder")
    parser.add_argument("--live", action="store_true", help="listen to the running rig for a few seconds")
    parser.add_argument("--out", type=Path, default=Path("doctor.png"), metavar="FILE", help="the LiDAR over the image")
    options.add_rig(parser)
    options.add_settings(parser)


def execute(arguments: argparse.Namespace) -> int:
    errors = 0
    for finding in _findings(arguments):
        print(f"{finding.level:<8}{plain(finding.text)}", flush=True)
        errors += finding.level == "error"
    return int(errors > 0)


def _findings(arguments: argparse.Namespace) -> Iterator[Finding]:
    yield from check_install(options.settings_of(arguments))
    with TemporaryDirectory() as scratch:
        try:
            if arguments.live:
                from ros_road_depth.tools.doctor.live import record_rig

                os.environ.update(process_variables(os.environ))
                yield from record_rig(options.topics_of(arguments), Path(scratch) / "rig.mcap")
                yield from _check_recording(arguments, f"{scratch}/rig.mcap")
            elif arguments.input:
                yield from _check_recording(arguments, arguments.input)
        except InputError as error:
            yield Finding("error", str(error))


def _check_recording(arguments: argparse.Namespace, name: str) -> Iterator[Finding]:
    from ros_road_depth.recordings.bag import Bag
    from ros_road_depth.tools.doctor.recording import check_frames, sensors_in
    from ros_road_depth.tools.doctor.stamps import check_stamps

    recording, settings = options.recording_of(arguments, name), options.settings_of(arguments)
    present, chosen = sensors_in(recording), options.sensors_of(arguments)
    sensors = tuple(sensor for sensor in SENSORS if sensor in present and sensor in ("camera", *chosen))
    if isinstance(recording, Bag):
        yield from check_stamps(recording.file, settings)
    yield from check_frames(recording, settings, sensors, arguments.out)
    topics = recording.file.topics if isinstance(recording, Bag) else {}
    calibration = arguments.calibration and str(arguments.calibration)
    checked = Checked(sensors, topics, options.changes_of(arguments), calibration, None if arguments.live else name)
    yield Finding("ok", checked.command(has_ros_install()))
