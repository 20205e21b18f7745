"""A network of one hidden layer that, for each cell, weighs several readings of its depth and says how sure it is."""

from typing import NamedTuple

import numpy as np

from ros_road_depth.fusion.cells import (
    COUNT,
    DISPARITY,
    GREY,
    GREY_SQUARED,
    GREY_TIMES_DISPARITY,
    RESIDUAL,
    WEIGHT,
    Cells,
)
from ros_road_depth.settings import NO_MODEL
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel, single
from ros_road_depth.support.tables import read_table

# The readings of a cell's depth. Stereo is also moved onto the nearest returns, and onto all those around. The last
# four are the LiDAR's depth around the cell: its extremes, its mean, and its fit to the image's grey values.
READINGS = 8
LIDAR, STEREO, STEREO_ON_NEAREST, STEREO_ON_AROUND, NEAREST, FARTHEST, MEAN, FITTED = range(READINGS)
# Each reading but the first gives two features, and these follow.
FEATURES, HIDDEN = 2 * (READINGS - 1) + 6, 16
COVERAGE, BEHIND_AN_EDGE, RATING, DISTANCE, GAP, RING_SPACING = range(FEATURES - 6, FEATURES)
# These readings are surfaces that a sensor measured. The result stays near one of them, so that it never floats
# between two objects: within both a share of its disparity and some pixels, or within a smaller share.
MEASURED = (LIDAR, STEREO_ON_AROUND, NEAREST, FARTHEST)
NEAR, NEAR_PIXELS, ALWAYS_NEAR = 0.25, 2.5, 0.05
GREY_NOISE = 100.0
# Keeps a divisor above zero.
_SMALL = 0.05
# No reading has less than this share of the least LiDAR disparity around it.
LEAST_SHARE = 0.6
LAYER_SHAPES = (HIDDEN, FEATURES + 1), (READINGS + 1, HIDDEN + 1)
# For the fixed rule: the relative uncertainty where the sensors agree, and where not.
AGREED_DOUBT, DISPUTED_DOUBT = 0.01, 0.3


class Weights(NamedTuple):
    """The last column of each layer is its bias. The last output is the logarithm of the relative uncertainty."""

    hidden: Array
    output: Array


def load_weights(model: str) -> Weights:
    return _fixed_rule() if model == NO_MODEL else read_table(model, "fusion", "fusion", _weights_of)


def _weights_of(layers: dict[str, list[list[float]]]) -> Weights:
    weights = Weights(*(np.array(layers[name], np.float32) for name in Weights._fields))
    if (shapes := tuple(layer.shape for layer in weights)) != LAYER_SHAPES:
        raise ValueError(f"its layers are {shapes}, not {LAYER_SHAPES}")
    return weights


def _fixed_rule() -> Weights:
    """Learned from no data: the mean of LiDAR and of stereo moved onto it, less sure the more they differ."""
    hidden, output = (np.zeros(shape, np.float32) for shape in LAYER_SHAPES)
    hidden[0, 2 * STEREO_ON_AROUND - 1] = 1
    output[:READINGS, -1] = -30
    output[[LIDAR, STEREO_ON_AROUND], -1] = 0
    output[READINGS, [-1, 0]] = np.log(AGREED_DOUBT), np.log(DISPUTED_DOUBT / AGREED_DOUBT)
    return Weights(hidden, output)


@kernel
def describe_row(cells: Cells, y: int, readings: Array, features: Array) -> None:
    """Fill READINGS x width disparities, and FEATURES x width numbers between -1 and 1."""
    _read_the_sensors(cells, y, readings)
    _read_the_lidar_around(cells, y, readings)
    _compare_with_the_lidar(cells, y, readings, features)
    _describe_the_support(cells, y, features)


@inlined
def _read_the_sensors(cells: Cells, y: int, readings: Array) -> None:
    lidar, stereo = cells.lidar[y], cells.stereo[y]
    for x in range(len(lidar)):
        readings[LIDAR, x] = lidar[x]
        readings[STEREO, x] = stereo[x] if stereo[x] > 0 else lidar[x]
    for index, sums in ((STEREO_ON_NEAREST, cells.tight), (STEREO_ON_AROUND, cells.loose)):
        weight, total, reading = sums[WEIGHT, y], sums[RESIDUAL, y], readings[index]
        for x in range(len(lidar)):
            reading[x] = stereo[x] + total[x] / (weight[x] + single(0.02)) if stereo[x] > 0 else lidar[x]


@inlined
def _read_the_lidar_around(cells: Cells, y: int, readings: Array) -> None:
    lidar, nearest, farthest, grey, sums = (
        cells.lidar[y],
        cells.nearest[y],
        cells.farthest[y],
        cells.grey[y],
        cells.blend,
    )
    for x in range(len(lidar)):
        readings[NEAREST, x], readings[FARTHEST, x] = nearest[x], farthest[x]
    count, total, shades = sums[COUNT, y], sums[DISPARITY, y], sums[GREY, y]
    squares, products = sums[GREY_SQUARED, y], sums[GREY_TIMES_DISPARITY, y]
    for x in range(len(lidar)):
        share = single(1) / max(count[x], single(_SMALL))
        mean, shade = total[x] * share, shades[x] * share
        slope = (products[x] * share - shade * mean) / (squares[x] * share - shade * shade + single(GREY_NOISE))
        readings[MEAN, x] = mean if count[x] > 0 else lidar[x]
        readings[FITTED, x] = mean + slope * (grey[x] - shade) if count[x] > 0 else lidar[x]


@inlined
def _compare_with_the_lidar(cells: Cells, y: int, readings: Array, features: Array) -> None:
    lidar, farthest = cells.lidar[y], cells.farthest[y]
    for index in range(1, READINGS):
        reading, signed, relative = readings[index], features[2 * index - 2], features[2 * index - 1]
        for x in range(len(lidar)):
            reading[x] = max(reading[x], single(LEAST_SHARE) * farthest[x])
            offset = reading[x] - lidar[x]
            signed[x] = offset / (abs(offset) + single(0.5) + single(0.02) * lidar[x])
            relative[x] = abs(offset) / (abs(offset) + single(0.15) * lidar[x] + single(_SMALL))


@inlined
def _describe_the_support(cells: Cells, y: int, features: Array) -> None:
    lidar, stereo, count, seen = cells.lidar[y], cells.stereo[y], cells.blend[COUNT, y], cells.nearest_stereo[y]
    rating, gaps, whole = cells.rating[y], cells.gaps[y], single(1 / (5 * (2 * cells.reach + 1)))
    for x in range(len(lidar)):
        features[COVERAGE, x] = count[x] * whole
        features[BEHIND_AN_EDGE, x] = (seen[x] - stereo[x]) / (seen[x] - stereo[x] + single(1.5))
    for x in range(len(lidar)):
        features[RATING, x] = rating[x] * single(1 / 255) if stereo[x] > 0 else single(0)
        features[DISTANCE, x] = single(5) / (lidar[x] + single(5))
    for x in range(len(lidar)):
        features[GAP, x] = single(gaps[x]) / (single(gaps[x]) + single(2))
    features[RING_SPACING] = min(single(cells.reach / 4), single(1))


@inlined
def _exp(value: float) -> float:
    """To 6 %, from a float's bits, because the real one does not vectorise."""
    return single(
        np.int32(max(value, single(-30)) * single(2**23 / np.log(2)) + single(126.957 * 2**23)).view(np.float32)
    )


@inlined
def _layer(weights: Array, count: int, inputs: Array, outputs: Array, floor: float) -> None:
    """`count` is a constant, so that the sum unrolls and the loop over cells vectorises."""
    for unit in range(len(outputs)):
        own, output = weights[unit], outputs[unit]
        for x in range(len(output)):
            total = own[count]
            for index in range(count):
                total += own[index] * inputs[index, x]
            output[x] = max(total, single(floor))


@kernel
def refine(cells: Cells, weights: Weights) -> tuple[Array, Array]:
    """Each cell's disparity, and its depth's standard deviation as a share of that depth."""
    height, width = cells.lidar.shape
    disparity, doubt = np.empty((height, width), np.float32), np.empty((height, width), np.float32)
    readings, features = np.empty((READINGS, width), np.float32), np.empty((FEATURES, width), np.float32)
    hidden, logits = np.empty((HIDDEN, width), np.float32), np.empty((READINGS + 1, width), np.float32)
    best, shares, mean = np.empty(width, np.float32), np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(height):
        describe_row(cells, y, readings, features)
        _layer(weights.hidden, FEATURES, features, hidden, 0.0)
        _layer(weights.output, HIDDEN, hidden, logits, -1e3)
        best[:], shares[:], mean[:] = -np.inf, 0, 0
        for index in range(READINGS):
            for x in range(width):
                best[x] = max(best[x], logits[index, x])
        for index in range(READINGS):
            for x in range(width):
                share = _exp(logits[index, x] - best[x])
                shares[x] += share
                mean[x] += share / readings[index, x]
        for x in range(width):
            mean[x], doubt[y, x] = shares[x] / mean[x], _exp(logits[READINGS, x])
        _move_onto_a_surface(mean, readings, disparity[y])
    return disparity, doubt


@kernel
def _move_onto_a_surface(mean: Array, readings: Array, moved: Array) -> None:
    moved[:] = np.inf
    for index in MEASURED:
        surface = readings[index]
        for x in range(len(mean)):
            reach = max(min(single(NEAR) * surface[x], single(NEAR_PIXELS)), single(ALWAYS_NEAR) * surface[x])
            option = min(max(mean[x], surface[x] - reach), surface[x] + reach)
            moved[x] = option if abs(option - mean[x]) < abs(moved[x] - mean[x]) else moved[x]
