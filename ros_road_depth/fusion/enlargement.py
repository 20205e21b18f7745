"""From a row of cells to a row of pixels."""

import numpy as np

from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel, single

SAME_OBJECT = 0.5


@inlined
def _repeat(row: Array, step: int, pixels: Array) -> None:
    for column in range(len(row)):
        for offset in range(step):
            pixels[np.uint64(column * step + offset)] = row[column]


@kernel
def spread(row: Array, step: int, pixels: Array) -> None:
    """The usual step is passed as a constant, which lets the loop vectorise."""
    if step == 2:
        _repeat(row, 2, pixels)
    else:
        _repeat(row, step, pixels)


@inlined
def _between(one: float, other: float, share: float) -> float:
    """Interpolated within an object, and never from one to the next."""
    return one + share * (other - one) if abs(other - one) < single(SAME_OBJECT) * min(one, other) else one


@inlined
def _stretch(line: Array, step: int, pixels: Array) -> None:
    for column in range(len(line) - 1):
        for offset in range(step):
            pixels[np.uint64(column * step + offset)] = _between(line[column], line[column + 1], single(offset / step))


@kernel
def interpolate(plane: Array, row: int, down: float, step: int, line: Array, pixels: Array) -> None:
    upper, lower = plane[row], plane[min(row + 1, len(plane) - 1)]
    for column in range(len(upper)):
        line[column] = _between(upper[column], lower[column], down)
    line[len(upper)] = line[len(upper) - 1]
    if step == 2:
        _stretch(line, 2, pixels)
    else:
        _stretch(line, step, pixels)
