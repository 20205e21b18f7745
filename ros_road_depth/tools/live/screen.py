"""The demo's pictures, drawn from what came over topics."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.grid.layout import Grid
from ros_road_depth.messages.clouds import decode_cloud
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.images import decode_picture, decode_plane
from ros_road_depth.messages.poses import decode_pose
from ros_road_depth.recordings.result_picture import picture_of
from ros_road_depth.recordings.result_video import Video, new_video
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.files import write_png

PICTURE, VIDEO = "demo.png", "demo.mp4"
TOPICS = ("fused/depth", "road/overlay", "road/grid", "road/obstacles", "road/status")
# Drawing runs this many frames behind, by when all of a frame's messages have arrived.
LAG = 3


class Screen:
    def __init__(self, video: Video) -> None:
        self._video, self._frames = video, defaultdict[int, dict[str, Any]](dict)
        self.last: Array | None = None
        self.listeners = {topic: partial(self._receive, topic) for topic in TOPICS}

    def draw(self, leave: int = 0) -> None:
        """A frame that the nodes dropped has no overlay."""
        while len(self._frames) > leave:
            stamp = next(iter(self._frames))
            if {"road/overlay", "road/status"} <= (messages := self._frames.pop(stamp)).keys():
                self.last = _picture(stamp, messages)
                self._video.add(self.last, stamp)

    def _receive(self, topic: str, message: Any) -> None:
        # A short recording that loops brings its stamps again.
        if topic in self._frames.get(stamp := stamp_of(message), ()):
            self.draw(leave=len(self._frames) - 1 - list(self._frames).index(stamp))
        self._frames[stamp][topic] = message
        self.draw(leave=LAG)


@contextmanager
def new_screen(folder: Path) -> Iterator[Screen]:
    with new_video(folder / VIDEO) as video:
        yield (screen := Screen(video))
        screen.draw()
        if screen.last is None:
            raise InputError("no overlay came out: the nodes' log above says why")
        write_png(folder / PICTURE, screen.last)


def _picture(stamp: int, messages: dict[str, Any]) -> Array:
    (status,), overlay = messages["road/status"].status, decode_picture(messages["road/overlay"])
    reason = next(entry.value for entry in status.values if entry.key == "reason")
    depth = decode_plane(messages["fused/depth"], "32FC1") if "fused/depth" in messages else None
    obstacles = decode_cloud(messages["road/obstacles"]).scan.points[:, :3] if "road/obstacles" in messages else None
    grid = _grid(messages["road/grid"]) if "road/grid" in messages else None
    return picture_of(str(stamp), status.message, reason, overlay, depth, grid, obstacles)


def _grid(message: Any) -> Grid:
    cells = np.array(message.data, np.int8).reshape(message.info.height, message.info.width)
    return Grid(cells, message.info.resolution, decode_pose(message.info.origin), np.empty((0, 3)))
