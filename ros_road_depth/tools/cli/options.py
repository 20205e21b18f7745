"""Options that several commands share. This module loads quickly, for --help."""

import argparse
import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ros_road_depth.errors import InputError
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.settings import SENSORS, Settings, parse_sensors

if TYPE_CHECKING:
    from ros_road_depth.geometry.calibration import Calibration
    from ros_road_depth.recordings.recording import Recording

INPUT_KINDS = "a bag; a folder with images/ and rig.yaml; a KITTI drive, sequence or benchmark folder; or 'simulated'"


def positive(kind: type) -> Callable[[str], Any]:
    def positive_number(text: str) -> Any:
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not above zero")
        return kind(text)

    return positive_number


def add_input(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    options: dict[str, Any] = {"nargs": "?", "default": "simulated"} if optional else {}
    parser.add_argument("input", metavar="INPUT", help=INPUT_KINDS + " (the default)" * optional, **options)
    add_rig(parser)


def add_rig(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--calibration", type=Path, metavar="PATH", help="a KITTI calibration file or folder, a YAML, or a bag"
    )
    topics = parser.add_argument_group("input topics")
    for name, topic in INPUTS.items():
        topics.add_argument("--" + name.replace("_", "-"), default=topic, metavar="TOPIC", help=f"default {topic}")


def add_set(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--set", action="append", default=[], metavar="SECTION.NAME=VALUE", help="change a setting")
    parser.set_defaults(threads=None)


def add_settings(parser: argparse.ArgumentParser) -> None:
    add_set(parser)
    parser.add_argument(
        "--sensors", metavar="LIST", help="a comma list of camera, lidar, stereo (default: all there are)"
    )
    parser.add_argument("--threads", type=positive(int), metavar="N", help="short for --set compute.threads=N")


def add_single_process(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--single-process", action="store_true", help="run all nodes in one process")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def changes_of(arguments: argparse.Namespace) -> dict[str, Any]:
    changes = {"compute.threads": arguments.threads} if arguments.threads else {}
    for assignment in arguments.set:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes SECTION.NAME=VALUE, not {assignment!r}")
        changes[name.strip()] = value.strip()
    return {name: value for name, value, _ in Settings().changed(changes).entries() if name in changes}


def settings_of(arguments: argparse.Namespace) -> Settings:
    import cv2

    settings = Settings().changed(changes_of(arguments))
    cv2.setNumThreads(settings.compute.threads)
    return settings


def sensors_of(arguments: argparse.Namespace) -> tuple[str, ...]:
    return SENSORS if arguments.sensors is None else parse_sensors(arguments.sensors)


def topics_of(arguments: argparse.Namespace) -> dict[str, str]:
    return {name: "/" + getattr(arguments, name).lstrip("/") for name in INPUTS}


def calibration_of(arguments: argparse.Namespace) -> "Calibration | None":
    from ros_road_depth.recordings.sources import open_calibration

    return open_calibration(arguments.calibration, topics_of(arguments)) if arguments.calibration else None


def recording_of(arguments: argparse.Namespace, name: str | None = None) -> "Recording":
    from ros_road_depth.recordings.sources import open_recording

    settings = settings_of(arguments)
    return open_recording(name or arguments.input, calibration_of(arguments), topics_of(arguments), settings)


def print_figures(rows: Mapping[str, Mapping[str, float]], as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    for name, figures in rows.items():
        values = (
            f"{key} {value if isinstance(value, int) else format(value, '.3f' if value < 10 else '.2f')}"
            for key, value in figures.items()
        )
        print(f"{name:<{max(map(len, rows))}}  " + "  ".join(values))
