"""Cost filtering in place of the semi-global paths: over cross-shaped regions, or with a guided filter."""

import cv2
import numpy as np

from ros_road_depth.stereo.aggregation import OUT_OF_VIEW_COST
from ros_road_depth.stereo.census import matching_cost
from ros_road_depth.stereo.lanes import LANES, add, load, store, widened, words_of
from ros_road_depth.stereo.sgm import SemiGlobalMatcher
from ros_road_depth.stereo.winner import choose
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import kernel, side_by_side, single

# Pixels that an arm spans at least and at most. Low, because the disparity of a road changes from row to row.
ACROSS, DOWN = (2, 12), (1, 4)
ARM_CONTRAST = 15
# The first mean is scaled up by this, so that bytes keep its fractions.
GAIN = 5.0
# The guided filter's window in pixels, and the variance of grey under which it is a plain mean.
WINDOW, GREY_NOISE = (11, 5), 300.0


class CostFilterMatcher(SemiGlobalMatcher):
    """Mei et al. 2011."""

    description = "cost_filter"
    # Means of costs lie about half as far apart as sums along paths, for a match that is as good.
    full_clarity = 0.33

    def _find_winners(self, left: Array, right: Array, grey: Array, levels: int, fixed: Array, clarity: Array) -> None:
        """A region differs with the order of its arms, so both orders count."""
        costs, across, down = _costs(left, right, levels), (0, 1, *ACROSS), (1, 0, *DOWN)

        def filtered(first: tuple[int, int, int, int], second: tuple[int, int, int, int]) -> Array:
            return _mean_over_arms(_mean_over_arms(costs, grey, *first, GAIN), grey, *second, 1.0)

        one, other = side_by_side(filtered, [(across, down), (down, across)], self._threads)
        choose(one, other, fixed, clarity)


class GuidedFilterMatcher(CostFilterMatcher):
    """Rhemann et al. 2011: within each window, a disparity's cost is taken for a linear function of the grey value."""

    description = "cost_filter, guided"

    def _find_winners(self, left: Array, right: Array, grey: Array, levels: int, fixed: Array, clarity: Array) -> None:
        costs, guide = _costs(left, right, levels), grey.astype(np.float32)
        mean = cv2.blur(guide, WINDOW)
        spread = cv2.blur(guide * guide, WINDOW) - mean * mean + GREY_NOISE

        def filtered(cost: Array) -> Array:
            mean_cost = cv2.boxFilter(cost, cv2.CV_32F, WINDOW)
            slope = (cv2.blur(guide * cost, WINDOW) - mean * mean_cost) / spread
            fitted = cv2.blur(slope, WINDOW) * guide + cv2.blur(mean_cost - slope * mean, WINDOW)
            return cv2.convertScaleAbs(np.maximum(fitted, 0), alpha=GAIN)

        slices = cv2.transpose(costs.reshape(-1, levels)).reshape(levels, *grey.shape)
        smooth = np.stack(side_by_side(filtered, zip(slices), self._threads))
        volume = cv2.transpose(smooth.reshape(levels, -1)).reshape(costs.shape)
        choose(volume, volume, fixed, clarity)


@kernel
def _costs(left: Array, right: Array, levels: int) -> Array:
    height, _, width = left.shape
    costs = np.empty((height, width, levels), np.uint8)
    for y in range(height):
        for x in range(width):
            for level in range(0, levels, LANES):
                store(costs, (y * width + x) * levels + level, matching_cost(left, right, y, x, width - 1 - x + level))
            costs[y, x, x + 1 :] = OUT_OF_VIEW_COST
    return costs


@kernel
def _mean_over_arms(costs: Array, grey: Array, dy: int, dx: int, least: int, most: int, gain: float) -> Array:
    height, width, levels = costs.shape
    means, sums, arms = np.empty_like(costs), np.empty(levels, np.uint16), np.empty(2, np.int64)
    for y in range(height):
        for x in range(width):
            for side in range(2):
                arm, sign = 0, 2 * side - 1
                while arm < most:
                    row, column = y + sign * dy * (arm + 1), x + sign * dx * (arm + 1)
                    if not (0 <= row < height and 0 <= column < width) or (
                        arm >= least and abs(np.int64(grey[row, column]) - np.int64(grey[y, x])) > ARM_CONTRAST
                    ):
                        break
                    arm += 1
                arms[side] = arm
            for level in range(0, levels, LANES):
                total = words_of(0)
                for step in range(-arms[0], arms[1] + 1):
                    total = add(total, widened(load(costs, ((y + step * dy) * width + x + step * dx) * levels + level)))
                store(sums, level, total)
            share = single(gain / (arms[0] + arms[1] + 1))
            for level in range(levels):
                means[y, x, level] = np.int32(single(sums[level]) * share + single(0.5))
    return means
