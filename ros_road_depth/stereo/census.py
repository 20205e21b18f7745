"""The matching cost: a census signature and the horizontal gradient of each pixel."""

import cv2
import numpy as np

from ros_road_depth.stereo.lanes import add, bytes_of, differing_bits, load, minimum, subtract
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel

CENSUS_BYTES = 4
GRADIENT_CAP = 10
# Strong edges are clipped. Half a pixel off, they would lose to the next bar of a fence.
GRADIENT_GAIN, STRONG_GRADIENT = 0.5, 8
# Wide and low, because the disparity of a road changes from row to row.
_NEIGHBOURS = np.array(
    [(y, x) for y in (-1, 0, 1) for x in range(-4, 5) if (y, x) != (0, 0)]
    + [(y, x) for y in (-2, 2) for x in (-2, 0, 2)]
)
_REACH = 4
FLAT_SIDE, FLAT_RANGE = 15, 1


def signatures(grey: Array) -> Array:
    """Height x (CENSUS_BYTES + 1) x width."""
    planes = np.zeros((grey.shape[0], CENSUS_BYTES + 1, grey.shape[1]), np.uint8)
    _census(cv2.copyMakeBorder(grey, _REACH, _REACH, _REACH, _REACH, cv2.BORDER_REPLICATE), _NEIGHBOURS, planes)
    gradient = cv2.Sobel(grey, cv2.CV_8U, 1, 0, scale=GRADIENT_GAIN, delta=STRONG_GRADIENT)
    planes[:, CENSUS_BYTES] = cv2.threshold(gradient, 2 * STRONG_GRADIENT, 0, cv2.THRESH_TRUNC)[1]
    return planes


def featureless(grey: Array) -> Array:
    """Wide patches of one flat tone, such as a burnt-out sky, where any disparity would fit."""
    flat = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((FLAT_SIDE, FLAT_SIDE), np.uint8)) <= FLAT_RANGE
    return cv2.dilate(flat.view(np.uint8), np.ones((FLAT_SIDE, FLAT_SIDE), np.uint8)).view(bool)


def mirrored(planes: Array, levels: int) -> Array:
    """The right image's signatures, laid out so that rising disparities are neighbours in memory."""
    rows = cv2.flip(planes.reshape(-1, planes.shape[2]), 1)
    return cv2.copyMakeBorder(rows, 0, 0, 0, levels, cv2.BORDER_CONSTANT).reshape(*planes.shape[:2], -1)


@kernel
def _census(padded: Array, neighbours: Array, planes: Array) -> None:
    width = planes.shape[2]
    for y in range(planes.shape[0]):
        centre = padded[y + _REACH, _REACH:]
        for bit in range(len(neighbours)):
            other = padded[y + _REACH + neighbours[bit, 0], _REACH + neighbours[bit, 1] :]
            signature, flag = planes[y, bit // 8], np.uint8(1 << bit % 8)
            for x in range(width):
                signature[x] |= flag if other[x] < centre[x] else np.uint8(0)


@inlined
def matching_cost(left: Array, right: Array, y: int, x: int, column: int) -> Array:
    """The cost of one left pixel against the mirrored right pixels from `column` on."""
    stride = right.shape[2]
    start = y * (CENSUS_BYTES + 1) * stride + column
    here, there = bytes_of(left[y, CENSUS_BYTES, x]), load(right, start + CENSUS_BYTES * stride)
    cost = minimum(add(subtract(here, there), subtract(there, here)), bytes_of(GRADIENT_CAP))
    for plane in range(CENSUS_BYTES):
        cost = add(cost, differing_bits(bytes_of(left[y, plane, x]), load(right, start + plane * stride)))
    return cost
