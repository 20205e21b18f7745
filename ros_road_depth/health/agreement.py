"""Whether LiDAR and stereo still see the same world, which they stop doing when a sensor is knocked."""

from collections import deque

import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.lidar.stage import LidarDepth
from ros_road_depth.stereo.stage import Disparity

FRAMES = 8
SAMPLES, STRIDE = 1500, 7
CLOSE_PIXELS = 2.0
# Turns that are tried, as degrees of (yaw, pitch). The first is the calibration as it is.
TURNS = np.array(
    [
        (0, 0),
        *((sign * size * (1 - axis), sign * size * axis) for size in (1, 2) for axis in (0, 1) for sign in (-1, 1)),
    ]
)
# A turn that cuts the disagreement by this share is no accident.
BETTER = 0.1
LEAST_AGREEMENT = 0.3


class Agreement:
    def __init__(self) -> None:
        self._scores: deque[np.ndarray] = deque(maxlen=FRAMES)

    def add(self, camera: Camera, lidar: LidarDepth, stereo: Disparity) -> None:
        pixels = STRIDE * np.flatnonzero(lidar.sparse.ravel()[::STRIDE] > 0)
        rows, columns = np.divmod(pixels[:: len(pixels) // SAMPLES + 1], camera.width)
        across, down = np.rint(np.radians(TURNS) * (camera.fx, camera.fy)).astype(int).T[..., None]
        seen = stereo.pixels[(rows + down).clip(0, camera.height - 1), (columns + across).clip(0, camera.width - 1)]
        errors = (seen - stereo.focal_baseline / lidar.sparse[rows, columns])[:, np.isfinite(seen).all(axis=0)]
        if errors.shape[1] > 50:
            self._scores.append(np.exp(-((errors / CLOSE_PIXELS) ** 2)).mean(axis=1))

    def forget(self) -> None:
        self._scores.clear()

    @property
    def share(self) -> float | None:
        """From 0 to 1, over the last frames."""
        return float(np.mean(self._scores, axis=0)[0]) if self._scores else None

    @property
    def warning(self) -> str | None:
        if len(self._scores) < FRAMES:
            return None
        misses = 1 - np.mean(self._scores, axis=0)
        if misses.min() < (1 - BETTER) * misses[0]:
            yaw, pitch = np.abs(TURNS[misses.argmin()])
            turn = f"{yaw}° of yaw" if yaw else f"{pitch}° of pitch"
            return f"LiDAR and stereo agree better after about {turn}: calibrate again"
        if 1 - misses[0] < LEAST_AGREEMENT:
            return f"LiDAR and stereo agree on only {1 - misses[0]:.0%} of the returns: calibrate again"
        return None
