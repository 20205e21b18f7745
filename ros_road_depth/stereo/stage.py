"""The stereo stage."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.camera import Camera, StereoRig
from ros_road_depth.geometry.reduction import depth_for
from ros_road_depth.geometry.vehicle import Vehicle
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.auto import AutoMatcher
from ros_road_depth.stereo.cost_filter import CostFilterMatcher, GuidedFilterMatcher
from ros_road_depth.stereo.match import LOWEST_CONFIDENCE, PLAIN_CONFIDENCE, Matcher
from ros_road_depth.stereo.network import VOLUME_DESIGNS, NetworkMatcher
from ros_road_depth.stereo.sgbm import OpenCvMatcher
from ros_road_depth.stereo.sgm import SemiGlobalMatcher
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import kernel

# Below this, matching noise is as large as the disparity itself.
MIN_DISPARITY = 1.0
_vehicle_of = lru_cache(maxsize=1)(Vehicle)


@dataclass(frozen=True)
class Disparity:
    """Pixels, with the principal points' offset removed; NaN where invalid. The confidence is a Match's."""

    pixels: Array
    focal_baseline: float
    confidence: Array

    @classmethod
    def from_depth(cls, depth: Array, focal_baseline: float) -> "Disparity":
        """For a stereo camera that gives its own depth image, whose error follows the same law."""
        pixels = np.float32(focal_baseline) / np.where((depth > 0.01) & (depth < np.inf), depth, np.float32(np.nan))
        return cls(pixels, focal_baseline, np.full(depth.shape, PLAIN_CONFIDENCE, np.uint8))

    @classmethod
    def from_camera(cls, depth: Array, camera: Camera, settings: Settings) -> "Disparity":
        """A stereo camera's own depth image, which stands in for the stereo stage."""
        depth = depth_for(camera, depth)
        camera.check_fits(depth, "depth image")
        if (vehicle := _vehicle_of(settings.vehicle)).in_view:
            depth = vehicle.erase(depth.copy(), camera)
        return cls.from_depth(depth, camera.fx * settings.fusion.camera_baseline)

    @cached_property
    def depth(self) -> Array:
        return np.float32(self.focal_baseline) / self.pixels


def aligned_right(right: Array, rig: StereoRig) -> Array:
    """Moved by whole pixels, so that its principal point lies on the left image's."""
    if not round(rig.principal_offset):
        return right
    move = np.array([[1.0, 0, round(rig.principal_offset)], [0, 1, 0]])
    return cv2.warpAffine(right, move, rig.camera.size, flags=cv2.INTER_NEAREST)


_FILTERS = {"cross": CostFilterMatcher, "guided": GuidedFilterMatcher}
_MATCHERS: dict[str, Callable[[Settings], Matcher]] = {
    "auto": lambda settings: NetworkMatcher(settings) if settings.stereo.model else AutoMatcher(settings),
    **dict.fromkeys(("ganet", *VOLUME_DESIGNS), NetworkMatcher),
    "cost_filter": lambda settings: _FILTERS[settings.stereo.filter](settings.compute.threads),
    "sgm": lambda settings: SemiGlobalMatcher(settings.compute.threads),
    "sgbm": lambda _: OpenCvMatcher(),
}


class StereoStage:
    def __init__(self, settings: Settings) -> None:
        self._min_depth, self._vehicle = settings.stereo.min_depth, Vehicle(settings.vehicle)
        self.matcher = _MATCHERS[settings.stereo.backend](settings)
        if settings.stereo.model and not isinstance(self.matcher, NetworkMatcher):
            raise InputError(
                f"stereo.model is set, but the backend {settings.stereo.backend} has no network: take auto"
            )

    def search_range(self, rig: StereoRig) -> int:
        return min(math.ceil(rig.focal_baseline / self._min_depth), rig.camera.width // 2)

    def __call__(self, left: Array, right: Array, rig: StereoRig) -> Disparity:
        rig.camera.check_fits(left, "left image")
        rig.camera.check_fits(right, "right image")
        match = self.matcher(left, aligned_right(right, rig), self.search_range(rig))
        pixels = match.pixels + np.float32(round(rig.principal_offset) - rig.principal_offset)
        if self._vehicle.in_view:
            with np.errstate(divide="ignore"):
                pixels[np.isnan(self._vehicle.erase(rig.focal_baseline / pixels, rig.camera))] = np.nan
        confidence = _discard_faint(pixels, match.confidence.copy())
        # DisparityImage carries f and t as float32; rounding alike here keeps nodes and offline runs equal.
        return Disparity(pixels, float(np.float32(rig.camera.fx)) * float(np.float32(rig.baseline)), confidence)


@kernel
def _discard_faint(pixels: Array, confidence: Array) -> Array:
    for y in range(pixels.shape[0]):
        for x in range(pixels.shape[1]):
            valid = pixels[y, x] >= MIN_DISPARITY
            pixels[y, x] = pixels[y, x] if valid else np.float32(np.nan)
            confidence[y, x] = max(confidence[y, x], np.uint8(LOWEST_CONFIDENCE)) if valid else np.uint8(0)
    return confidence
