"""message_filters with optional inputs: wait for those that are alive, up to a deadline, then go on."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from message_filters import ApproximateTimeSynchronizer
from rclpy.duration import Duration

from ros_road_depth.messages.headers import stamp_of

QUEUE = 12
SAME_STAMP = 1e-6
# An input's usual delay, in seconds: what is assumed at first, the most that is waited, and how fast it is forgotten.
FIRST_DELAY, MAX_DELAY, DECAY = 0.3, 3.0, 0.7


@dataclass
class _Branch:
    source: Any
    pairs: Any
    alive: bool = True
    delay: float = FIRST_DELAY
    matched_at: float = -math.inf


@dataclass
class _Set:
    anchor: Any
    arrived_at: float
    parts: dict[str, Any] = field(default_factory=dict)


class DeadlineSynchronizer:
    """Calls `emit(anchor, parts)`, where `parts` holds the optional inputs that matched the anchor's stamp.

    `optional` gives each input its source and its tolerance in seconds. A source is a filter that also says
    whether it is `connected`, and a `standby`. Call `poll` often: deadlines pass only then. If the inputs are
    `required`, a deadline only marks them as missing.
    """

    def __init__(
        self,
        anchor: Any,
        optional: Mapping[str, tuple[Any, float]],
        deadline: float,
        emit: Callable[[Any, dict[str, Any]], None],
        required: bool = False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._required = required
        self._deadline, self._emit, self._clock = deadline, emit, clock
        self._waiting: dict[int, _Set] = {}
        self._arrivals: OrderedDict[int, float] = OrderedDict()
        self._branches: dict[str, _Branch] = {}
        self._excused: dict[int, Collection[str]] = {}
        anchor.registerCallback(self._open)
        for name, (source, tolerance) in optional.items():
            source.registerCallback(self._notice_rewind, name)
            pairs = ApproximateTimeSynchronizer([anchor, source], QUEUE, tolerance)
            pairs.registerCallback(self._join, name)
            source.registerCallback(lambda _: self.poll())
            self._branches[name] = _Branch(source, pairs, alive=not source.standby)
        anchor.registerCallback(lambda _: self.poll())

    @property
    def missing(self) -> list[Any]:
        """The sources that have a publisher, but missed their deadline and have not come back."""
        return [b.source for b in self._branches.values() if b.source.connected and not (b.alive or b.source.standby)]

    @property
    def waiting(self) -> bool:
        return bool(self._waiting) and not self._required

    def retune(self, optional: Mapping[str, tuple[Any, float]], deadline: float) -> None:
        self._deadline = deadline
        for name, (_, tolerance) in optional.items():
            self._branches[name].pairs.slop = Duration(seconds=tolerance)

    def excuse(self, stamp: int, names: Collection[str]) -> None:
        """These inputs are known not to come for this stamp, so they are not waited for."""
        self._excused = dict([*self._excused.items(), (stamp, names)][-QUEUE:])
        self.poll()

    def poll(self) -> None:
        for branch in self._branches.values():
            branch.alive &= branch.source.connected or not branch.source.standby
        for stamp in reversed(self._waiting):
            if not self._awaited(self._waiting[stamp]):
                self._release(stamp)
                return
        if self._waiting:
            stamp, oldest = next(iter(self._waiting.items()))
            for branch in self._awaited(oldest):
                # Counted from its last match too, since a fast camera has images that no scan belongs to.
                if self._clock() > max(oldest.arrived_at, branch.matched_at) + branch.delay + self._deadline:
                    branch.alive = False
            if not self._awaited(oldest):
                self.poll()

    def _awaited(self, pending: _Set) -> list[_Branch]:
        settled = (*pending.parts, *self._excused.get(stamp_of(pending.anchor), ()))
        absent = (branch for name, branch in self._branches.items() if name not in settled)
        return [branch for branch in absent if self._required or (branch.alive and branch.source.connected)]

    def _release(self, stamp: int) -> None:
        """Older sets are dropped: the newest frame wins."""
        chosen = self._waiting[stamp]
        self._waiting = {later: pending for later, pending in self._waiting.items() if later > stamp}
        self._excused = {later: names for later, names in self._excused.items() if later > stamp}
        self._emit(chosen.anchor, chosen.parts)

    def _open(self, anchor: Any) -> None:
        """A dropped set hands on its waiting time, or a short loop or a fast camera would put the deadline off."""
        stamp, since = stamp_of(anchor), self._clock()
        if self._arrivals and stamp <= next(reversed(self._arrivals)):
            since = min((dropped.arrived_at for dropped in self._waiting.values()), default=since)
            self._waiting.clear()
            self._arrivals.clear()
            self._excused = {same: names for same, names in self._excused.items() if same == stamp}
            for branch in self._branches.values():
                branch.pairs.queues[0].clear()
        self._waiting[stamp], self._arrivals[stamp] = _Set(anchor, since), self._clock()
        if len(self._arrivals) > QUEUE and (dropped := self._waiting.pop(self._arrivals.popitem(last=False)[0], None)):
            next(iter(self._waiting.values())).arrived_at = dropped.arrived_at

    def _notice_rewind(self, message: Any, name: str) -> None:
        """A full queue drops its lowest stamp, which after a bag loops would be every new message."""
        queue = self._branches[name].pairs.queues[1]
        if queue and stamp_of(message) < max(queue):
            queue.clear()

    def _join(self, anchor: Any, message: Any, name: str) -> None:
        branch, stamp, now = self._branches[name], stamp_of(anchor), self._clock()
        delay = now - self._arrivals.get(stamp, now)
        branch.alive, branch.matched_at = True, now
        branch.delay = min(max(delay, DECAY * branch.delay), MAX_DELAY)
        if stamp in self._waiting:
            self._waiting[stamp].parts[name] = message
