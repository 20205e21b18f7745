"""The demo's picture and video: the road overlay above the fused depth, as they came over topics."""

from collections import deque
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.images import decode_picture, decode_plane
from ros_road_depth.messages.poses import nearest
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.files import write_png
from ros_road_depth.support.pictures import depth_colours


class Screen:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.picture, self.video = folder / "demo.png", folder / "demo.mp4"
        self._depths: deque[Any] = deque(maxlen=5)
        self._overlays: deque[Any] = deque()
        self._writer: cv2.VideoWriter | None = None
        self._last: Array | None = None
        self.listeners = {"fused/depth": lambda depth: self._depths.appendleft(depth), "road/overlay": self._receive}

    def __enter__(self) -> "Screen":
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if self._overlays:
            self._draw(self._overlays.pop())
        if self._writer is not None and self._last is not None:
            self._writer.release()
            write_png(self.picture, self._last)
        elif error_type is None:
            raise InputError("no overlay came out: the nodes' log above says why")

    def _receive(self, overlay: Any) -> None:
        """Drawing runs one frame behind, by when that frame's depth has surely arrived."""
        self._overlays.append(overlay)
        if len(self._overlays) > 1:
            self._draw(self._overlays.popleft())

    def _draw(self, overlay: Any) -> None:
        top, depth = decode_picture(overlay), nearest(self._depths, stamp_of(overlay), 0)
        picture = np.vstack([top, depth_colours(decode_plane(depth, "32FC1")) if depth else np.zeros_like(top)])
        size = (picture if self._last is None else self._last).shape[1::-1]
        if self._writer is None:
            self._writer = cv2.VideoWriter(str(self.video), cv2.VideoWriter.fourcc(*"mp4v"), 10, size)
            if not self._writer.isOpened():
                raise InputError(f"OpenCV cannot write the video {self.video}")
        self._last = cv2.resize(picture, size)
        self._writer.write(self._last)
