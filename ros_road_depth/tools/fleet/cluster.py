"""Recordings spread over Dask's workers, one to a worker's thread."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice

import dask
from distributed import Client, Future, KilledWorker, LocalCluster, TimeoutError, wait

from ros_road_depth import __version__
from ros_road_depth.errors import InputError
from ros_road_depth.tools.fleet.summary import Summary
from ros_road_depth.tools.fleet.task import on_worker
from ros_road_depth.tools.job import Job, Tally

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS, POLL_SECONDS = 10, 2
# Dask's own values hand every freed image back to the system, and sample the stack a hundred times a second.
_LOCAL_CONFIG = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.worker.profile.enabled": False,
}
_LEAVE_CTRL_C_TO_THE_COMMAND = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"


@contextmanager
def local_client(workers: int) -> Iterator[Client]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with (
        dask.config.set(_LOCAL_CONFIG),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=None,
            preload=[_LEAVE_CTRL_C_TO_THE_COMMAND],
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def remote_client(address: str) -> Client:
    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from error


def spread(client: Client, jobs: Iterable[Job], command: str, summary: Summary) -> None:
    """No more are sent than can run, so memory stays level, and a worker's death is blamed on one recording."""
    client.subscribe_topic(command, lambda event: summary.advance(*event[1]))
    waiting, running, last_threads = iter(jobs), dict[Future, Job](), None
    while True:
        threads = sum(client.nthreads().values())
        if not threads and last_threads != 0:
            summary.say("waiting for a worker")
        last_threads = threads
        for job in islice(waiting, max(max(threads, 1) - len(running), 0)):
            summary.start(job)
            running[client.submit(on_worker, job, __version__, pure=False)] = job
        if not running:
            return
        with suppress(TimeoutError):
            for future in wait(list(running), POLL_SECONDS, "FIRST_COMPLETED").done:
                summary.finish(running.pop(future), _tally_of(future))
                future.release()


def _tally_of(future: Future) -> Tally:
    try:
        return future.result()
    except KilledWorker:
        return Tally(error="every worker that took it died: look at their logs and their memory")
    except Exception as error:  # a worker may lack this package, or one that it needs
        return Tally(error=f"its worker failed: {error!r}")
