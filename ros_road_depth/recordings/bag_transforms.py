"""A bag's TF tree, for where there is no tf2_ros."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.transforms import rigid
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.poses import decode_transform
from ros_road_depth.support.arrays import Array

# In nanoseconds: how much of the past is kept, as in tf2.
HISTORY = 10_000_000_000


class BagTransforms:
    def __init__(self, static: Iterable[Any]) -> None:
        self.static = {transform.child_frame_id.lstrip("/"): transform for transform in static}
        self._moving: dict[str, list[Any]] = {}

    @property
    def frames(self) -> set[str]:
        links = [*self.static.values(), *(history[-1] for history in self._moving.values())]
        return {name.lstrip("/") for link in links for name in (link.child_frame_id, link.header.frame_id)}

    def add(self, transform: Any) -> None:
        history, stamp = self._moving.setdefault(transform.child_frame_id.lstrip("/"), []), stamp_of(transform)
        del history[bisect_left(history, stamp, key=stamp_of) :]
        del history[: bisect_left(history, stamp - HISTORY, key=stamp_of)]
        history.append(transform)

    def __call__(self, source: str, target: str, stamp: int = 0) -> Array:
        if (path := self._path(source, target)) is None:
            raise InputError(f"the bag's TF has no transform from {source!r} to {target!r}: give --calibration")
        to_common = [rigid(), rigid()]
        for side, children in enumerate(path):
            for child in children:
                to_common[side] = self._to_parent(child, stamp) @ to_common[side]
        return np.linalg.inv(to_common[1]) @ to_common[0]

    def latest(self, source: str, target: str) -> int | None:
        if (path := self._path(source, target)) is None:
            return None
        return min((stamp_of(self._moving[c][-1]) for c in (*path[0], *path[1]) if c not in self.static), default=0)

    def _path(self, source: str, target: str) -> tuple[list[str], list[str]] | None:
        """The frames from each end up to their first common one, without it."""
        up, down = self._ancestry(source), self._ancestry(target)
        common = next((frame for frame in up if frame in down), None)
        return None if common is None else (up[: up.index(common)], down[: down.index(common)])

    def _ancestry(self, frame: str) -> list[str]:
        frames = [frame.lstrip("/")]
        while link := self.static.get(frames[-1]) or self._moving.get(frames[-1], [None])[-1]:
            if (parent := link.header.frame_id.lstrip("/")) in frames:
                raise InputError(f"the bag's TF has a loop through {parent!r}")
            frames.append(parent)
        return frames

    def _to_parent(self, child: str, stamp: int) -> Array:
        if child in self.static or not stamp:
            return decode_transform(self.static.get(child) or self._moving[child][-1])
        history = self._moving[child]
        if not stamp_of(history[0]) <= stamp <= stamp_of(history[-1]):
            raise InputError(f"the bag's TF does not reach the stamp {stamp} for {child!r}")
        index = bisect_left(history, stamp, key=stamp_of)
        before, after = history[max(index - 1, 0)], history[index]
        share = (stamp - stamp_of(before)) / max(stamp_of(after) - stamp_of(before), 1)
        start, end = decode_transform(before), decode_transform(after)
        turn = cv2.Rodrigues(share * cv2.Rodrigues(start[:3, :3].T @ end[:3, :3])[0])[0]
        return rigid(start[:3, :3] @ turn, start[:3, 3] + share * (end[:3, 3] - start[:3, 3]))
