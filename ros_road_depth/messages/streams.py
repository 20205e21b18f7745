"""One input's recent messages, and how long it is worth waiting for its next."""

import math
from collections import deque
from itertools import pairwise
from typing import Any

from message_filters import Cache, SimpleFilter

from ros_road_depth.messages.headers import stamp_of

# An input's usual delay, in seconds: what is assumed at first, the most that is waited, and how fast it is forgotten.
FIRST_DELAY, MAX_DELAY, DECAY = 0.3, 3.0, 0.7
# In nanoseconds: no sensor that we pair sends a nearer message than one that is this near.
CLOSE_ENOUGH = 5_000_000
# A step back of less than this is a message out of order.
JUMP = 1_000_000_000


class Source(SimpleFilter):
    """Nothing waits for a source that is not `connected`, or for a `standby` before its first match."""

    def __init__(self, connected: bool = True, standby: bool = False, topic: str = "") -> None:
        super().__init__()
        self.connected, self.standby, self.topic = connected, standby, topic


class Stream(Cache):
    """Messages in their order of arrival. One is a partner for the stamps within `tolerance` seconds of its own."""

    def __init__(self, source: Source, tolerance: float = 1e-6, size: int = 12) -> None:
        self.source, self.tolerance = source, tolerance
        self.alive, self.delay, self.heard_at, self.missed = not source.standby, FIRST_DELAY, -math.inf, False
        self.stamps: deque[int] = deque(maxlen=9)
        super().__init__(source, size)

    def add(self, message: Any) -> None:
        self.stamps.append(stamp_of(message))
        super().add(message)

    @property
    def period(self) -> int:
        """Nanoseconds, or 0 while unknown. The shortest recent gap, since a lost message makes a longer one."""
        return min((later - earlier for earlier, later in pairwise(self.stamps) if later > earlier), default=0)

    def nearest(self, stamp: int, within: float = 0) -> Any:
        """None if no message is within the tolerance, or `within` so many nanoseconds if that is more."""
        best = min(self.cache_msgs, key=lambda message: abs(stamp_of(message) - stamp), default=None)
        return best if best is not None and abs(stamp_of(best) - stamp) <= max(self.tolerance * 1e9, within) else None

    def settled(self, stamp: int) -> bool:
        """Whether no message that is yet to come can be a nearer partner."""
        expected = min(max(self.period / 2, CLOSE_ENOUGH), self.tolerance * 1e9)
        return self.has_passed(stamp - expected)

    def has_passed(self, stamp: float) -> bool:
        """Stamps that jump back, as when a bag loops, have passed everything."""
        *earlier, last = list[float](map(stamp_of, self.cache_msgs)) or [-math.inf]
        return last >= stamp or any(last < one and abs(one - stamp) < JUMP for one in earlier)

    def note_match(self, delay: float) -> None:
        self.alive, self.delay = True, min(max(delay, DECAY * self.delay), MAX_DELAY)

    def drop_first(self) -> Any:
        del self.cache_times[0]
        return self.cache_msgs.pop(0)

    def drop_before(self, stamp: int) -> None:
        """The last message before it stays, as it may be the next stamp's partner too."""
        waiting = self.cache_msgs
        while len(waiting) > 1 and stamp_of(waiting[0]) - JUMP < stamp_of(waiting[1]) <= stamp:
            self.drop_first()

    def start_again(self, before: int, stamp: int) -> None:
        """Stamps jumped back from `before` to `stamp`: drop what is left from before the jump."""
        waiting = self.cache_msgs
        if waiting and (stamp_of(waiting[0]) > stamp + self.tolerance * 1e9 or stamp >= before):
            left_over = stamp_of(self.drop_first())
            while waiting and stamp_of(waiting[0]) > left_over:
                left_over = stamp_of(self.drop_first())


class InfoStream(Stream):
    """A camera's infos, of which `recent` has the newest first. An image waits only for the very first."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.recent: deque[Any] = deque(maxlen=40)
        source.registerCallback(self.recent.appendleft)

    def settled(self, stamp: int) -> bool:
        return bool(self.recent)

    def nearest(self, stamp: int, within: float = 0) -> Any:
        return self.recent[0] if self.recent else None
