"""Telling when a camera that still sends images sees nothing."""

import zlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ros_road_depth.arrays import Array
from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame

BLACK, WHITE = 6, 250
# The share of pixels that may be otherwise: hot pixels, or a stamp burnt into a corner.
EXCEPTIONS = 0.005
FROZEN_FRAMES = 4
# In nanoseconds.
FROZEN_ALONE, MAX_GAP = 5_000_000_000, 500_000_000


def check_exposure(image: Array, name: str) -> None:
    sample = image[::8, ::8]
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
        prints = {name: zlib.crc32(values[:: max(len(values) // 64, 1)].tobytes()) for name, values in sensors.items()}
        continues = 0 < stamp - self._stamp <= MAX_GAP and prints.keys() == self._last.keys()
        changed = {name for name in prints if not continues or prints[name] != self._last[name]}
        self._last, self._stamp = prints, stamp
        self._changed_at = stamp if changed else self._changed_at
        self._repeats = {name: self._repeats.get(name, 0) + 1 for name in prints if changed and name not in changed}
        if len(prints) == 1:
            return list(prints) * (stamp - self._changed_at > FROZEN_ALONE)
        return [name for name in ("left", "right") if self._repeats.get(name, 0) >= FROZEN_FRAMES]

    def checked(self, frame: Frame) -> Frame:
        """Without a frozen right image. A frozen left one leaves nothing to work on."""
        sensors = {"left": frame.left, "right": frame.right, "scan": frame.scan.points if frame.scan else None}
        frozen = self.frozen(frame.stamp, {name: values for name, values in sensors.items() if values is not None})
        if "left" in frozen:
            raise frozen_error("left")
        return replace(frame, right=None, problems=[*frame.problems, str(frozen_error("right"))]) if frozen else frame


def frozen_error(side: str) -> InputError:
    return InputError(f"the {side} image is frozen, so that camera counts as lost: restart its driver")
