"""Which images and sweeps become frames, when the camera and the LiDAR each keep their own pace."""

import math
from collections.abc import Collection
from typing import Any

from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.streams import CLOSE_ENOUGH, MAX_DELAY, Stream
from ros_road_depth.messages.synchronizer import Parts, Synchronizer

# In nanoseconds: a sensor's period until its own is known, and the longest gap that is no pause.
USUAL_PERIOD, LONGEST_PERIOD = 100_000_000, 250_000_000
# A camera whose period is under this share of the LiDAR's has images to spare.
FAST = 0.75


def _period(stream: Stream) -> int:
    return min(stream.period or USUAL_PERIOD, LONGEST_PERIOD if len(stream.stamps) > 3 else USUAL_PERIOD)


def _reach(stream: Stream, tolerance: float) -> float:
    """Nanoseconds within which a sensor that loses no message has one for every moment."""
    return max(0.55 * _period(stream), tolerance * 1e9)


class SweepSynchronizer(Synchronizer):
    """The anchors are images, and the partner `points` holds sweeps.

    Of a fast camera, only the image nearest to each sweep is passed on. While the camera is silent, each sweep is
    its own anchor. The choice rests on stamps alone, so it is the same live and in a bag.
    """

    _used: Any = None
    _sweep_came_at = -math.inf

    @property
    def waiting(self) -> bool:
        return super().waiting or bool(self._unclaimed())

    def poll(self) -> None:
        super().poll()
        if not self.anchor.cache_msgs and (sweeps := self._unclaimed()) and self._camera_is_silent():
            self._pass_on_alone(sweeps)
            for stream in self.partners.values():
                stream.drop_before(stamp_of(sweeps[-1]))

    def _open(self, anchor: Any) -> None:
        overtaken = self.partners["points"].nearest(stamp_of(anchor)) is not None and self._unclaimed()
        self.anchor.note_match(self._clock() - self._sweep_came_at if overtaken else 0)
        super()._open(anchor)

    def _hear(self, message: Any, stream: Stream) -> None:
        if stream is self.partners["points"] and len(self._unclaimed()) == 1:
            self._sweep_came_at = self._clock()
        super()._hear(message, stream)

    @property
    def _camera_reach(self) -> float:
        return _reach(self.anchor, self.partners["points"].tolerance)

    def _unclaimed(self) -> list[Any]:
        """The sweeps since the last one that was used, but for those beside the last image."""
        sweeps, image = self.partners["points"].cache_msgs, -math.inf if self._released is None else self._released
        first = next((index + 1 for index, sweep in enumerate(sweeps) if sweep is self._used), 0)
        return [sweep for sweep in sweeps[first:] if abs(stamp_of(sweep) - image) > self._camera_reach]

    def _camera_is_silent(self) -> bool:
        silence = self._clock() - max(self.anchor.heard_at, self._sweep_came_at)
        if not self.anchor.source.connected or silence > self.anchor.delay + self.deadline:
            self.anchor.alive = False
        return not self.anchor.alive

    def _pass_on_alone(self, sweeps: list[Any]) -> None:
        for sweep in sweeps:
            self._used = sweep
            self._emit(None, self._parts_at(stamp_of(sweep)) | {"points": sweep})

    def _undecided(self, stamp: int, parts: Parts, waited: float) -> bool:
        """The first image does not tell how fast the camera is, so the second may be nearer to its sweep."""
        later = "points" in parts and stamp_of(parts["points"]) - stamp > CLOSE_ENOUGH
        return later and not self.anchor.period and waited < self.deadline

    def _release(self, anchor: Any, parts: Parts, due: Collection[str]) -> None:
        stamp, sweeps = stamp_of(anchor), self.partners["points"]
        if self._released is not None and stamp - self._released < MAX_DELAY * 1e9:
            end = stamp - self._camera_reach
            self._pass_on_alone([sweep for sweep in self._unclaimed() if self._released < stamp_of(sweep) < end])
        if 0 < self.anchor.period < FAST * _period(sweeps):
            sweep = sweeps.nearest(stamp, _reach(sweeps, sweeps.tolerance))
            if sweep is not None and (sweep is self._used or stamp_of(sweep) - stamp > self.anchor.period / 2):
                return
        self._used = parts.get("points", self._used)
        super()._release(anchor, parts, due)
