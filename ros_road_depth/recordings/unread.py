"""Sensors whose messages need a decoder of their own, and how to run it."""

import re
from collections.abc import Mapping

# The input that it would be, the type or the topic, what it holds, and the way to decode it.
_DECODERS = (
    ("points", r"velodyne_msgs/", "raw Velodyne packets", "`ros2 run velodyne_pointcloud velodyne_transform_node`"),
    (
        "points",
        r"^ouster\w*/msg/PacketMsg (?!.*imu)",
        "raw Ouster packets",
        "`ros2 launch ouster_ros replay.launch.xml`",
    ),
    ("points", r"/CompressedPointCloud2 ", "compressed clouds", "`ros2 run point_cloud_transport republish`"),
    ("points", r"/msg/CustomMsg ", "Livox's own clouds", "the Livox driver with xfer_format 0"),
    ("points", r"(?i)^\w*(lidar|pandar|hesai|nebula|sense)\w*/msg/\w*(packet|scan|udp)", "raw packets", "its driver"),
    ("left_image", r"/FFMPEGPacket ", "ffmpeg video", "`ros2 run image_transport republish ffmpeg raw`"),
    ("left_image", r"^theora_image_transport/", "Theora video", "`ros2 run image_transport republish theora raw`"),
    ("left_image", r"(?i)^\w+/msg/\w*(video|h26[45])", "video", "a decoder that publishes sensor_msgs/Image"),
)


def unread_sensors(types: Mapping[str, str], found: Mapping[str, str]) -> list[str]:
    """`types` is by topic, and `found` by input. Beside a sensor that is read, its packets are no loss."""
    lacking = {"points", "left_image"} - found.keys()
    lines: dict[str, str] = {}
    for topic, type_name in types.items():
        for name, pattern, content, decoder in _DECODERS:
            is_right = name == "left_image" and "right" in topic and "right_image" not in found
            if (name in lacking or is_right) and re.search(pattern, f"{type_name} {topic}"):
                lines.setdefault(topic, f"{topic} holds {content}, so it is not used: decode it with {decoder}")
    return list(lines.values())
