"""Giving each recording its job, and the jobs to this process or to a cluster."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from ros_road_depth.recordings.collection import name_of
from ros_road_depth.recordings.sources import SIMULATED
from ros_road_depth.tools.fleet.summary import Summary
from ros_road_depth.tools.fleet.task import attempt
from ros_road_depth.tools.job import Job


def run_many(job: Job, folders: Mapping[Path, Path], workers: int | None, scheduler: str | None) -> Summary:
    """`job` holds what all share, and `folders` each recording's result folder."""
    jobs = (replace(job, source=_source(path), out=folder.absolute()) for path, folder in folders.items())
    job.out.mkdir(parents=True, exist_ok=True)
    summary = Summary(len(folders))
    with summary.bar:
        for path, folder in folders.items():
            if folder not in (job.out, job.out / name_of(path)):
                summary.say(f"{path} shares its name with another input, so its results go to {folder}")
        if workers or scheduler:
            from ros_road_depth.tools.fleet.cluster import local_client, remote_client, spread

            with remote_client(scheduler) if scheduler else local_client(min(workers or 1, len(folders))) as client:
                spread(client, jobs, job.command, summary)
        else:
            for one in jobs:
                summary.start(one)
                summary.finish(one, attempt(one, partial(summary.advance, one.source)))
    return summary


def _source(path: Path) -> str:
    """A worker has another working folder."""
    return SIMULATED if str(path) == SIMULATED and not path.exists() else str(path.absolute())
