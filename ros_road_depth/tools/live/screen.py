"""The demo's pictures, drawn from what came over topics."""

from collections import deque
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
from ros_road_depth.messages.poses import decode_pose, nearest
from ros_road_depth.recordings.result_picture import picture_of
from ros_road_depth.recordings.result_video import Video, new_video
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.files import write_png

PICTURE, VIDEO = "demo.png", "demo.mp4"
TOPICS = ("road/status", "fused/depth", "road/grid", "road/obstacles")
# Drawing runs this many frames behind, by when all of a frame's messages have arrived.
LAG = 2


class Screen:
    def __init__(self, video: Video) -> None:
        self._video, self._overlays = video, deque[Any]()
        self._recent = {topic: deque[Any](maxlen=5 * LAG) for topic in TOPICS}
        self.last: Array | None = None
        self.listeners = {topic: partial(self._remember, topic) for topic in TOPICS} | {"road/overlay": self._receive}

    def draw(self, leave: int = 0) -> None:
        while len(self._overlays) > leave:
            stamp = stamp_of(overlay := self._overlays.popleft())
            status, *others = (nearest(self._recent[topic], stamp, 0) for topic in TOPICS)
            if status:
                self.last = _picture(overlay, status, *others)
                self._video.add(self.last, stamp)

    def _remember(self, topic: str, message: Any) -> None:
        self._recent[topic].appendleft(message)

    def _receive(self, overlay: Any) -> None:
        self._overlays.append(overlay)
        self.draw(leave=LAG)


@contextmanager
def new_screen(folder: Path) -> Iterator[Screen]:
    with new_video(folder / VIDEO) as video:
        yield (screen := Screen(video))
        screen.draw()
        if screen.last is None:
            raise InputError("no overlay came out: the nodes' log above says why")
        write_png(folder / PICTURE, screen.last)


def _picture(overlay: Any, status: Any, depth: Any, grid: Any, obstacles: Any) -> Array:
    (verdict,) = status.status
    return picture_of(
        str(stamp_of(overlay)),
        verdict.message,
        next(entry.value for entry in verdict.values if entry.key == "reason"),
        decode_picture(overlay),
        depth and decode_plane(depth, "32FC1"),
        grid and _grid(grid),
        obstacles and decode_cloud(obstacles).scan.points[:, :3],
    )


def _grid(message: Any) -> Grid:
    cells = np.array(message.data, np.int8).reshape(message.info.height, message.info.width)
    return Grid(cells, message.info.resolution, decode_pose(message.info.origin), np.empty((0, 3)))
