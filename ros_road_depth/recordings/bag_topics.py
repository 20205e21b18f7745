"""Which of a bag's topics are our inputs, and what its static transforms say."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sensor_msgs.msg import CompressedImage

from ros_road_depth.errors import InputError
from ros_road_depth.messages.frames import INPUT_TYPES
from ros_road_depth.messages.poses import decode_transform
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.support.arrays import Array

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
        needed = name == "left_image" or (name.endswith("_info") and name.replace("info", "image") in found)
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
        return [topic for topic in topics if "right" in topic and topic != found["left_image"]]
    return topics


class StaticTransforms:
    def __init__(self, transforms: Iterable[Any]) -> None:
        self._parents = {transform.child_frame_id.lstrip("/"): transform for transform in transforms}

    def __call__(self, source: str, target: str) -> Array:
        (source_root, source_to_root), (target_root, target_to_root) = self._climb(source), self._climb(target)
        if source_root != target_root:
            raise InputError(f"the bag's /tf_static has no transform from {source!r} to {target!r}: give --calibration")
        return np.linalg.inv(target_to_root) @ source_to_root

    def _climb(self, frame: str) -> tuple[str, Array]:
        to_root = np.eye(4)
        for _ in range(len(self._parents) + 1):
            if frame not in self._parents:
                return frame, to_root
            to_root = decode_transform(self._parents[frame]) @ to_root
            frame = self._parents[frame].header.frame_id.lstrip("/")
        raise InputError(f"the bag's /tf_static has a loop through {frame!r}")
