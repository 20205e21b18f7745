"""From a reduced disparity image to a full-size one."""

import cv2
import numpy as np

from ros_road_depth.stereo.match import Match
from ros_road_depth.stereo.winner import INVALID, SUBPIXELS
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import kernel, single

SAME_SURFACE = SUBPIXELS * 3 // 2
_ACROSS, _DOWN = 4, 2


def smoothed(fixed: Array) -> Array:
    """Average each pixel with opposite pairs of neighbours on its surface, which leaves any plane as it is."""
    return _smooth(cv2.copyMakeBorder(fixed, _DOWN, _DOWN, _ACROSS, _ACROSS, cv2.BORDER_CONSTANT, value=(INVALID,)))


@kernel
def _smooth(padded: Array) -> Array:
    height, width = padded.shape[0] - 2 * _DOWN, padded.shape[1] - 2 * _ACROSS
    result = np.empty((height, width), np.float32)
    total, count = np.empty(width, np.int16), np.empty(width, np.int16)
    for y in range(height):
        centre = padded[y + _DOWN, _ACROSS:]
        total[:], count[:] = 0, 1
        for dy in range(_DOWN + 1):
            for dx in range(-_ACROSS if dy else 1, _ACROSS + 1):
                one, opposite = padded[y + _DOWN + dy, _ACROSS + dx :], padded[y + _DOWN - dy, _ACROSS - dx :]
                for x in range(width):
                    a, b = np.int16(one[x] - centre[x]), np.int16(opposite[x] - centre[x])
                    near = max(abs(a), abs(b)) <= np.int16(SAME_SURFACE)
                    total[x] += np.int16(a + b) if near else np.int16(0)
                    count[x] += np.int16(2) if near else np.int16(0)
        for x in range(width):
            value = single(centre[x]) + single(total[x]) / single(count[x])
            result[y, x] = value if centre[x] >= 0 else single(np.nan)
    return result


def enlarged(match: Match, reduction: int, shape: tuple[int, ...]) -> Match:
    """At full size, with disparity interpolated within a surface, but never across a depth edge or into a hole."""
    coarse = match.pixels * single(reduction)
    smooth = cv2.resize(coarse, None, fx=reduction, fy=reduction, interpolation=cv2.INTER_LINEAR)
    _keep_edges(smooth, coarse, reduction)
    confidence = cv2.resize(match.confidence, None, fx=reduction, fy=reduction, interpolation=cv2.INTER_LINEAR)
    return Match(smooth[: shape[0], : shape[1]], confidence[: shape[0], : shape[1]])


@kernel
def _keep_edges(smooth: Array, coarse: Array, reduction: int) -> None:
    nearest = np.empty(smooth.shape[1], np.float32)
    tolerance = single(0.25 * reduction)
    for row in range(coarse.shape[0]):
        for offset in range(reduction):
            for x in range(coarse.shape[1]):
                nearest[x * reduction + offset] = coarse[row, x]
        for y in range(row * reduction, (row + 1) * reduction):
            for x in range(len(nearest)):
                smooth[y, x] = smooth[y, x] if abs(smooth[y, x] - nearest[x]) < tolerance else nearest[x]
