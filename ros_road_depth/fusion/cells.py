"""What LiDAR, stereo and the image say around each cell of a coarse grid. Depths are given as disparities."""

from typing import NamedTuple

import cv2
import numpy as np

from ros_road_depth.fusion.bias import column_bias
from ros_road_depth.fusion.uncertainty import gaps_between, widest_supported
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import kernel, single

# A cell's side in radians: two of KITTI's pixels.
CELL_RADIANS = 1 / 360
MAX_CELLS = 130_000
# Cells above the top ring in which stereo is still corrected by it.
MARGIN = 4
# Pixels of disparity at which a return counts a quarter towards stereo's local correction.
CLOSE = 0.7
# Cells by which stereo widens an object, and the width under which it may miss one.
HALO, THIN_CELLS = 7, 7
_NONE_FARTHER = 1e4
# The planes of `tight` and `loose`, and of `blend`.
WEIGHT, RESIDUAL = range(2)
COUNT, DISPARITY, GREY, GREY_SQUARED, GREY_TIMES_DISPARITY = range(5)


class Layout(NamedTuple):
    """Cells are `step` pixels a side, and start at the row `top`, since the sky has no returns."""

    step: int
    top: int
    focal_baseline: float


class Cells(NamedTuple):
    """`stereo` is corrected by `bias`, and stands in where `lidar` is unknown. Both are 0 where nothing is known.

    `beside` is the nearest LiDAR depth in the row close by, and `around` is LiDAR's depth without its thin objects.
    `tight` and `loose` are sums over the returns around a cell, and `blend` over the cells around it that LiDAR knows.
    """

    lidar: Array
    stereo: Array
    rating: Array
    grey: Array
    gaps: Array
    widest: Array
    tight: Array
    loose: Array
    nearest: Array
    beside: Array
    around: Array
    farthest: Array
    nearest_stereo: Array
    blend: Array
    bias: Array
    reach: int


def lay_out(camera: Camera, dense: Array, focal_baseline: float) -> Layout:
    step = max(round(camera.fy * CELL_RADIANS), int(np.ceil(np.sqrt(dense.size / MAX_CELLS))))
    step = min(step, min(camera.size) // 8)
    return Layout(step, max(_first_known_row(dense) // step - MARGIN, 0) * step, float(focal_baseline))


def gather_cells(layout: Layout, sparse: Array, dense: Array, disparity: Array, rating: Array, image: Array) -> Cells:
    lidar, stereo, ratings, grey, returns, residuals = _sample(layout, sparse, dense, disparity, rating, image)
    bias, gaps = column_bias(residuals, dense.shape[1]), gaps_between(returns)
    widest = widest_supported(gaps, lidar)
    # Half the usual distance between rings, in cells.
    reach = int(np.clip(np.count_nonzero(lidar > 0) / (np.count_nonzero(gaps == 0) + 1) / 2.5 + 0.5, 1, 8))
    beside = cv2.dilate(lidar, np.ones((1, 2 * HALO + 1), np.uint8))
    around = cv2.morphologyEx(_without_holes(lidar), cv2.MORPH_OPEN, np.ones((1, THIN_CELLS), np.uint8))
    cell_bias = np.ascontiguousarray(bias[:: layout.step])
    votes, moments = _terms(lidar, grey, residuals, cell_bias)
    _correct_and_fill(lidar, stereo, cell_bias)
    window = np.ones((2 * reach + 1, 3), np.uint8)

    def summed(planes: Array, across: int, down: int) -> Array:
        sums = np.empty_like(planes)
        for plane, total in zip(planes, sums, strict=True):
            cv2.sepFilter2D(plane, -1, np.ones(2 * across + 1), np.ones(2 * down + 1), total)
        return sums

    return Cells(
        lidar,
        stereo,
        ratings,
        grey,
        gaps,
        widest,
        summed(votes, 1, reach),
        summed(votes, 3, 2 * reach),
        cv2.dilate(lidar, window),
        beside,
        around,
        cv2.erode(_without_holes(lidar), window),
        cv2.dilate(stereo, np.ones((2 * reach + 3, 7), np.uint8)),
        summed(moments, 2, reach),
        bias,
        reach,
    )


@kernel
def _first_known_row(dense: Array) -> int:
    for y in range(len(dense)):
        known = False
        for x in range(dense.shape[1]):
            known |= dense[y, x] > 0
        if known:
            return y
    return 0


@kernel
def _sample(
    layout: Layout, sparse: Array, dense: Array, disparity: Array, rating: Array, image: Array
) -> tuple[Array, Array, Array, Array, Array, Array]:
    """A cell takes the values of its top left pixel, and any one return within it."""
    step, top, focal_baseline = layout.step, layout.top, single(layout.focal_baseline)
    width = dense.shape[1]
    shape = (len(dense) - top + step - 1) // step, (width + step - 1) // step
    lidar, stereo, ratings = np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(shape, np.float32)
    grey, returns, residuals = np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(shape, np.float32)
    struck, off = np.empty(shape[1] * step, np.float32), np.empty(shape[1] * step, np.float32)
    for row in range(shape[0]):
        y = top + row * step
        struck[:], off[:] = np.nan, np.nan
        for line in range(y, min(y + step, len(dense))):
            for x in range(width):
                hit = sparse[line, x] > 0
                struck[x] = sparse[line, x] if hit else struck[x]
                off[x] = focal_baseline / sparse[line, x] - disparity[line, x] if hit else off[x]
        for column in range(shape[1]):
            first = chosen = np.uint32(column * step)
            for other in range(1, step):
                chosen = chosen if struck[chosen] > 0 else np.uint32(first + other)
            returns[row, column], residuals[row, column] = struck[chosen], off[chosen]
            lidar[row, column], stereo[row, column] = dense[y, first], disparity[y, first]
            ratings[row, column], grey[row, column] = rating[y, first], image[y, first, 1]
        for column in range(shape[1]):
            lidar[row, column] = focal_baseline / lidar[row, column] if lidar[row, column] > 0 else single(0)
    return lidar, stereo, ratings, grey, returns, residuals


@kernel
def _terms(lidar: Array, grey: Array, residuals: Array, bias: Array) -> tuple[Array, Array]:
    """What is summed over a cell's surroundings."""
    height, width = lidar.shape
    votes, moments = np.empty((2, height, width), np.float32), np.empty((5, height, width), np.float32)
    for y in range(height):
        for x in range(width):
            residual = residuals[y, x] - bias[x]
            closeness = single(1) / (single(1) + residual * residual * single(1 / CLOSE**2))
            voting = closeness > 0
            votes[WEIGHT, y, x] = closeness * closeness if voting else single(0)
            votes[RESIDUAL, y, x] = closeness * closeness * residual if voting else single(0)
        for x in range(width):
            known = single(lidar[y, x] > 0)
            shade = known * grey[y, x]
            moments[COUNT, y, x], moments[DISPARITY, y, x], moments[GREY, y, x] = known, lidar[y, x], shade
            moments[GREY_SQUARED, y, x], moments[GREY_TIMES_DISPARITY, y, x] = shade * shade, shade * lidar[y, x]
    return votes, moments


@kernel
def _correct_and_fill(lidar: Array, stereo: Array, bias: Array) -> None:
    """In place, `stereo` loses its bias, and then fills the holes in `lidar`."""
    for y in range(len(lidar)):
        for x in range(len(bias)):
            corrected = stereo[y, x] + bias[x]
            stereo[y, x] = corrected if corrected > 0 else single(0)
            lidar[y, x] = lidar[y, x] if lidar[y, x] > 0 else stereo[y, x]


def _without_holes(disparity: Array) -> Array:
    return cv2.add(disparity, cv2.threshold(disparity, 0, _NONE_FARTHER, cv2.THRESH_BINARY_INV)[1])
