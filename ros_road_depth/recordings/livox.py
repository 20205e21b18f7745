"""Livox's own cloud message, which its drivers publish by default."""

from operator import attrgetter
from typing import Any

import numpy as np
from rosbags.typesys import get_types_from_msg
from rosbags.typesys.store import Typestore
from sensor_msgs.msg import PointCloud2

from ros_road_depth.messages.clouds import cloud_message
from ros_road_depth.messages.headers import header_at, stamp_of

_PACKAGES = ("livox_ros_driver", "livox_ros_driver2", "livox_interfaces")
LIVOX_TYPES = tuple(f"{package}/msg/CustomMsg" for package in _PACKAGES)
_DEFINITIONS = {
    "CustomPoint": "uint32 offset_time, float32 x, float32 y, float32 z, uint8 reflectivity, uint8 tag, uint8 line",
    "CustomMsg": "std_msgs/Header header, uint64 timebase, uint32 point_num, uint8 lidar_id, uint8[3] rsvd, "
    "CustomPoint[] points",
}


def register_livox(types: Typestore) -> None:
    """For bags that hold no definitions, as Humble records them."""
    for package in _PACKAGES:
        for name, fields in _DEFINITIONS.items():
            types.register(get_types_from_msg(fields.replace(", ", "\n"), f"{package}/msg/{name}"))


def livox_cloud(message: Any) -> PointCloud2:
    columns = np.array(list(map(attrgetter("x", "y", "z", "offset_time"), message.points)), np.float32).reshape(-1, 4)
    columns[:, 3] /= 1e9
    return cloud_message(columns, ("x", "y", "z", "time"), header_at(stamp_of(message), message.header.frame_id))
