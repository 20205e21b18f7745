"""Our semi-global matcher: eight paths on a reduced pair, smoothed along each surface and enlarged."""

import math

import cv2
import numpy as np

from ros_road_depth.stereo.aggregation import Sweep
from ros_road_depth.stereo.census import featureless, mirrored, signatures
from ros_road_depth.stereo.lanes import LANES
from ros_road_depth.stereo.match import Match
from ros_road_depth.stereo.refinement import enlarged, smoothed
from ros_road_depth.stereo.winner import INVALID, MAX_LEVELS, SUBPIXELS, choose
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import side_by_side

FULL_SIZE_PIXELS = 100_000
SPECKLE_PIXELS = 60
# Few enough to stay in the cache until their winners are chosen.
BAND_ROWS = 12


def grey(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def reduction_for(pixels: int, disparities: int) -> int:
    """A wider range is matched at a smaller size, so the work never grows faster than the image."""
    return max(1 if pixels <= FULL_SIZE_PIXELS else 2, math.ceil(disparities / MAX_LEVELS))


def reduced(image: Array, reduction: int, multiple: int = 1) -> Array:
    """Padded at the bottom and right, so that the result's sides divide by `multiple`."""
    down, across = (-side % (reduction * multiple) for side in image.shape[:2])
    padded = cv2.copyMakeBorder(image, 0, down, 0, across, cv2.BORDER_REPLICATE)
    return cv2.resize(padded, None, fx=1 / reduction, fy=1 / reduction, interpolation=cv2.INTER_AREA)


class SemiGlobalMatcher:
    description = "sgm"
    # On KITTI's training pairs, the error is inversely proportional to clarity up to this one.
    full_clarity = 0.65

    def __init__(self, threads: int = 1) -> None:
        self._threads = threads
        self._stored = np.empty(0, np.uint8)

    def __call__(self, left: Array, right: Array, disparities: int) -> Match:
        reduction = reduction_for(left.shape[0] * left.shape[1], disparities)
        coarse = self.match(reduced(grey(left), reduction), reduced(grey(right), reduction), disparities / reduction)
        return enlarged(coarse, reduction, left.shape)

    def match(self, left: Array, right: Array, disparities: float) -> Match:
        """The same for a grey pair at its own size, with up to MAX_LEVELS disparities."""
        levels = LANES * math.ceil(disparities / LANES)
        left_planes, right_planes = side_by_side(signatures, [(left,), (right,)], self._threads)
        fixed, clarity = np.empty(left.shape, np.int16), np.empty(left.shape, np.uint8)
        self._find_winners(left_planes, mirrored(right_planes, levels), left, levels, fixed, clarity)
        fixed[featureless(left)] = INVALID
        cv2.filterSpeckles(fixed, INVALID, SPECKLE_PIXELS, SUBPIXELS)
        clarity[fixed < 0] = 0
        confidence = cv2.blur(cv2.convertScaleAbs(clarity, alpha=1 / self.full_clarity), (3, 3))
        # Pinholes and the rim of a hole take their nearest neighbour: an object is safer too wide than too thin.
        fixed = np.where(fixed < 0, cv2.dilate(fixed, np.ones((3, 3), np.uint8)), fixed)
        return Match(smoothed(cv2.medianBlur(fixed, 3)) * np.float32(1 / SUBPIXELS), confidence)

    def _find_winners(self, left: Array, right: Array, grey: Array, levels: int, fixed: Array, clarity: Array) -> None:
        """Each sweep stores its first half. In its second it meets what the other stored, so one volume is enough."""
        (height, width), middle = grey.shape, len(grey) // 2
        if self._stored.shape != (height, width, levels):
            # Kept between frames: fresh pages of this size cost more than the sweeps that fill them.
            self._stored = np.empty((height, width, levels), np.uint8)
        stored, (down, up) = self._stored, (Sweep(left, right, grey, levels, direction) for direction in (1, -1))

        def finish(sweep: Sweep, bands: list[tuple[int, int]]) -> None:
            totals = np.empty((BAND_ROWS, width, levels), np.uint8)
            for top, end in bands:
                sweep.advance(top, totals[: end - top])
                choose(stored[top:end], totals[: end - top], fixed[top:end], clarity[top:end])

        side_by_side(Sweep.advance, [(down, 0, stored[:middle]), (up, middle, stored[middle:])], self._threads)
        side_by_side(finish, [(down, _bands(middle, height)), (up, _bands(0, middle)[::-1])], self._threads)


def _bands(top: int, end: int) -> list[tuple[int, int]]:
    return [(start, min(start + BAND_ROWS, end)) for start in range(top, end, BAND_ROWS)]
