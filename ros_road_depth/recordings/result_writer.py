"""What every kind of result offers to `run`, and the topics that it may hold."""

import difflib
from collections.abc import Collection

from ros_road_depth.errors import InputError
from ros_road_depth.messages.topics import NAMESPACE
from ros_road_depth.pipeline import Result


class ResultWriter:
    def write(self, name: str, result: Result) -> None:
        raise NotImplementedError

    def write_failure(self, name: str, why: str) -> None:
        """For a frame that has no result."""

    def keep(self, name: str) -> bool:
        """Takes over what an earlier run made of the frame, if that is complete."""
        return False

    def leads_in(self, name: str) -> bool:
        """Whether a frame that is kept comes shortly before one that is not."""
        return False


def chosen_topics(text: str, offered: Collection[str]) -> tuple[str, ...]:
    """Those of `offered` that a comma list names: singly, by their group, by their folder's name, or as `all`."""
    chosen = set[str]()
    for given in text.split(","):
        name = given.strip().strip("/").removeprefix(f"{NAMESPACE}/")
        found = {topic for topic in offered if name in ("all", topic, topic.split("/")[0], folder_of(topic))}
        if not found:
            nearest = difflib.get_close_matches(name, offered, n=1, cutoff=0)[0]
            raise InputError(f"this --out has no topic {given!r}: the nearest is {nearest}, of {', '.join(offered)}")
        chosen |= found
    return tuple(topic for topic in offered if topic in chosen)


def folder_of(topic: str) -> str:
    return topic.replace("/", "_")


def stages_for(topics: Collection[str]) -> set[str]:
    stages = {topic.split("/")[0].replace("fused", "fusion") for topic in topics}
    if not {"road/grid", "road/obstacles", "road/clearing", "road/status"}.isdisjoint(topics):
        stages.add("grid")
    return stages
