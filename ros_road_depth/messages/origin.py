"""Taking a cloud back to its LiDAR's own frame. What hides what, and what lies near, is judged from there."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
from nav_msgs.msg import Odometry

from ros_road_depth.errors import InputError
from ros_road_depth.messages.cameras import View
from ros_road_depth.messages.clouds import Sweep, sample_of
from ros_road_depth.messages.extrinsics import Extrinsics
from ros_road_depth.messages.frame_names import is_lidar, is_no_sensor, is_world, same_frame
from ros_road_depth.support.arrays import Array

# In radians: finer than any LiDAR's rings are apart.
ELEVATION_STEP = 0.001


class Origins:
    """The LiDAR is the frame that the calibration names, or else the one in TF that is named like a LiDAR."""

    def __init__(self, extrinsics: Callable[[], Extrinsics], notice: Callable[[str], None]) -> None:
        self._extrinsics, self._notice, self._chosen = extrinsics, notice, dict[tuple[str, ...], str]()

    def at_the_lidar(self, sweep: Sweep, view: View | None, odometry: Odometry | None, stamp: int) -> Sweep:
        """`stamp` is the image's."""
        given, lidar = sweep.header.frame_id, self.lidar_of(sweep)
        if lidar is None and view:
            self._notice(
                f"the cloud is in {given!r}, and TF has no frame that is named like a LiDAR: returns that the camera "
                "cannot see are kept. Publish the LiDAR's frame, and name it as lidar_frame in a calibration"
            )
            lidar = view.header.frame_id
        if lidar is None or same_frame(lidar, given):
            return sweep
        if is_world(given) and not sweep.timed:
            # The points stand still in the world, so seen at the image's time they need no deskewing.
            with suppress(InputError):
                return replace(sweep.moved(self._move(given, lidar, view, odometry, stamp), lidar), stamp=stamp)
        return sweep.moved(self._move(given, lidar, view, odometry, sweep.stamp), lidar)

    def _move(self, given: str, lidar: str, view: View | None, odometry: Odometry | None, stamp: int) -> Array:
        extrinsics = self._extrinsics()
        try:
            if view and lidar == view.header.frame_id:
                return view.rectification.T @ extrinsics.lidar_to_camera(given, view, stamp)
            return extrinsics.link(given, lidar, stamp)
        except InputError as error:
            if odometry and same_frame(odometry.header.frame_id, given):
                return np.linalg.inv(extrinsics.pose_by_odometry(lidar, None, odometry, stamp))
            advice = ", so check the calibration's lidar_frame" * bool(extrinsics.calibration)
            raise InputError(f"the cloud in {given!r} cannot be taken to {lidar!r}{advice}: {error}") from error

    def lidar_of(self, sweep: Sweep) -> str | None:
        given, extrinsics = sweep.header.frame_id, self._extrinsics()
        named = extrinsics.calibration and extrinsics.calibration.named("lidar_frame")
        if is_lidar(given):
            return given
        if named and not is_no_sensor(named):
            return named
        transforms = extrinsics.transforms
        found = [
            one for one in sorted(transforms.frames) if is_lidar(one) and transforms.latest(given, one) is not None
        ]
        candidates = (*[given] * (not is_no_sensor(given)), *found)
        if len(candidates) < 2:
            return next(iter(candidates), None)
        if candidates not in self._chosen and len(sweep.scan.points):
            self._chosen[candidates] = max(candidates, key=lambda one: self._ring_sharpness(sweep, one))
        return self._chosen.get(candidates, candidates[0])

    def _ring_sharpness(self, sweep: Sweep, frame: str) -> float:
        """Only from its own origin do a LiDAR's returns lie at a few elevations."""
        given, extrinsics = sweep.header.frame_id, self._extrinsics()
        to_frame = np.eye(4) if frame == given else extrinsics.link(given, frame, sweep.stamp)
        x, y, z = sample_of(sweep.scan, to_frame)[:, :3].T
        counts = np.unique(np.rint(np.arctan2(z, np.hypot(x, y)) / ELEVATION_STEP), return_counts=True)[1]
        return float(counts @ np.log(counts))
