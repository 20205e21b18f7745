"""Telling when a camera that still sends images sees nothing."""

import zlib
from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.geometry.scan import Scan
from ros_road_depth.support.arrays import Array

BLACK, WHITE = 6, 250
# The share of pixels that may be otherwise: hot pixels, or a stamp burnt into a corner.
EXCEPTIONS = 0.005
SAMPLE_SIZE = (48, 32)
FROZEN_FRAMES = 4
# In nanoseconds.
FROZEN_ALONE, MAX_GAP = 5_000_000_000, 500_000_000


def check_exposure(image: Array, name: str) -> None:
    sample = cv2.resize(image, SAMPLE_SIZE, interpolation=cv2.INTER_NEAREST)
    for fault, usable in (("black", sample > BLACK), ("saturated", sample < WHITE)):
        if np.count_nonzero(usable) < EXCEPTIONS * sample.size:
            raise InputError(f"the {name} is {fault}, so that camera counts as lost: check its cover and exposure")


class FreezeWatch:
    """A real sensor's noise never repeats, but a simulator's picture does while nothing moves.

    So a camera is frozen when it repeats while another sensor keeps changing, or, being alone, for several seconds.
    """

    def __init__(self) -> None:
        self._last: dict[str, int] = {}
        self._repeats: dict[str, int] = {}
        self._stamp = self._changed_at = 0

    def frozen(self, stamp: int, sensors: Mapping[str, Array]) -> list[str]:
        """Those of "left" and "right" that are frozen."""
        prints = {name: zlib.crc32(values[:: max(len(values) // 24, 1)].tobytes()) for name, values in sensors.items()}
        continues = 0 < stamp - self._stamp <= MAX_GAP and prints.keys() == self._last.keys()
        changed = {name for name in prints if not continues or prints[name] != self._last[name]}
        self._last, self._stamp = prints, stamp
        self._changed_at = stamp if changed else self._changed_at
        self._repeats = {name: self._repeats.get(name, 0) + 1 for name in prints if changed and name not in changed}
        if len(prints) == 1:
            return list(prints) * (stamp - self._changed_at > FROZEN_ALONE)
        return [name for name in ("left", "right") if self._repeats.get(name, 0) >= FROZEN_FRAMES]

    def lost_right(self, stamp: int, left: Array, right: Array | None, scan: Scan | None) -> InputError | None:
        """Why the right image is of no use, if it is frozen. A frozen left one leaves nothing to work on."""
        sensors = {"left": left, "right": right, "scan": scan.points if scan else None}
        frozen = self.frozen(stamp, {name: values for name, values in sensors.items() if values is not None})
        if not frozen:
            return None
        error = InputError(f"the {frozen[0]} image is frozen, so that camera counts as lost: restart its driver")
        if frozen[0] == "left":
            raise error
        return error

    def checked(self, frame: Frame) -> Frame:
        error = self.lost_right(frame.stamp, frame.left, frame.right, frame.scan)
        return replace(frame, right=None, problems=[*frame.problems, str(error)]) if error else frame
