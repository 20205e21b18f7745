"""Helpers for the arrays that stages exchange."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


def packed(array: Array, dtype: DTypeLike = np.float32) -> Array:
    """The one memory layout that kernels are compiled for; any other would compile them again."""
    return np.require(array, dtype, ["C", "A", "W"])


def shrunk(image: Array, size: tuple[int, int]) -> Array:
    """Through twice the size, since averaging by a whole factor is many times faster than by any other."""
    twice = cv2.resize(image, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(twice, size, interpolation=cv2.INTER_AREA)
