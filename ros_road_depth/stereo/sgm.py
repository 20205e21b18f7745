"""Our semi-global matcher: eight paths on a reduced pair, smoothed along each surface and enlarged."""

import math

import cv2
import numpy as np

from ros_road_depth.arrays import Array
from ros_road_depth.kernels import row_bands, side_by_side
from ros_road_depth.stereo.aggregation import jump_penalties, sweep
from ros_road_depth.stereo.census import mirrored, signatures
from ros_road_depth.stereo.lanes import LANES
from ros_road_depth.stereo.refinement import enlarged, smoothed
from ros_road_depth.stereo.winner import INVALID, MAX_LEVELS, SUBPIXELS, choose

FULL_SIZE_PIXELS = 100_000
SPECKLE_PIXELS = 60


class SemiGlobalMatcher:
    def __init__(self, threads: int = 1) -> None:
        self._threads = threads
        self._totals = np.empty(0, np.uint8)

    def __call__(self, left: Array, right: Array, disparities: int) -> Array:
        """Disparity of a grey pair in pixels, searched to at least `disparities`; NaN where invalid."""
        reduction = max(1 if left.size <= FULL_SIZE_PIXELS else 2, math.ceil(disparities / MAX_LEVELS))
        levels = LANES * math.ceil(disparities / reduction / LANES)
        fixed = self._match(_reduced(left, reduction), _reduced(right, reduction), levels)
        cv2.filterSpeckles(fixed, INVALID, SPECKLE_PIXELS, SUBPIXELS)
        coarse = smoothed(cv2.medianBlur(fixed, 3)) * np.float32(reduction / SUBPIXELS)
        return enlarged(coarse, reduction)[: left.shape[0], : left.shape[1]]

    def _match(self, left: Array, right: Array, levels: int) -> Array:
        if self._totals.shape != (2, *left.shape, levels):
            # Kept between frames: fresh pages of this size cost more than the sweeps that fill them.
            self._totals = np.empty((2, *left.shape, levels), np.uint8)
        forward, backward = self._totals
        left_planes, right_planes = side_by_side(signatures, [(left,), (right,)], self._threads)
        inputs = left_planes, mirrored(right_planes, levels), left, jump_penalties()
        side_by_side(sweep, [(*inputs, 1, forward), (*inputs, -1, backward)], self._threads)
        fixed = np.empty(left.shape, np.int16)
        bands = row_bands(len(left), self._threads)
        side_by_side(choose, [(forward, backward, *band, fixed) for band in bands], self._threads)
        return fixed


def _reduced(grey: Array, reduction: int) -> Array:
    height, width = grey.shape
    padded = cv2.copyMakeBorder(grey, 0, -height % reduction, 0, -width % reduction, cv2.BORDER_REPLICATE)
    return cv2.resize(padded, None, fx=1 / reduction, fy=1 / reduction, interpolation=cv2.INTER_AREA)
