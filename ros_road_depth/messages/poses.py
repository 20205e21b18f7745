"""Poses, transforms and odometry to and from messages."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from geometry_msgs.msg import Pose, Quaternion, TransformStamped, Vector3
from nav_msgs.msg import Odometry
from std_msgs.msg import Header
from tf_transformations import quaternion_from_matrix

from ros_road_depth.geometry.calibration import Calibration, quaternion_rotation
from ros_road_depth.geometry.scan import Motion
from ros_road_depth.geometry.transforms import rigid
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


def static_transform(calibration: Calibration, stamp: int) -> TransformStamped:
    """The camera as the LiDAR's child."""
    camera_to_lidar = np.linalg.inv(calibration.lidar_pose())
    message = TransformStamped(
        header=header_at(stamp, calibration.lidar_frame), child_frame_id=calibration.camera_frame
    )
    message.transform.rotation = _quaternion(camera_to_lidar)
    _fill(message.transform.translation, camera_to_lidar[:3, 3])
    return message


def decode_transform(message: TransformStamped) -> Array:
    """From the child frame to its parent."""
    rotation = message.transform.rotation
    matrix = quaternion_rotation(np.append(_xyz(rotation), rotation.w), f"the frame {message.child_frame_id}")
    return rigid(matrix, _xyz(message.transform.translation))


def odometry_message(motion: Motion, header: Header, child_frame: str) -> Odometry:
    """Only the twist is known."""
    message = Odometry(header=header, child_frame_id=child_frame)
    _fill(message.twist.twist.linear, motion.linear)
    _fill(message.twist.twist.angular, motion.angular)
    return message


def decode_motion(message: Odometry) -> Motion:
    return Motion(_xyz(message.twist.twist.linear), _xyz(message.twist.twist.angular))


def nearest(messages: Iterable[Any], stamp: int, within: float) -> Any:
    """The message stamped nearest to `stamp`, or None if none is `within` so many nanoseconds."""
    near = (message for message in messages if abs(stamp_of(message) - stamp) <= within)
    return min(near, key=lambda message: abs(stamp_of(message) - stamp), default=None)
