"""What has come in on one topic: its rate, its losses and its clock."""

import statistics
import time
from collections import deque
from itertools import pairwise

# A longer gap between stamps is a pause or a seek, not a loss.
MAX_LOSS_SECONDS = 2.0


class Traffic:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, float]] = deque(maxlen=15)
        self._periods: deque[float] = deque(maxlen=15)
        self.lost = 0

    def count(self, stamp: int) -> None:
        if self._recent and 0 < (gap := stamp / 1e9 - self._recent[-1][1]) < MAX_LOSS_SECONDS:
            self._periods.append(gap)
            self.lost += max(round(gap / statistics.median_low(self._periods)) - 1, 0)
        self._recent.append((time.monotonic(), stamp / 1e9))

    def pause(self) -> None:
        self._recent.clear()

    @property
    def flowing(self) -> bool:
        return len(self._recent) > 1 and time.monotonic() - self._recent[-1][0] < 1

    @property
    def rate(self) -> float:
        return 1 / statistics.fmean(b[0] - a[0] for a, b in pairwise(self._recent)) if self.flowing else 0.0

    def ahead_of(self, other: "Traffic") -> float:
        """Seconds by which these stamps lead the other topic's, for messages that arrive together."""
        own, others = (statistics.median(stamp - arrival for arrival, stamp in one._recent) for one in (self, other))
        return own - others
