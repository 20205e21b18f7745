"""One progress bar and one summary for all recordings."""

import sys
from threading import Lock

from tqdm import tqdm

from ros_road_depth.tools.job import Job, Tally


class Summary:
    """Workers' reports arrive on another thread, and may come after their recording has finished."""

    def __init__(self, recordings: int) -> None:
        layout = "{l_bar}{bar}| {n:.1f}/{total} recordings [{elapsed}<{remaining}]"
        self.bar = tqdm(total=recordings, bar_format=layout, smoothing=0, disable=None)
        self._shares, self._lock = dict[str, float](), Lock()
        self._recordings = self.faulty = self._frames = self._failures = 0

    def start(self, job: Job) -> None:
        with self._lock:
            self._shares[job.source] = 0.0

    def advance(self, source: str, share: float) -> None:
        with self._lock:
            if source in self._shares:
                self._shares[source] = share
                self._draw()

    def finish(self, job: Job, tally: Tally) -> None:
        with self._lock:
            del self._shares[job.source]
            self._recordings, self.faulty = self._recordings + 1, self.faulty + bool(tally.error or tally.failures)
            self._frames, self._failures = self._frames + tally.frames, self._failures + tally.failures
            self._draw()
        if tally.error:
            self.say(tally.error if tally.error.startswith(f"{job.source} ") else f"{job.source}: {tally.error}")
        elif tally.failures:
            self.say(
                f"{job.source}: {tally.failures} of {tally.frames} frames had errors, "
                f"which {job.out / 'frames.csv'} lists. The first is {tally.first_problem}"
            )

    def say(self, text: str) -> None:
        tqdm.write(f"road-depth: {text}", sys.stderr)

    def _draw(self) -> None:
        self.bar.n = self._recordings + sum(self._shares.values())
        self.bar.refresh()

    def __str__(self) -> str:
        return (
            f"{self._recordings - self.faulty} of {self._recordings} recordings and "
            f"{self._frames - self._failures} of {self._frames} frames had no error"
        )
