"""Where the LiDAR is: from a calibration file, or else from a tree of transforms."""

from collections.abc import Callable, Iterable

from nav_msgs.msg import Odometry

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration import Calibration
from ros_road_depth.geometry.scan import Motion
from ros_road_depth.messages.cameras import View
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.poses import MAX_ODOMETRY_AGE, decode_motion, nearest
from ros_road_depth.support.arrays import Array

# Takes a source and a target frame, and raises InputError if nothing joins them.
Lookup = Callable[[str, str], Array]


class Extrinsics:
    def __init__(self, calibration: Calibration | None, lookup: Lookup | None) -> None:
        self._calibration, self._lookup = calibration, lookup

    def lidar_to_camera(self, lidar_frame: str, view: View) -> Array:
        if self._calibration:
            return self._calibration.lidar_pose()
        return view.rectification @ self._transform(lidar_frame, view.header.frame_id)

    def lidar_motion(self, lidar_frame: str, view: View, recent: Iterable[Odometry]) -> Motion | None:
        odometry = nearest(recent, stamp_of(view), MAX_ODOMETRY_AGE)
        if odometry is None:
            return None
        motion = decode_motion(odometry)
        if odometry.child_frame_id == lidar_frame:
            return motion
        known = self._calibration.odometry_to_lidar if self._calibration else None
        return motion.seen_from(self._transform(odometry.child_frame_id, lidar_frame) if known is None else known)

    def _transform(self, source: str, target: str) -> Array:
        if self._lookup is None:
            raise InputError(
                f"the transform from {source!r} to {target!r} is in no calibration file, and TF is not in use: "
                "give a calibration file that has it"
            )
        return self._lookup(source.lstrip("/"), target.lstrip("/"))
