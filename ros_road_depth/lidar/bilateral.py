"""Bilateral upsampling (Premebida et al. 2014)."""

import numpy as np

from ros_road_depth.lidar.spacing import Spacing
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import kernel


def complete_bilateral(sparse: Array, spacing: Spacing) -> Array:
    return _upsample(sparse, int(spacing.between) + 1, 2 * int(spacing.along) + 1)


@kernel
def _upsample(sparse: Array, down: int, across: int) -> Array:
    """A mean of the returns in a window, weighted by pixel distance and by nearness to the window's nearest range."""
    height, width = sparse.shape
    nearest = np.full(sparse.shape, np.inf, np.float32)
    total, weights = np.zeros(sparse.shape, np.float32), np.zeros(sparse.shape, np.float32)
    rows, columns = np.nonzero(sparse > 0)
    for summing in (False, True):
        for index in range(len(rows)):
            row, column = int(rows[index]), int(columns[index])
            z = sparse[row, column]
            for y in range(max(row - down, 0), min(row + down + 1, height)):
                for x in range(max(column - across, 0), min(column + across + 1, width)):
                    if summing:
                        weight = 1 / ((1 + np.sqrt((y - row) ** 2 + (x - column) ** 2)) * (1 + z - nearest[y, x]))
                        total[y, x] += weight * z
                        weights[y, x] += weight
                    else:
                        nearest[y, x] = min(nearest[y, x], z)
    return total / weights
