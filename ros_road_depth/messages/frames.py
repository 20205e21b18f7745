"""A frame as the messages that its drivers would publish."""

from dataclasses import replace
from typing import Any

from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.calibration import Calibration
from ros_road_depth.messages.cameras import info_message
from ros_road_depth.messages.clouds import scan_message
from ros_road_depth.messages.headers import header_at
from ros_road_depth.messages.images import image_message
from ros_road_depth.messages.poses import odometry_message

INPUT_TYPES = {
    "odom": Odometry,
    "left_info": CameraInfo,
    "left_image": Image,
    "right_info": CameraInfo,
    "right_image": Image,
    "points": PointCloud2,
    "depth": Image,
}


def calibration_of(frame: Frame, given: Calibration | None) -> Calibration:
    """The frame's extrinsics, under the frame names of the calibration `given`."""
    return replace(given or Calibration(), lidar_to_camera=frame.lidar_to_camera)


def input_messages(frame: Frame, names: Calibration) -> dict[str, Any]:
    """By input, in the order to publish them. As in ROS's stereo drivers, both cameras use the left one's frame."""
    header = header_at(frame.stamp, names.camera_frame)
    messages = {}
    if frame.motion:
        pose = None if frame.pose is None else frame.pose @ frame.lidar_to_frame
        world = header_at(frame.stamp, frame.axes.world)
        messages["odom"] = odometry_message(frame.motion, pose, world, names.lidar_frame)
    messages["left_info"] = info_message(frame.camera, header)
    messages["left_image"] = image_message(frame.left, header)
    if frame.right is not None:
        messages["right_info"] = info_message(frame.camera, header, frame.rig)
        messages["right_image"] = image_message(frame.right, header)
    if frame.depth is not None:
        messages["depth"] = image_message(frame.depth, header)
    if frame.scan:
        messages["points"] = scan_message(frame.scan, header_at(frame.stamp, names.lidar_frame))
    return messages
