"""What is done for each recording. This module loads quickly, so that a worker's libraries are set up first."""

import gc
import logging
import os
import time
from collections.abc import Callable, Sequence

from ros_road_depth import __version__
from ros_road_depth.errors import InputError
from ros_road_depth.ros.environment import LIBRARY_VARIABLES
from ros_road_depth.tools.job import Job, Tally

REPORT_SECONDS = 0.5
_log = logging.getLogger(__name__)


class Abandoned(BaseException):
    """The command that asked for this recording has stopped."""


def attempt(job: Job, report: Callable[[float], None]) -> Tally:
    """One recording's fault never stops the others. `report` hears the share of it that is done."""
    from ros_road_depth.tools.offline import run_job

    due = 0.0

    def progress(frames: int, total: int, _: Sequence[str]) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + REPORT_SECONDS
            report(frames / max(frames, total))

    try:
        return run_job(job, progress)
    except (InputError, OSError) as error:
        return Tally(error=str(error))
    except Exception as error:
        _log.exception("%s met an internal error", job.source)
        return Tally(error=f"internal error: {error!r}")
    finally:
        # A bag's reader leaves cycles, which would otherwise pile up over many recordings.
        gc.collect()


def on_worker(job: Job, version: str) -> Tally:
    from distributed import get_worker

    os.environ.update({**LIBRARY_VARIABLES, **os.environ})
    worker = get_worker()
    key = worker.get_current_task()
    if version != __version__:
        return Tally(error=f"the worker {worker.address} has version {__version__}, not {version}")
    if not job.out.parent.is_dir():
        return Tally(error=f"the worker {worker.address} does not see {job.out.parent}: share that file system")

    def report(share: float) -> None:
        # Dask lets a task run on when its client has gone.
        if worker.state.tasks[key].state == "cancelled":
            raise Abandoned
        worker.log_event(job.command, (job.source, share))

    try:
        return attempt(job, report)
    except Abandoned:
        return Tally(error="it was stopped")
