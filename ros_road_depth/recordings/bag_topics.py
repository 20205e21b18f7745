"""Which of a bag's topics are our inputs."""

import math
from collections.abc import Callable, Mapping

from sensor_msgs.msg import CameraInfo, CompressedImage

from ros_road_depth.errors import InputError
from ros_road_depth.messages.frames import INPUT_TYPES
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.recordings.livox import LIVOX_TYPES
from ros_road_depth.recordings.unread import unread_sensors

_COMPRESSED = "sensor_msgs/msg/CompressedImage"
_PICTURES = ("sensor_msgs/msg/Image", _COMPRESSED)
TYPES = {
    **dict.fromkeys(("left_image", "right_image"), _PICTURES),
    **dict.fromkeys(("left_info", "right_info"), ("sensor_msgs/msg/CameraInfo",)),
    "points": ("sensor_msgs/msg/PointCloud2", *LIVOX_TYPES),
    "odom": ("nav_msgs/msg/Odometry",),
    "depth": _PICTURES,
}


class Inputs:
    """`topics` holds, by input, the topic given, or the default one, or else the only candidate.

    `notices` tells of each choice among several, and `unread` of each sensor whose messages we cannot decode.
    """

    def __init__(
        self, types: Mapping[str, str], given: Mapping[str, str], first_info: Callable[[str], CameraInfo | None]
    ) -> None:
        """`types` is by topic."""
        self._types, self._first_info, self.topics, self.notices = types, first_info, dict[str, str](), list[str]()
        for name in ("left_image", "left_info", "right_image", "right_info", "points", "odom", "depth"):
            self._choose(name, "/" + given.get(name, INPUTS[name]).lstrip("/"))
        self.unread = unread_sensors(types, self.topics)
        if not self.topics.keys() & {"left_image", "points"}:
            listed = f"there is no Image or PointCloud2 topic; the topics are: {', '.join(types) or 'none'}"
            raise InputError("; ".join([*self.unread, listed]))

    def _of_kind(self, name: str) -> list[str]:
        return [topic for topic, type_name in self._types.items() if type_name in TYPES[name]]

    def _choose(self, name: str, wanted: str) -> None:
        of_kind, option = self._of_kind(name), "--" + name.replace("_", "-")
        exact = [topic for topic in of_kind if "/" + topic.lstrip("/") == wanted]
        candidates = exact or (self._candidates(name) if wanted == INPUTS[name] else [])
        needed = wanted != INPUTS[name] or (name.endswith("_info") and name.replace("info", "image") in self.topics)
        if len(candidates) == 1:
            self.topics[name] = candidates[0]
        elif needed or (candidates and name != "odom"):
            unread = unread_sensors({t: kind for t, kind in self._types.items() if t == wanted}, {})
            kind, listed = INPUT_TYPES[name].__name__, ", ".join(of_kind) or "none"
            raise InputError(
                "; ".join([*unread, f"choose the {name} topic with {option}; the {kind} topics are: {listed}"])
            )
        if name in ("points", "odom") and len(of_kind) > 1 and wanted == INPUTS[name]:
            taken = self.topics.get(name, "none")
            self.notices.append(f"{taken} is used, out of {', '.join(of_kind)}: choose with {option}")

    def _candidates(self, name: str) -> list[str]:
        topics = self._of_kind(name)
        if name.endswith("_info"):
            return self._infos_of(self.topics.get(name.replace("info", "image"), ""))
        if name in ("points", "odom"):
            return topics
        if name == "depth":
            return []
        # Beside its raw twin, a compressed topic is no rival; nor is a raw image beside its camera's rectified one.
        twins = {topic + "/compressed" for topic in topics}
        topics = [topic for topic in topics if topic not in twins and "depth" not in topic.lower()]
        rectified = {_camera_of(topic) for topic in topics if "rect" in topic}
        topics = [topic for topic in topics if "rect" in topic or _camera_of(topic) not in rectified]
        if name == "right_image":
            return self._right_images(topics)
        paired = [one for one in topics if "left" in one and self._is_pair(one, one.replace("left", "right"))]
        rights = {one.replace("left", "right") for one in topics if "left" in one}
        return (
            [topic for topic in paired if "color" in topic]
            or paired
            or [topic for topic in topics if topic not in rights]
        )

    def _right_images(self, topics: list[str]) -> list[str]:
        """Only P makes two cameras a stereo pair, whatever their names."""
        left = self.topics.get("left_image", "")
        if (mirrored := left.replace("left", "right")) != left and mirrored in topics:
            if self._is_pair(left, mirrored):
                return [mirrored]
            self.notices.append(f"{left} and {mirrored} are no stereo pair by their CameraInfo's P: only one is used")
        return [topic for topic in topics if "right" in topic and topic != left and self._is_pair(left, topic)]

    def _is_pair(self, *images: str) -> bool:
        left, right = (next(map(self._first_info, self._infos_of(image)), None) for image in images)
        return bool(left and right and left.p[3] != right.p[3] and math.isclose(left.p[0], right.p[0], rel_tol=0.01))

    def _infos_of(self, image: str) -> list[str]:
        if image and image == self.topics.get("left_image") and "left_info" in self.topics:
            return [self.topics["left_info"]]
        return [topic for topic in self._of_kind("left_info") if image and _camera_of(topic) == _camera_of(image)]


def _camera_of(topic: str) -> str:
    return topic.removesuffix("/compressed").rpartition("/")[0]


def message_type(name: str, type_name: str) -> type:
    return CompressedImage if type_name == _COMPRESSED else INPUT_TYPES[name]
