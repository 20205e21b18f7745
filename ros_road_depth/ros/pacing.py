"""Holds frames back while the pipeline is busy, so that every branch works on the same ones."""

import time
from collections.abc import Callable

MAX_IN_FLIGHT = 2
PATIENCE_SECONDS = 1.0


class Pacer:
    """Workers report each frame that they finish. One that falls silent is no longer waited for."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._unfinished: dict[str, list[tuple[int, float]]] = {}
        self._held: tuple[int, Callable[[], None]] | None = None
        self.dropped = 0

    def offer(self, stamp: int, send: Callable[[], None]) -> None:
        self.dropped += self._held is not None
        self._held = stamp, send
        self.poll()

    def finished(self, worker: str, stamp: int) -> None:
        frames = self._unfinished.setdefault(worker, [])
        stamps = [sent for sent, _ in frames]
        if stamp in stamps:
            self._unfinished[worker] = [(later, self._clock()) for later in stamps[stamps.index(stamp) + 1 :]]
        self.poll()

    def poll(self) -> None:
        now = self._clock()
        self._unfinished = {w: f for w, f in self._unfinished.items() if not f or now - f[0][1] < PATIENCE_SECONDS}
        if self._held and all(len(frames) < MAX_IN_FLIGHT for frames in self._unfinished.values()):
            (stamp, send), self._held = self._held, None
            for frames in self._unfinished.values():
                frames.append((stamp, now))
            send()
