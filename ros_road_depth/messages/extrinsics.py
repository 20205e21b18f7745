"""Where the sensors are on the vehicle, and the vehicle in the world: by a calibration file, TF and odometry."""

from collections.abc import Callable
from typing import Any, Protocol

import cv2
import numpy as np
from nav_msgs.msg import Odometry

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration import Calibration
from ros_road_depth.geometry.transforms import rigid
from ros_road_depth.messages.cameras import View
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.poses import decode_motion, decode_pose
from ros_road_depth.support.arrays import Array


class Transforms(Protocol):
    def __call__(self, source: str, target: str, stamp: int = 0) -> Array:
        """A stamp of 0 asks for the latest. Raises InputError if nothing joins the frames then."""

    def latest(self, source: str, target: str) -> int | None:
        """The last stamp at which the frames are joined: 0 if they always are, and None if never."""


class NoTransforms:
    def __call__(self, source: str, target: str, stamp: int = 0) -> Array:
        raise InputError(
            f"the transform from {source!r} to {target!r} is in no calibration file, and only a ROS install has TF: "
            "give a calibration file that has it"
        )

    def latest(self, source: str, target: str) -> int | None:
        return None


class Extrinsics:
    def __init__(self, calibration: Calibration | None, transforms: Transforms) -> None:
        self.calibration, self.transforms = calibration, transforms

    def lidar_to_camera(self, lidar_frame: str, view: View) -> Array:
        if self.calibration:
            return self.calibration.lidar_pose()
        return view.rectification @ self.transforms(lidar_frame, view.header.frame_id)

    def lidar_place(
        self, lidar_frame: str, view: View | None, odometry: Odometry | None, notice: Callable[[str], None]
    ) -> dict[str, Any]:
        """A Frame's `lidar_to_camera` and `motion`."""
        place: dict[str, Any] = {"lidar_to_camera": view and self.lidar_to_camera(lidar_frame, view), "motion": None}
        try:
            if odometry:
                place["motion"] = decode_motion(odometry).seen_from(self._from_odometry(odometry, lidar_frame, True))
        except InputError as error:
            notice(f"scans are not deskewed: {error}")
        return place

    def mount(self, lidar_frame: str, view: View | None) -> tuple[str, Array, bool]:
        """The TF frame that a frame's own axes hang on, the transform to it, and whether it is the LiDAR's."""
        if view is None:
            return lidar_frame, rigid(), True
        if self.calibration and self.calibration.lidar_to_camera is not None:
            return lidar_frame or self.calibration.lidar_frame, np.linalg.inv(self.calibration.lidar_to_camera), True
        return view.header.frame_id, view.rectification.T, False

    def pose_by_tf(self, lidar_frame: str, view: View | None, world: str, stamp: int) -> Array:
        name, to_mount, _ = self.mount(lidar_frame, view)
        return self.transforms(name, world, stamp) @ to_mount

    def pose_by_odometry(self, lidar_frame: str, view: View | None, odometry: Odometry, stamp: int) -> Array:
        """Carried from the odometry's own stamp to `stamp` at its velocity."""
        name, to_mount, is_lidar = self.mount(lidar_frame, view)
        motion, seconds = decode_motion(odometry), (stamp - stamp_of(odometry)) / 1e9
        since = rigid(cv2.Rodrigues(motion.angular * seconds)[0], motion.linear * seconds)
        mount_to_child = np.linalg.inv(self._from_odometry(odometry, name, is_lidar))
        return decode_pose(odometry.pose.pose) @ since @ mount_to_child @ to_mount

    def _from_odometry(self, odometry: Odometry, target: str, is_lidar: bool) -> Array:
        if odometry.child_frame_id == target:
            return rigid()
        if is_lidar and self.calibration and self.calibration.odometry_to_lidar is not None:
            return self.calibration.odometry_to_lidar
        return self.transforms(odometry.child_frame_id, target)
