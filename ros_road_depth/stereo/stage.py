"""The stereo stage."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ros_road_depth.arrays import Array
from ros_road_depth.geometry.camera import StereoRig
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.sgbm import opencv_disparity
from ros_road_depth.stereo.sgm import SemiGlobalMatcher

# Below this, matching noise is as large as the disparity itself.
MIN_DISPARITY = 1.0


@dataclass(frozen=True)
class Disparity:
    """Pixels, with the principal points' offset removed; NaN where invalid."""

    pixels: Array
    focal_baseline: float

    @cached_property
    def depth(self) -> Array:
        return np.float32(self.focal_baseline) / self.pixels


class StereoStage:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings.stereo
        own = self._settings.backend == "sgm"
        self._match = SemiGlobalMatcher(settings.compute.threads) if own else opencv_disparity

    def search_range(self, rig: StereoRig) -> int:
        return min(math.ceil(rig.focal_baseline / self._settings.min_depth), rig.camera.width // 2)

    def __call__(self, left: Array, right: Array, rig: StereoRig) -> Disparity:
        rig.camera.check_fits(left, "left image")
        rig.camera.check_fits(right, "right image")
        left, right = (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in (left, right))
        shift = round(rig.principal_offset)
        if shift:
            move = np.array([[1.0, 0, shift], [0, 1, 0]])
            right = cv2.warpAffine(right, move, rig.camera.size, flags=cv2.INTER_NEAREST)
        pixels = self._match(left, right, self.search_range(rig)) + np.float32(shift - rig.principal_offset)
        pixels[pixels < MIN_DISPARITY] = np.nan
        # DisparityImage carries f and t as float32; rounding alike here keeps nodes and offline runs equal.
        return Disparity(pixels, float(np.float32(rig.camera.fx)) * float(np.float32(rig.baseline)))
