"""Which of a bag's topics are our inputs."""

import logging
from collections.abc import Mapping

from sensor_msgs.msg import CompressedImage

from ros_road_depth.errors import InputError
from ros_road_depth.messages.frames import INPUT_TYPES
from ros_road_depth.messages.topics import INPUTS

_log = logging.getLogger(__name__)


def find_inputs(types: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """By input: the topic given, or the default one, or else the only candidate. `types` is by topic."""
    found: dict[str, str] = {}
    for name in ("left_image", "right_image", "left_info", "right_info", "points", "odom", "depth"):
        kind, option = INPUT_TYPES[name].__name__, "--" + name.replace("_", "-")
        of_kind = [topic for topic, type_name in types.items() if type_name.endswith(kind)]
        wanted = given.get(name, INPUTS[name]).lstrip("/")
        if exact := [topic for topic in of_kind if topic.lstrip("/") == wanted]:
            found[name] = exact[0]
            continue
        candidates = _candidates(name, of_kind, found)
        needed = name.endswith("_info") and name.replace("info", "image") in found
        if "/" + wanted != INPUTS[name] or (len(candidates) > 1 and name != "odom") or (needed and not candidates):
            raise InputError(
                f"choose the {name} topic with {option}; the {kind} topics are: {', '.join(of_kind) or 'none'}"
            )
        if len(candidates) == 1:
            found[name] = candidates[0]
    if "points" not in found and any(kind.endswith("VelodyneScan") for kind in types.values()):
        _log.warning(
            "the bag has only raw Velodyne packets, so its LiDAR is not used: replay it through "
            "`ros2 run velodyne_pointcloud velodyne_transform_node` to decode them"
        )
    if not found.keys() & {"left_image", "points"}:
        raise InputError(f"there is no Image or PointCloud2 topic; the topics are: {', '.join(types) or 'none'}")
    return found


def message_type(name: str, type_name: str) -> type:
    return CompressedImage if type_name.endswith("CompressedImage") else INPUT_TYPES[name]


def _candidates(name: str, topics: list[str], found: Mapping[str, str]) -> list[str]:
    if name.endswith("_info"):
        image = found.get(name.replace("info", "image"), "")
        camera = image.removesuffix("/compressed").rpartition("/")[0]
        return [topic for topic in topics if image and topic.rpartition("/")[0] == camera]
    if name == "depth":
        return []
    # Beside its raw twin, a compressed topic is no rival.
    twins = {topic + "/compressed" for topic in topics}
    topics = [topic for topic in topics if topic not in twins and not (name.endswith("image") and "depth" in topic)]
    if name == "left_image":
        return [topic for topic in topics if "left" in topic] or topics
    if name == "right_image":
        return [topic for topic in topics if "right" in topic and topic != found.get("left_image", topic)]
    return topics
