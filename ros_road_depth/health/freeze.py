"""Telling when a sensor sends the same data again and again."""

import zlib

import cv2
import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.support.arrays import Array

# In nanoseconds: how long data may repeat while the world is known to change, and while nothing tells.
FROZEN, FROZEN_UNWITNESSED = 250_000_000, 5_000_000_000
# Metres or radians a second, below which the vehicle is at rest.
AT_REST = 0.05
# Grey levels by which a block of the image must change for more than noise.
THUMBNAIL, VISIBLE_CHANGE = (24, 12), 12


class FreezeWatch:
    """A real sensor's noise never repeats, but a simulator's data does while nothing moves.

    So data that repeats is frozen only where something else says that it should have changed.
    """

    def __init__(self) -> None:
        self._prints: dict[str, int] = {}
        self._changed_at: dict[str, int] = {}
        self._lively = set[str]()
        self._view_of_sweep: Array | None = None

    def frozen(self, frame: Frame) -> list[str]:
        """Those of the frame's fields `left`, `right`, `depth` and `scan` that are."""
        data = {"left": frame.left, "right": frame.right, "depth": frame.depth}
        data["scan"] = frame.scan.points[:, :3] if frame.scan and len(frame.scan.points) else None
        prints = {name: _fingerprint(values) for name, values in data.items() if values is not None}
        for name, fingerprint in prints.items():
            if fingerprint != self._prints.get(name):
                self._lively |= {name} & self._prints.keys()
                self._prints[name], self._changed_at[name] = fingerprint, frame.stamp
        ages = {name: frame.stamp - self._changed_at[name] for name in prints}
        if ages.get("scan") == 0 and frame.camera:
            self._view_of_sweep = thumbnail(frame.left)
        return [name for name, age in ages.items() if age >= FROZEN and self._should_have_changed(name, ages, frame)]

    def _should_have_changed(self, name: str, ages: dict[str, int], frame: Frame) -> bool:
        another_changes = any(ages[one] < FROZEN for one in self._lively & ages.keys())
        if frame.motion is None:
            return another_changes or name in self._lively or ("scan" not in ages and ages[name] > FROZEN_UNWITNESSED)
        if max(np.linalg.norm(frame.motion.linear), np.linalg.norm(frame.motion.angular)) > AT_REST:
            return True
        return self._view_has_changed(frame) if name == "scan" else another_changes

    def _view_has_changed(self, frame: Frame) -> bool:
        """At rest an old sweep is still true, until the camera sees something move."""
        if not frame.camera or self._view_of_sweep is None:
            return False
        return bool(cv2.absdiff(thumbnail(frame.left), self._view_of_sweep).max() > VISIBLE_CHANGE)


def _fingerprint(values: Array) -> int:
    rows = 24 if values.shape[1] > 3 else 2000
    return zlib.crc32(values[:: max(len(values) // rows, 1)].tobytes())


def thumbnail(image: Array) -> Array:
    sampled = cv2.resize(image, (4 * THUMBNAIL[0], 4 * THUMBNAIL[1]), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(sampled, THUMBNAIL, interpolation=cv2.INTER_AREA)
