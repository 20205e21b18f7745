"""The grid against the simulated street."""

import numpy as np

from ros_road_depth.geometry.transforms import transformed
from ros_road_depth.grid.layout import BLOCKED, FREE, Grid
from ros_road_depth.recordings.simulation.world import World
from ros_road_depth.support.arrays import Array

BAND_METRES = 10


def cell_centres(grid: Grid, camera_to_world: Array) -> tuple[Array, Array]:
    """World x and y of each cell."""
    left, ahead = (np.indices(grid.cells.shape) + 0.5) * grid.resolution
    world = transformed(np.dstack([ahead, left, 0 * left]), camera_to_world @ grid.corner_to_camera)
    return world[..., 0], world[..., 1]


def grid_counts(grid: Grid, world: World, camera_to_world: Array, clearance: float) -> Array:
    """For each band of range ahead: cells that are free, falsely free, blocked and falsely blocked.

    A cell whose centre is within half a cell of an outline is partly both, and wrong in neither way.
    """
    x, y = cell_centres(grid, camera_to_world)
    free, blocked, margin = grid.cells == FREE, grid.cells == BLOCKED, grid.resolution / 2
    kinds = (
        free,
        free & world.blocked(x, y, -margin, clearance),
        blocked,
        blocked & ~world.blocked(x, y, margin, clearance),
    )
    ahead = (np.arange(grid.cells.shape[1]) + 0.5) * grid.resolution - np.linalg.inv(grid.corner_to_camera)[0, 3]
    starts = np.searchsorted(ahead, np.arange(0, ahead[-1], BAND_METRES))
    return np.stack([np.add.reduceat(kind.sum(axis=0), starts) for kind in kinds], axis=1)
