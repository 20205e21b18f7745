"""Whether the LiDAR and the camera still see the same world, which they stop doing when a sensor is knocked."""

from collections import deque

import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.transforms import degrees_of, turned
from ros_road_depth.health.disparities import closeness, look_up, returns_in
from ros_road_depth.health.outlines import ring_gap
from ros_road_depth.health.turns import Peak, turn_scores
from ros_road_depth.lidar.stage import LidarDepth
from ros_road_depth.stereo.stage import Disparity
from ros_road_depth.support.arrays import Array

AXES = ("pitch", "yaw", "roll")
FRAMES, SAMPLES, CLOSE_PIXELS = 8, 1000, 2.0
# The turns that are tried against stereo, in degrees. The first is the calibration as it is.
TURNS = np.vstack([np.zeros(3), *(size * np.eye(3) for size in (1, -1, 2, -2))])
_POSES = np.array([turned(turn) for turn in TURNS])
# A turn that cuts the disagreement by this share is no accident.
BETTER = 0.1
LEAST_AGREEMENT = 0.3
# Without stereo: the nanoseconds between two looks at the outlines, and how many looks a verdict rests on.
PERIOD, LOOKS, FEWEST_LOOKS = 290_000_000, 14, 3
ADVICE = "calibrate again with `road-depth calibrate`"


class Agreement:
    """Judged by stereo's disparity where there is one, and else by the image's edges."""

    def __init__(self, period: int = PERIOD) -> None:
        self._period = period
        self.forget()

    def forget(self) -> None:
        self._scores, self._looks = deque[Array](maxlen=FRAMES), deque[Array](maxlen=LOOKS)
        self._looked_at, self._rectification = -self._period, np.zeros(3)
        self._peak: Peak | None = None
        self._ring_gap = 0.0

    def add(self, frame: Frame, lidar: LidarDepth, stereo: Disparity | None) -> None:
        self._rectification = degrees_of(frame.axes.rectification)
        if stereo:
            seen, inverse = look_up(
                stereo.pixels, frame.camera, returns_in(lidar.sparse, frame.camera, SAMPLES), _POSES
            )
            errors = (seen - stereo.focal_baseline * inverse)[:, np.isfinite(seen).all(axis=0)]
            if errors.shape[1] > 50:
                self._scores.append(closeness(errors, CLOSE_PIXELS).mean(axis=1))
            return
        self._scores.clear()
        if frame.stamp - self._looked_at >= self._period:
            if frame.stamp - self._looked_at > LOOKS * PERIOD:
                self._looks.clear()
            self._looks.append(turn_scores(frame.left, lidar.dense, frame.camera))
            self._looked_at, self._peak = frame.stamp, Peak.of(self._looks)
            self._ring_gap = ring_gap(lidar, frame.camera)

    @property
    def share(self) -> float | None:
        """Of the returns that stereo agrees with, over the last frames."""
        return float(np.mean(self._scores, axis=0)[0]) if self._scores else None

    @property
    def confirmed(self) -> bool:
        """By the outlines. No warning is not yet a confirmation: the scene may have nothing to judge by."""
        return not self.doubt and bool(self._peak and self._peak.is_clear)

    @property
    def warning(self) -> str | None:
        enough = len(self._scores) == FRAMES if self._scores else len(self._looks) >= FEWEST_LOOKS
        return self.doubt if enough else None

    @property
    def doubt(self) -> str | None:
        """What the warning would be, however few frames there were."""
        if not self._scores:
            return (
                self._named("the image's edges", self._peak.turn)
                if self._peak and self._peak.is_elsewhere(self._ring_gap)
                else None
            )
        misses = 1 - np.mean(self._scores, axis=0)
        if misses.min() < (1 - BETTER) * misses[0]:
            return self._named("stereo", TURNS[misses.argmin()])
        if 1 - misses[0] < LEAST_AGREEMENT:
            return f"LiDAR and stereo agree on only {1 - misses[0]:.0%} of the returns: {ADVICE}"
        return None

    def _named(self, witness: str, turn: Array) -> str:
        axis = np.abs(turn).argmax()
        text = f"LiDAR and {witness} agree better after about {max(abs(turn[axis]), 1):.0f}° of {AXES[axis]}: {ADVICE}"
        if turn @ self._rectification < -0.7 * np.linalg.norm(turn) * max(np.linalg.norm(self._rectification), 0.5):
            text += ". The CameraInfo's R turns the other way, so TF may end in the rectified camera already"
        return text
