"""Names for the arrays that stages exchange."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


def packed(array: Array, dtype: DTypeLike = np.float32) -> Array:
    """The one memory layout that kernels are compiled for; any other would compile them again."""
    return np.require(array, dtype, ["C", "A", "W"])
