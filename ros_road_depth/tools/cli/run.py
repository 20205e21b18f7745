"""Process every frame of a recording, offline."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from ros_road_depth.settings import Settings
from ros_road_depth.support.resources import user_path
from ros_road_depth.tools.cli import options


def add_options(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser)
    options.add_settings(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a folder for PNG files, or a new .mcap")
    parser.add_argument("--overwrite", action="store_true", help="replace the results of an earlier run")


def execute(arguments: argparse.Namespace) -> int:
    from ros_road_depth.pipeline import Pipeline
    from ros_road_depth.tools.offline import process

    out, sensors, recording = arguments.out, options.sensors_of(arguments), options.recording_of(arguments)
    settings = options.settings_of(arguments)
    pipeline = Pipeline(settings, always_mono=True, sensors=sensors)
    if out.suffix == ".mcap":
        from ros_road_depth.recordings.bag_writer import new_bag
        from ros_road_depth.recordings.result_bag import ResultBag

        with new_bag(out) as bag:
            results = ResultBag(bag, pipeline)
            tally = process(recording, pipeline, sensors, lambda _, result: results.write(result))
    else:
        from ros_road_depth.recordings.result_folder import ResultFolder
        from ros_road_depth.recordings.sources import files_of

        files = files_of(Path(arguments.input)) | dict.fromkeys(_other_files(arguments, settings))
        folder = ResultFolder(out, _job(arguments, settings), files, arguments.overwrite)
        tally = process(
            recording, pipeline, sensors, partial(folder.write, threads=settings.compute.threads), folder.done
        )
        folder.write_timing(tally.timing)
    print(f"wrote {out}: {tally.frames - tally.failures} of {tally.frames} frames had no error")
    return int(tally.failures > 0)


def _job(arguments: argparse.Namespace, settings: Settings) -> dict[str, Any]:
    return {
        "input": str(Path(arguments.input).resolve()),
        "sensors": sorted(options.sensors_of(arguments)),
        **{f"{name} topic": topic for name, topic in options.topics_of(arguments).items()},
        **{name: value for name, value, _ in settings.entries() if name != "compute.threads"},
    }


def _other_files(arguments: argparse.Namespace, settings: Settings) -> list[Path]:
    """The calibration, and the files that settings name."""
    from ros_road_depth.recordings.sources import files_of

    named = [
        user_path(value)
        for name, value, _ in settings.entries()
        if name.endswith((".model", ".mask", "_weights")) and value
    ]
    return [file for path in filter(None, [arguments.calibration, *named]) for file in files_of(path)]
