"""Process every frame of one recording or of many, offline."""

import argparse
import secrets
import sys
from collections.abc import Sequence
from pathlib import Path

from ros_road_depth.errors import InputError
from ros_road_depth.tools.cli import options
from ros_road_depth.tools.job import Job, named_files


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", nargs="+", metavar="INPUT", help=f"{options.INPUT_KINDS}; or a folder of recordings")
    options.add_rig(parser)
    options.add_settings(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a folder, a new .mcap, or a .mp4")
    parser.add_argument("--topics", metavar="LIST", help="what to compute and write, such as road/mask,fused or all")
    parser.add_argument("--overwrite", action="store_true", help="replace the results of an earlier run")
    cluster = parser.add_mutually_exclusive_group()
    cluster.add_argument("--workers", type=options.positive(int), metavar="N", help="do N recordings at a time")
    cluster.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster that shares this file system")


def execute(arguments: argparse.Namespace) -> int:
    from ros_road_depth.recordings.collection import folders_for, recordings_in
    from ros_road_depth.tools.fleet.dispatch import run_many

    out, given = arguments.out, [Path(name) for name in arguments.input]
    kind = out.suffix.lower() if out.suffix.lower() in (".mcap", ".mp4") else ""
    settings = options.settings_of(arguments)
    job = Job(
        source=arguments.input[0],
        out=out,
        settings=settings.changed(named_files(settings)),
        sensors=options.sensors_of(arguments),
        calibration=arguments.calibration and arguments.calibration.absolute(),
        inputs=options.topics_of(arguments),
        topics=_topics(arguments.topics, kind),
        overwrite=arguments.overwrite,
        command=secrets.token_hex(8),
    )
    found = [recording for path in given for recording in recordings_in(path, out)]
    single = len(given) == 1 and found == given
    if single and not arguments.scheduler:
        return _run_one(job, kind)
    if kind:
        raise InputError(f"{out} takes one recording, on this machine: give --out a folder, or name one recording")
    options.calibration_of(arguments)  # a bad one is named once, not for every recording
    summary = run_many(
        job, {given[0]: out} if single else folders_for(found, out), arguments.workers, arguments.scheduler
    )
    print(f"wrote {out}: {summary}")
    return int(summary.faulty > 0)


def _topics(text: str | None, kind: str) -> tuple[str, ...]:
    from ros_road_depth.recordings.result_files import DEFAULT, OFFERED
    from ros_road_depth.recordings.result_writer import chosen_topics

    if kind == ".mp4":
        if text is not None:
            raise InputError("a video always shows the same outputs: --topics is for a folder or a bag")
        return ("road/grid",)
    if kind == ".mcap":
        from ros_road_depth.messages.outputs import OUTPUTS

        return chosen_topics("all" if text is None else text, list(OUTPUTS))
    return DEFAULT if text is None else chosen_topics(text, OFFERED)


def _run_one(job: Job, kind: str) -> int:
    from tqdm import tqdm

    from ros_road_depth.tools.offline import run_job

    with tqdm(unit="frame", disable=None) as bar:

        def progress(frames: int, total: int, problems: Sequence[str]) -> None:
            bar.total = max(frames, total)
            bar.update()
            for problem in problems:
                tqdm.write(f"road-depth: {problem}", sys.stderr)

        tally = run_job(job, progress, kind)
    print(f"wrote {job.out}: {tally.frames - tally.failures} of {tally.frames} frames had no error")
    return int(tally.failures > 0)
