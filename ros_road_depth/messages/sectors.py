"""Joining the sectors that some drivers publish into whole sweeps."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ros_road_depth.geometry.scan import Scan
from ros_road_depth.messages.clouds import Sweep, sample_of
from ros_road_depth.messages.headers import header_at, stamp_of
from ros_road_depth.support.arrays import Array

# In seconds: no whole sweeps come as fast as RAPID, and no sectors as slowly as SLOW.
RAPID, SLOW = 0.02, 0.07
# In seconds: how much is joined where the beams do not turn, and at most.
USUAL_SWEEP, LONGEST_SWEEP = 0.095, 0.25
# In degrees: a cloud this wide is a sweep; and a step back is no jitter.
WHOLE, STEP_BACK = 220, 30


class Arc(NamedTuple):
    """Degrees to the right of where the camera looks."""

    middle: float
    width: float


def arc_of(scan: Scan, to_camera: Array) -> Arc | None:
    """None for a cloud without returns."""
    right, _, ahead = sample_of(scan, to_camera, 500)[:, :3].T
    if not len(right):
        return None
    bearings = np.sort(np.degrees(np.arctan2(right, ahead)))
    gaps = np.diff(bearings, append=bearings[0] + 360)
    widest = gaps.argmax()
    return Arc(float(bearings[widest] + gaps[widest] / 2) % 360 - 180, 360 - float(gaps[widest]))


class SectorJoiner:
    """Whole sweeps pass at once. Sectors are cut apart behind the camera, so that its view is swept in one go."""

    def __init__(self, emit: Callable[[Sweep], None], clock: Callable[[], float]) -> None:
        self._emit, self._clock, self._heard_at = emit, clock, 0.0
        self._held, self._arcs = list[Sweep](), list[Arc]()
        self._last: tuple[Sweep, Arc | None] | None = None

    def add(self, sweep: Sweep, to_camera: Array) -> None:
        arc = arc_of(sweep.scan, to_camera)
        whole = arc is not None and arc.width > WHOLE
        continues = not whole and self._continues(sweep, arc)
        # Only the second cloud tells whether the first was a sector, or all that this LiDAR sees.
        in_doubt = not whole and (self._last is None or len(self._held) > 1)
        if not continues or self._begins_a_sweep(sweep, arc):
            self._flush()
        self._held.append(sweep)
        self._arcs += [arc] if arc else []
        self._last, self._heard_at = (sweep, arc), self._clock()
        if not (continues or in_doubt):
            self._flush()

    def poll(self) -> None:
        if self._clock() - self._heard_at > SLOW:
            self._flush()

    def _continues(self, sweep: Sweep, arc: Arc | None) -> bool:
        if not self._last or self._last[0].header.frame_id != sweep.header.frame_id:
            return False
        seconds, before = (stamp_of(sweep) - stamp_of(self._last[0])) / 1e9, self._last[1]
        if not (arc and before):
            return len(self._held) > 0 and 0 <= seconds < SLOW
        moved_on = abs((arc.middle - before.middle + 180) % 360 - 180) > max(arc.width, before.width) / 2
        return 0 < seconds < RAPID or (moved_on and 0 <= seconds < SLOW)

    def _begins_a_sweep(self, sweep: Sweep, arc: Arc | None) -> bool:
        if not (self._held and self._arcs and arc):
            return False
        seconds = (stamp_of(sweep) - stamp_of(self._held[0])) / 1e9
        so_far, step = self._arcs[-1].middle - self._arcs[0].middle, arc.middle - self._arcs[-1].middle
        turns = abs(so_far) > arc.width / 2
        comes_round = abs(step) > WHOLE or (turns and step * math.copysign(1, so_far) < -STEP_BACK)
        return comes_round or seconds > (LONGEST_SWEEP if turns else USUAL_SWEEP)

    def _flush(self) -> None:
        held, self._held, self._arcs = self._held, [], []
        if held:
            self._emit(held[0] if len(held) == 1 else _joined(held))


def _joined(sectors: list[Sweep]) -> Sweep:
    middle = (stamp_of(sectors[0]) + stamp_of(sectors[-1])) // 2
    points = np.concatenate([sector.seen_from(middle).points for sector in sectors])
    return Sweep(header_at(middle, sectors[0].header.frame_id), middle, Scan(points), True)
