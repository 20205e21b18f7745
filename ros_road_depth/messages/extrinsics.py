"""Where the sensors are on the vehicle, and the vehicle in the world: by a calibration file, TF and odometry."""

from collections.abc import Callable, Collection
from typing import Any, Protocol

import cv2
import numpy as np
from nav_msgs.msg import Odometry

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration import Calibration
from ros_road_depth.geometry.transforms import rigid
from ros_road_depth.messages.cameras import View
from ros_road_depth.messages.frame_names import is_no_sensor, is_world, same_frame
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.poses import decode_motion, decode_pose
from ros_road_depth.support.arrays import Array


class Transforms(Protocol):
    @property
    def frames(self) -> Collection[str]: ...

    def __call__(self, source: str, target: str, stamp: int = 0) -> Array:
        """A stamp of 0 asks for the latest. Raises InputError if nothing joins the frames then."""

    def latest(self, source: str, target: str) -> int | None:
        """The last stamp at which the frames are joined: 0 if they always are, and None if never."""


class NoTransforms:
    frames = ()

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

    def link(self, source: str, target: str, stamp: int) -> Array:
        """What is mounted on the vehicle stays where TF last had it. The world does not."""
        try:
            return self.transforms(source, target, stamp)
        except InputError:
            if is_world(source):
                raise
            return self.transforms(source, target)

    def lidar_to_camera(self, lidar_frame: str, view: View, stamp: int = 0) -> Array:
        camera_frame = view.header.frame_id
        if self.calibration and self._describes(lidar_frame):
            return self.calibration.lidar_pose()
        if same_frame(lidar_frame, camera_frame):
            return view.rectification
        if not self.calibration:
            return view.rectification @ self.link(lidar_frame, camera_frame, stamp)
        if not (named := self.calibration.named("lidar_frame")):
            raise InputError(f"the cloud is in {lidar_frame!r}: say in lidar_frame which frame the calibration is for")
        try:
            return self.calibration.lidar_pose() @ self.link(lidar_frame, named, stamp)
        except InputError as error:
            raise InputError(
                f"the calibration is for the frame {named!r}, and TF does not join the cloud's {lidar_frame!r} to it: "
                "correct its lidar_frame"
            ) from error

    def awaited(self, cloud_frame: str, view: View) -> int | None:
        """As `Transforms.latest`, for the link that takes a cloud towards the camera."""
        if self.calibration and self._describes(cloud_frame):
            return 0
        target = self.calibration.lidar_frame if self.calibration else view.header.frame_id
        latest = self.transforms.latest(cloud_frame, target)
        return latest if latest is None or is_world(cloud_frame) else 0

    def _describes(self, lidar_frame: str) -> bool:
        """A calibration that names no frame is for the LiDAR's own, whatever it is called."""
        named = self.calibration and self.calibration.named("lidar_frame")
        if not named:
            return not is_no_sensor(lidar_frame)
        return not lidar_frame or same_frame(named, lidar_frame)

    def _check_camera(self, camera_frame: str, notice: Callable[[str], None]) -> None:
        named = self.calibration and self.calibration.named("camera_frame")
        if named and not same_frame(named, camera_frame):
            text = f"the calibration is for the camera {named!r}, but the image is from {camera_frame!r}"
            if self.transforms.latest(named, camera_frame) is not None:
                raise InputError(f"{text}: give that camera's calibration, or correct camera_frame")
            notice(f"{text}: they are taken to be the same")

    def lidar_place(
        self, lidar_frame: str, view: View | None, odometry: Odometry | None, notice: Callable[[str], None]
    ) -> dict[str, Any]:
        """A Frame's `lidar_to_camera` and `motion`."""
        place: dict[str, Any] = {"lidar_to_camera": None, "motion": None}
        if view:
            self._check_camera(view.header.frame_id, notice)
            place["lidar_to_camera"] = self.lidar_to_camera(lidar_frame, view, stamp_of(view))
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
            name = lidar_frame if lidar_frame and self._describes(lidar_frame) else self.calibration.lidar_frame
            return name, np.linalg.inv(self.calibration.lidar_to_camera), True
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
        if is_lidar and self.calibration and self.calibration.odometry_to_lidar is not None and self._describes(target):
            return self.calibration.odometry_to_lidar
        return self.transforms(odometry.child_frame_id, target)
