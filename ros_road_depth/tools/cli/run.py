"""Process every frame of a recording, offline."""

import argparse
import json
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ros_road_depth.errors import InputError
from ros_road_depth.tools.cli import options

if TYPE_CHECKING:
    from ros_road_depth.frame import Frame
    from ros_road_depth.pipeline import Pipeline, Result
    from ros_road_depth.recordings.recording import Recording


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_settings(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a folder for PNG files, or a new .mcap")
    parser.add_argument("--overwrite", action="store_true", help="replace the results that the folder holds")


def execute(arguments: argparse.Namespace) -> int:
    from ros_road_depth.pipeline import Pipeline
    from ros_road_depth.support.files import write_whole

    out, sensors, recording = arguments.out, options.sensors_of(arguments), options.recording_of(arguments)
    settings = options.settings_of(arguments)
    pipeline = Pipeline(settings, always_mono=True, sensors=sensors)
    if out.suffix == ".mcap":
        from ros_road_depth.recordings import bag_writer, result_bag

        with bag_writer.new_bag(out) as bag:
            timing, failures = _process(
                recording, pipeline, sensors, partial(result_bag.write_result, bag, pipeline, sensors), lambda _: False
            )
    else:
        from ros_road_depth.recordings import result_folder

        job = {
            "input": str(Path(arguments.input).resolve()),
            "sensors": sorted(sensors),
            "calibration": str(arguments.calibration),
        }
        job |= {name: value for name, value, _ in settings.entries() if name != "compute.threads"}
        done = result_folder.claim(out, job, arguments.overwrite)
        timing, failures = _process(
            recording, pipeline, sensors, partial(result_folder.write_result, out, settings.compute.threads), done
        )
        if timing or not (out / "timing.json").exists():
            write_whole(out / "timing.json", json.dumps(timing, indent=2).encode())
    print(f"wrote {out}: {len(recording) - failures} of {len(recording)} frames had no error")
    return int(failures > 0)


def _process(
    recording: "Recording",
    pipeline: "Pipeline",
    sensors: Collection[str],
    write: Callable[["Frame", "Result"], None],
    done: Callable[[str], bool],
) -> tuple[dict[str, float], int]:
    """Return each stage's median milliseconds, and how many frames had an error."""
    from tqdm import tqdm

    from ros_road_depth.health.exposure import FreezeWatch

    times, failures, names, freezes = defaultdict(list), 0, set(), FreezeWatch()
    for entry in tqdm(recording, unit="frame", disable=None):
        try:
            if entry.name in names:
                raise InputError("an earlier frame has the same stamp, and its results are kept")
            names.add(entry.name)
            if done(entry.name):
                continue
            frame = entry.load().only(sensors)
            frame = freezes.checked(frame) if recording.sequential else frame
            pipeline.warm_up(frame)
            result = pipeline(frame)
            write(frame, result)
            problems = result.problems
            for stage, milliseconds in result.milliseconds.items():
                times[stage].append(milliseconds)
        except InputError as error:
            problems = [str(error)]
        failures += bool(problems)
        for problem in problems:
            tqdm.write(f"road-depth: frame {entry.name}: {problem}", sys.stderr)
    return {stage: round(statistics.median(values), 3) for stage, values in times.items()}, failures
