"""Poses, transforms and odometry to and from messages."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from geometry_msgs.msg import Pose, Quaternion, TransformStamped, Vector3
from nav_msgs.msg import Odometry
from std_msgs.msg import Header
from tf_transformations import quaternion_from_matrix

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.calibration import Calibration, quaternion_rotation
from ros_road_depth.geometry.scan import Motion
from ros_road_depth.geometry.transforms import LEVEL_TO_OPTICAL, checked_rigid, rigid
from ros_road_depth.messages.headers import header_at, stamp_of
from ros_road_depth.support.arrays import Array

MAX_ODOMETRY_AGE = 200_000_000


def _fill(vector: Any, values: Array) -> Any:
    vector.x, vector.y, vector.z = values.tolist()
    return vector


def _xyz(vector: Vector3) -> Array:
    return np.array([vector.x, vector.y, vector.z])


def _quaternion(transform: Array) -> Quaternion:
    return Quaternion(**dict(zip("xyzw", map(float, quaternion_from_matrix(transform)), strict=True)))


def pose_message(transform: Array) -> Pose:
    pose = Pose(orientation=_quaternion(transform))
    _fill(pose.position, transform[:3, 3])
    return pose


def transform_message(child_to_parent: Array, child: str, parent: str, stamp: int) -> TransformStamped:
    message = TransformStamped(header=header_at(stamp, parent), child_frame_id=child)
    message.transform.rotation = _quaternion(child_to_parent)
    _fill(message.transform.translation, child_to_parent[:3, 3])
    return message


def static_transform(calibration: Calibration, stamp: int, rectification: Array | None = None) -> TransformStamped:
    """The camera as the LiDAR's child. A calibration ends in the rectified camera, and TF before the rectification."""
    camera_to_lidar = np.linalg.inv(calibration.lidar_pose()) @ (rigid() if rectification is None else rectification)
    return transform_message(camera_to_lidar, calibration.camera_frame, calibration.lidar_frame, stamp)


def viewpoint_transform(frame: Frame, name: str) -> TransformStamped:
    """A frame with x forward and z up for a viewer, hung on the sensor so that it fits into any TF tree."""
    if frame.camera is None:
        return transform_message(rigid(), name, frame.axes.lidar, frame.stamp)
    return transform_message(frame.axes.rectification.T @ LEVEL_TO_OPTICAL, name, frame.axes.camera, frame.stamp)


def _decode(position: Any, rotation: Any, name: str) -> Array:
    matrix = quaternion_rotation(np.append(_xyz(rotation), rotation.w), name)
    return checked_rigid(rigid(matrix, _xyz(position)), name)


def decode_transform(message: TransformStamped) -> Array:
    """From the child frame to its parent."""
    return _decode(message.transform.translation, message.transform.rotation, f"the frame {message.child_frame_id}")


def decode_pose(pose: Pose) -> Array:
    return _decode(pose.position, pose.orientation, "the odometry")


def odometry_message(motion: Motion, pose: Array | None, header: Header, child_frame: str) -> Odometry:
    message = Odometry(header=header, child_frame_id=child_frame)
    _fill(message.twist.twist.linear, motion.linear)
    _fill(message.twist.twist.angular, motion.angular)
    if pose is not None:
        message.pose.pose = pose_message(pose)
    return message


def tells_pose(recent: Collection[Odometry]) -> bool:
    """Some odometry gives only a twist, and leaves its pose at the origin while it moves."""
    at_origin = all(not _xyz(one.pose.pose.position).any() and _xyz(one.twist.twist.linear).any() for one in recent)
    return len(recent) < 2 or not at_origin


def decode_motion(message: Odometry) -> Motion:
    return Motion(_xyz(message.twist.twist.linear), _xyz(message.twist.twist.angular))


def nearest(messages: Iterable[Any], stamp: int, within: float) -> Any:
    """The message stamped nearest to `stamp`, or None if none is `within` so many nanoseconds."""
    near = (message for message in messages if abs(stamp_of(message) - stamp) <= within)
    return min(near, key=lambda message: abs(stamp_of(message) - stamp), default=None)
