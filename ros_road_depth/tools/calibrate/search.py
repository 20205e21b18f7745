"""The search for a turn to start from, and the test that it has led to the true one."""

import numpy as np

from ros_road_depth.health.turns import Peak, turn_scores
from ros_road_depth.support.arrays import Array
from ros_road_depth.tools.calibrate.climb import climb
from ros_road_depth.tools.calibrate.corrections import STEPS, TURN
from ros_road_depth.tools.calibrate.scene import Scene

# Degrees by which the outlines' own best turn may differ from a fit that they confirm.
SAME_TURN = np.array([1.0, 1.0, 2.5])
# How well the LiDAR's depth must agree with each cue's, where the outlines cannot confirm a fit.
LEAST_SHARES = {"stereo": 0.35, "motion": 0.55}


def _peak(scene: Scene) -> Peak:
    return Peak.of([turn_scores(shot.frame.left, lidar.dense, shot.frame.camera) for shot, lidar in scene.views])


def rough_turn(scene: Scene) -> Array:
    """Outlines are searched far and wide. Stereo chooses between their turn and none, and so may the tracks."""
    starts, scores = [np.zeros(len(STEPS)), np.zeros(len(STEPS))], scene.scores()
    starts[0][TURN] = (peak := _peak(scene)).turn
    if not (depth := scores.get("stereo") or (not peak.is_clear and scores.get("motion"))):
        return starts[0]
    for size in (8, 3):
        starts = [*starts, *(climb(depth, start, TURN, size * STEPS).values for start in starts[-2:])]
    return starts[int(depth(np.array(starts)).sum(axis=1).argmax())]


def why_not_trusted(scene: Scene, correction: Array) -> str | None:
    """A wrong fit can be sharp too, so it must stand out from the wide search, or explain most of the depth."""
    peak = _peak(scene)
    if peak.is_clear and (np.abs(scene.turn + peak.turn - correction[TURN]) < SAME_TURN).all():
        return None
    if any(scene.share(cue, correction) > least for cue, least in LEAST_SHARES.items()):
        return None
    return (
        "no turn within 10° makes the LiDAR fit the images clearly: check the rough calibration's axes, and record "
        "some seconds of driving in daylight, past parked cars, poles or buildings"
    )
