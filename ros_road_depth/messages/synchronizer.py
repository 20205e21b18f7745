"""Sets of messages that belong together: wait for the inputs that are alive, up to a deadline, then go on."""

import time
from collections import deque
from collections.abc import Callable, Collection, Mapping
from typing import Any

from ros_road_depth.frame import MAX_GAP
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.streams import Source, Stream

Parts = dict[str, Any]


class Synchronizer:
    """Calls `emit(anchor, parts)` for each anchor in turn, with the nearest message of each partner that has one.

    Call `poll` once all that has arrived is in, and often while it is `waiting`.
    `due(anchor, parts)` names the partners that are to come at all.
    """

    def __init__(
        self,
        anchor: Stream,
        partners: Mapping[str, Stream],
        emit: Callable[[Any, Parts], None],
        deadline: float,
        due: Callable[[Any, Parts], Collection[str]] | None = None,
        insists: bool = False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """One that `insists` waits for a partner even after it has missed its deadline."""
        self.anchor, self.partners, self.deadline = anchor, partners, deadline
        self._emit, self._due, self._insists, self._clock = emit, due, insists, clock
        # The stamp and the time of arrival of each recent anchor, the waiting ones last.
        self._arrivals: deque[tuple[int, float]] = deque(maxlen=anchor.cache_size)
        self._released: int | None = None
        anchor.registerCallback(self._open)
        for stream in partners.values():
            stream.registerCallback(self._hear, stream)

    @property
    def missing(self) -> list[Source]:
        """The sources that have a publisher, and of which the last set had nothing."""
        return [s.source for s in self.partners.values() if s.missed and s.source.connected and not s.source.standby]

    @property
    def waiting(self) -> bool:
        return bool(self.anchor.cache_msgs)

    def poll(self) -> None:
        while self.anchor.cache_msgs and self._take_first():
            pass

    def _open(self, anchor: Any) -> None:
        self.anchor.heard_at = self._clock()
        self._arrivals.append((stamp_of(anchor), self.anchor.heard_at))

    def _hear(self, message: Any, stream: Stream) -> None:
        """A partner is alive while it matches an anchor, even one that has gone on without it."""
        stream.heard_at, stamp, first = self._clock(), stamp_of(message), None
        for anchored, arrived in reversed(self._arrivals):
            if abs(anchored - stamp) <= stream.tolerance * 1e9 and (first is None or anchored < first[0]):
                first = anchored, arrived
            elif first:
                break
        if first:
            stream.note_match(stream.heard_at - first[1])

    def _take_first(self) -> bool:
        anchor = self.anchor.cache_msgs[0]
        stamp, waited = stamp_of(anchor), self._clock() - self._arrivals[-len(self.anchor.cache_msgs)][1]
        if self._released is not None and stamp <= self._released:
            for stream in self.partners.values():
                stream.start_again(self._released, stamp)
            self._released = None
        if self._released is not None and stamp - self._released > MAX_GAP:
            # A pause of all inputs tells nothing of which have stopped for good.
            for stream in self.partners.values():
                stream.alive |= not stream.source.standby
        parts = self._parts_at(stamp)
        due = self._due(anchor, parts) if self._due else self.partners
        awaited = [name for name in due if self._awaits(self.partners[name], stamp, waited)]
        full = len(self.anchor.cache_msgs) == self.anchor.cache_size
        if (awaited or self._undecided(stamp, parts, waited)) and not full:
            return False
        self.anchor.drop_first()
        self._release(anchor, parts, due)
        self._released = stamp
        for stream in self.partners.values():
            stream.drop_before(stamp)
        return True

    def _parts_at(self, stamp: int) -> Parts:
        return {name: part for name, stream in self.partners.items() if (part := stream.nearest(stamp)) is not None}

    def _awaits(self, stream: Stream, stamp: int, waited: float) -> bool:
        if not stream.source.connected:
            stream.alive &= not stream.source.standby
            return self._insists and not stream.settled(stamp)
        if stream.settled(stamp):
            return False
        if waited > stream.delay + self.deadline:
            stream.alive, stream.missed = False, True
        return stream.alive or self._insists

    def _undecided(self, stamp: int, parts: Parts, waited: float) -> bool:
        return False

    def _release(self, anchor: Any, parts: Parts, due: Collection[str]) -> None:
        for name, stream in self.partners.items():
            stream.missed = name in due and name not in parts
            if name in parts and stream.heard_at <= self._arrivals[-1 - len(self.anchor.cache_msgs)][1]:
                stream.note_match(0)
        self._emit(anchor, parts)
