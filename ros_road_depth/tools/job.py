"""One recording's share of a `run`, as plain values that can be sent to a worker. This module loads quickly."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ros_road_depth.settings import NO_MODEL, Settings
from ros_road_depth.support.resources import user_path


@dataclass(frozen=True)
class Job:
    """`inputs` are a bag's topics, and `topics` the outputs. `command` is the same for all jobs of one `run`."""

    source: str
    out: Path
    settings: Settings
    sensors: tuple[str, ...]
    calibration: Path | None
    inputs: Mapping[str, str]
    topics: tuple[str, ...]
    overwrite: bool
    command: str


@dataclass
class Tally:
    """`error` is why the recording could not be done, and `first_problem` that of its first bad frame."""

    frames: int = 0
    failures: int = 0
    first_problem: str = ""
    error: str = ""


def named_files(settings: Settings) -> dict[str, Path]:
    """The settings that name a file, and that file."""
    named = ((name, value) for name, value, _ in settings.entries() if name.endswith((".model", ".mask", "_weights")))
    return {name: user_path(value).absolute() for name, value in named if value not in ("", NO_MODEL)}
