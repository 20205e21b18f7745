"""The ground's elevation over the level plane, as a raster that is quick to look up."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from ros_road_depth.geometry.ground import Ground
from ros_road_depth.geometry.surface import elevations
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, single
from ros_road_depth.terrain.samples import BANDS_PER_ROOT, WEDGES

# Knots lie a metre apart, out to this many metres on each side.
EXTENT = 80
_AHEAD, _LEFT = np.meshgrid(*[np.arange(-EXTENT, EXTENT + 1, dtype=np.float32)] * 2)
FLAT = np.zeros(_AHEAD.shape, np.float32)


@dataclass(frozen=True)
class Relief:
    """`frame_to_level` ends on the ground under the frame's origin. `knots` are for `ground_at`."""

    frame_to_level: Array
    knots: Array

    @classmethod
    def of_ground(cls, ground: Ground) -> "Relief":
        return cls(ground.camera_to_level, elevations(ground.surface, np.maximum(_AHEAD, 0), _LEFT))

    @property
    def height(self) -> float:
        """Of the frame's origin above the ground."""
        return float(self.frame_to_level[2, 3])


def knots_of(polar: Array, eye: Array) -> Array:
    """From the walk's cells around the LiDAR at `eye`."""
    wrapped = cv2.copyMakeBorder(polar, 0, 0, 1, 1, cv2.BORDER_WRAP)
    places = _polar_places(*(round(4 * float(part)) / 4 for part in eye[:2]))
    return cv2.remap(wrapped, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@cache
def _polar_places(x: float, y: float) -> tuple[Array, Array]:
    wedges = (np.arctan2(_LEFT - y, _AHEAD - x) / (2 * np.pi) + 0.5) * WEDGES + 0.5
    return wedges, np.sqrt(np.hypot(_LEFT - y, _AHEAD - x)) * BANDS_PER_ROOT - 0.5


@inlined
def ground_at(knots: Array, x: float, y: float) -> float:
    x = min(max(x + single(EXTENT), single(0)), single(2 * EXTENT - 0.01))
    y = min(max(y + single(EXTENT), single(0)), single(2 * EXTENT - 0.01))
    i, j, one = np.uint32(x), np.uint32(y), np.uint32(1)
    along, across = x - single(i), y - single(j)
    right = knots[j, i] + along * (knots[j, i + one] - knots[j, i])
    left = knots[j + one, i] + along * (knots[j + one, i + one] - knots[j + one, i])
    return right + across * (left - right)
