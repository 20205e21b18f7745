"""Confidence is a depth's standard deviation on a logarithmic scale: 255 is 1 cm, and each 20 less doubles it."""

import numpy as np

from ros_road_depth.support.kernels import inlined, single

_FINEST = 0.01
_PER_DOUBLING = 20
SIGMA_OF_CONFIDENCE = (_FINEST * 2 ** ((255 - np.arange(256)) / _PER_DOUBLING)).astype(np.float32)


@inlined
def confidence_of(sigma: float) -> np.uint8:
    """At least 1, because 0 stands for no depth."""
    # A float's bits are its logarithm to within 0.05, and unlike log2 they vectorise.
    doublings = single(np.float32(sigma * single(1 / _FINEST)).view(np.int32)) * single(2**-23)
    level = single(255.5) - single(_PER_DOUBLING) * (doublings - single(126.957))
    return np.uint8(min(max(level, single(1)), single(255)))


@inlined
def record(depth: float, sigma: float, limit: float) -> tuple[float, np.uint8]:
    """A pixel of the depth image and of the confidence image. Depth past `limit` is unknown."""
    known = (depth > single(_FINEST)) & (depth <= single(limit))
    return (depth if known else single(np.nan)), (confidence_of(sigma) if known else np.uint8(0))
