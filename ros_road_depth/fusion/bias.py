"""Stereo's systematic error, measured at the LiDAR's returns."""

import numpy as np

from ros_road_depth.support.arrays import Array

SAMPLES = 12_000
# Pixels of disagreement at which a return counts a quarter, from the first round to the last.
TOLERANCES = (3.0, 1.2, 0.7)
# As many returns as this speak for no bias, so that a few cannot invent one.
PRIOR = 3.0


def column_bias(residuals: Array, width: int) -> Array:
    """What to add to the disparity in each of `width` columns: a parabola, as a turned or badly rectified lens gives.

    `residuals` is an image of any size, holding LiDAR's disparity less stereo's, and NaN between the returns.
    """
    stride = residuals.size // SAMPLES | 1
    sample = residuals.ravel()[::stride]
    chosen = np.flatnonzero(np.isfinite(sample))
    terms, errors = _powers(chosen * stride % residuals.shape[1] / residuals.shape[1]), sample[chosen]
    curve: Array = np.zeros(3)
    for tolerance in TOLERANCES:
        weighted = terms / (1 + ((errors - curve @ terms) / tolerance) ** 2) ** 2
        curve = np.linalg.solve(weighted @ terms.T + PRIOR * np.eye(3), weighted @ errors)
    return (curve @ _powers(np.arange(width) / width)).astype(np.float32)


def _powers(across: Array) -> Array:
    offset = 2 * across - 1
    return np.stack([np.ones_like(offset), offset, offset * offset])
