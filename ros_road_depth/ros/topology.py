"""The nodes and the input topics: one table for the launch file, `road-depth nodes`, the player and bags."""

from collections.abc import Collection, Mapping

from ros_road_depth.messages.topics import INPUTS

# Where frame_sync passes its chosen frames on, within the namespace.
FRAME = {
    "left_image": "frame/left/image_rect",
    "left_info": "frame/left/camera_info",
    "right_image": "frame/right/image_rect",
    "right_info": "frame/right/camera_info",
    "points": "frame/points",
}
# Each node, and the sensor that it needs.
NODES = {
    "frame_sync": "camera",
    "lidar_depth": "lidar",
    "stereo_depth": "stereo",
    "mono_depth": "camera",
    "depth_fusion": "camera",
    "road_fusion": "camera",
}
ALL_NODES = "all_nodes"
# The exit status of a node that cannot start as it is configured.
MISCONFIGURED = 2


def nodes_for(sensors: Collection[str]) -> list[str]:
    return [name for name, sensor in NODES.items() if sensor in ("camera", *sensors)]


def executables_for(sensors: Collection[str], single_process: bool) -> list[str]:
    return [ALL_NODES] if single_process else nodes_for(sensors)


def remappings(topics: Mapping[str, str]) -> list[tuple[str, str]]:
    """A relative name is taken from the root, where drivers publish, not from the nodes' namespace."""
    return [(INPUTS[name], "/" + topic.lstrip("/")) for name, topic in topics.items()]
