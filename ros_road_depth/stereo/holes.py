"""Holes in a disparity image: filling them, and opening those that the right camera cannot have seen."""

import numpy as np

from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import kernel, single


@kernel
def filled_from_background(disparity: Array) -> Array:
    """Each hole takes the smaller of its two row neighbours; an empty row becomes 0."""
    filled = np.empty_like(disparity)
    for y in range(len(disparity)):
        beside = np.inf
        for x in range(disparity.shape[1]):
            beside = beside if np.isnan(disparity[y, x]) else disparity[y, x]
            filled[y, x] = beside
        beside = np.inf
        for x in range(disparity.shape[1] - 1, -1, -1):
            beside = beside if np.isnan(disparity[y, x]) else disparity[y, x]
            smaller = min(filled[y, x], beside)
            filled[y, x] = smaller if smaller < np.inf else 0
    return filled


@kernel
def unknown_below(disparity: Array, least: float) -> Array:
    known = np.empty_like(disparity)
    for y in range(len(disparity)):
        for x in range(disparity.shape[1]):
            known[y, x] = disparity[y, x] if disparity[y, x] >= single(least) else single(np.nan)
    return known


def seen_from_left(right_plane: Array, disparity: Array) -> Array:
    """For each left pixel, the right image's value at its match."""
    columns = np.rint(np.arange(disparity.shape[1]) - np.nan_to_num(disparity)).astype(int)
    return np.take_along_axis(right_plane, columns.clip(0, disparity.shape[1] - 1), 1)


@kernel
def occluded(disparity: Array, margin: float) -> Array:
    """Pixels whose match is outside the right image, or is taken by a pixel more than `margin` nearer."""
    hidden = np.zeros(disparity.shape, np.bool_)
    nearest = np.empty(disparity.shape[1], np.float32)
    for y in range(len(disparity)):
        nearest[:] = 0
        for x in range(disparity.shape[1] - 1, -1, -1):
            value = disparity[y, x]
            if value > x + 0.5:
                hidden[y, x] = True
            elif value >= 0:
                column = min(int(x - value + 0.5), x)
                hidden[y, x] = nearest[column] > value + margin
                nearest[column] = max(nearest[column], value)
    return hidden
