"""From a rough calibration to the best one that a drive supports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array
from ros_road_depth.tools.calibrate.climb import Estimate, climb, fused
from ros_road_depth.tools.calibrate.corrections import BIAS, DOWN, FORWARD, RIGHT, SHIFT, STEPS, TIME, TURN, corrected
from ros_road_depth.tools.calibrate.scene import Scene, Score, Shot
from ros_road_depth.tools.calibrate.search import rough_turn, why_not_trusted

# What each cue errs by however long the drive, in the order of a correction. A beam's width makes objects larger,
# and a real pair's disparity is off by more on the ground than on what stands upright.
BIASES = {
    "outlines": np.array([0.2, 0.1, 0.15, 0.02, 0.06, 0.08, 0.005, 0, 0]),
    "stereo": np.array([0.2, 0.2, 0.1, 0.04, 0.015, 0.08, 0.005, 0, 0]),
    "motion": np.array([0.1, 0.1, 0.15, 0.08, 0.03, 0.08, 0.005, 0, 0]),
}
# What they all err by alike. Only near things tell a shift to the side from a yaw, and most of them move.
SHARED_BIAS = np.array([0, 0, 0, 0.04, 0, 0, 0, 0, 0])
# The uncertainty past which a value is not determined.
LOOSEST = np.array([0.5, 0.5, 0.5, 0.1, 0.1, 0.15, 0.03, 0, 0])
# Standard deviations by which what was given must be wrong to be overruled.
SIGNIFICANT = 2.0
# Metres a second from which a shift along the way is put down to the clocks.
MOVING = 2.0


@dataclass(frozen=True)
class Fit:
    """`found` and `spread` are by a correction's entries; the spread is infinite for what was not measured."""

    given: Array
    found: Array
    spread: Array
    cues: Sequence[str]

    @property
    def determined(self) -> Array:
        return self.spread < LOOSEST

    @property
    def applied(self) -> Array:
        """The correction without what the scene does not determine, and shifts that it does not prove."""
        proved = np.abs(self.found) > SIGNIFICANT * self.spread
        proved[TURN] = True
        return np.where(self.determined & proved, self.found, 0)

    @property
    def improves(self) -> bool:
        return bool((np.abs(self.applied) > SIGNIFICANT * self.spread)[:TIME].any())

    @property
    def pose(self) -> Array:
        return corrected(self.given, self.applied)


def fit(shots: Sequence[Shot], given: Array, settings: Settings) -> Fit:
    start = rough_turn(Scene(shots[:: len(shots) // 11 + 1], given, settings))
    scene = Scene(shots, given, settings, start)
    scores, spread = scene.scores(), np.full(len(STEPS), np.inf)
    if not scores:
        raise InputError("the LiDAR sees no outlines of objects: record near parked cars, poles or buildings")
    found = start.copy()
    found[TURN] = _estimate(scores, start, TURN).values
    # Driving straight on, a late sweep and a LiDAR that sits farther back look alike.
    free = [*TURN, RIGHT, DOWN, TIME if scene.speed > MOVING else FORWARD]
    everything, loose = _estimate(scores, found, free, scene.speed), found.copy()
    loose[free], spread[free] = everything.values, everything.spread
    proved = [entry for entry in free[len(TURN) :] if Fit(given, loose, spread, ()).applied[entry]]
    found[proved] = loose[proved]
    turn = _estimate(scores, found, TURN)
    # The shifts that stay as given may be a little wrong, and the turn then makes up for them.
    loose[TURN], spread[TURN] = turn.values, np.hypot(turn.spread, (turn.values - loose[TURN]) / 2)
    result = Fit(given, loose, spread, sorted(scores))
    if doubt := why_not_trusted(scene, loose * np.isin(np.arange(len(loose)), [*TURN, *proved])):
        raise InputError(doubt)
    return result


def _estimate(scores: Mapping[str, Score], start: Array, free: Sequence[int], speed: float = 0) -> Estimate:
    estimates = []
    for cue, score in scores.items():
        bias = BIASES[cue].copy()
        bias[TIME] = np.hypot(bias[TIME], bias[FORWARD] / max(speed, MOVING))
        estimates.append(climb(score, start, [*free, *BIAS * (cue == "stereo")], STEPS).widened(bias))
    joint = fused(estimates, free)
    # A shift that rests on one cue alone may be that cue's own error.
    others = [fused(rest, free).values for rest in combinations(estimates, max(len(estimates) - 1, 1))]
    dissent = np.abs(others - joint.values).max(axis=0) * np.isin(free, SHIFT)
    return joint.widened(np.hypot(SHARED_BIAS[free], dissent))
