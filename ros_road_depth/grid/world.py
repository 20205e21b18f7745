"""The grid for a planner: upright in a world frame, and with the points that clear what has left."""

import cv2
import numpy as np

from ros_road_depth.geometry.transforms import rigid, transformed
from ros_road_depth.grid.cells import BLOCKED, FREE, Grid
from ros_road_depth.support.arrays import Array

CLEARING_RAYS = 720


def _centres(grid: Grid, value: int) -> Array:
    """Of the cells that hold `value`, from the grid's corner."""
    left, ahead = np.nonzero(grid.cells == value)
    return np.column_stack([ahead + 0.5, left + 0.5, 0 * left]) * grid.resolution


def aligned(grid: Grid, camera_to_world: Array) -> tuple[Array, Array]:
    """The cells along the world's x and y axes, and their corner's pose. Nav2 ignores a grid's rotation."""
    to_world, side = camera_to_world @ grid.corner_to_camera, grid.resolution
    height, width = grid.cells.shape
    corners = transformed(np.array([(0, 0, 0), (width, 0, 0), (0, height, 0), (width, height, 0)]) * side, to_world)
    first = np.floor(corners[:, :2].min(axis=0) / side)
    size = (np.ceil(corners[:, :2].max(axis=0) / side) - first + 1).astype(int)
    turn = to_world[:2, :2]
    to_cells = np.column_stack([turn, turn @ (0.5, 0.5) + to_world[:2, 3] / side - first - 0.5])
    cells = cv2.warpAffine(
        grid.cells.view(np.uint8), to_cells, size.tolist(), flags=cv2.INTER_NEAREST, borderValue=(255,)
    )
    # Turning a grid skips some of its cells, which must not be the blocked ones.
    x, y = (transformed(_centres(grid, BLOCKED), to_world)[:, :2] / side - first).astype(int).T
    cells[y, x] = BLOCKED
    return cells.view(np.int8), rigid(translation=(*first * side, corners[:, 2].mean()))


def clearing_points(grid: Grid) -> Array:
    """In each direction, the farthest free cell, in optical axes. Marking follows clearing, so obstacles stay."""
    free = _centres(grid, FREE)
    offsets = free[:, :2] - np.linalg.inv(grid.corner_to_camera)[:2, 3]
    order = np.argsort(-np.hypot(*offsets.T))
    rays = (np.arctan2(offsets[order, 1], offsets[order, 0]) / np.pi * CLEARING_RAYS).round()
    return transformed(free[order[np.unique(rays, return_index=True)[1]]], grid.corner_to_camera).astype(np.float32)
