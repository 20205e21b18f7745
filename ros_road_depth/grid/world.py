"""The grid for a planner: upright in a world frame, and with the points that clear what has left."""

import cv2
import numpy as np

from ros_road_depth.geometry.transforms import rigid, transformed
from ros_road_depth.grid.layout import BLOCKED, FREE, Grid
from ros_road_depth.support.arrays import Array

CLEARING_RAYS = 720
# In cells.
RAY_STEP = 0.7


def _centres(grid: Grid, value: int) -> Array:
    """Of the cells that hold `value`, from the grid's corner."""
    left, ahead = np.nonzero(grid.cells == value)
    return np.column_stack([ahead + 0.5, left + 0.5, 0 * left]) * grid.resolution


def aligned(grid: Grid, frame_to_world: Array) -> tuple[Array, Array]:
    """The cells along the world's x and y axes, and their corner's pose. Nav2 ignores a grid's rotation."""
    to_world, side = frame_to_world @ grid.corner_to_camera, grid.resolution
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
    """In each direction, the last free cell before any that is not, in the frame's own axes.

    So a ray from the sensor to one of them crosses only free cells, and there is none while the vehicle's are unknown.
    """
    origin = np.linalg.inv(grid.corner_to_camera)[:2, 3] / grid.resolution
    # A costmap draws its rays through its own cells, which lie up to one off ours.
    free = cv2.erode((grid.cells == FREE).view(np.uint8), np.ones((3, 3), np.uint8), borderValue=(0,))
    steps = int(np.hypot(*free.shape) / RAY_STEP)
    angles, runs = np.linspace(-np.pi, np.pi, CLEARING_RAYS, endpoint=False), np.arange(steps) * RAY_STEP
    x, y = (
        np.outer(part(angles), runs).astype(np.float32) + at
        for part, at in zip((np.cos, np.sin), origin.astype(np.float32), strict=True)
    )
    lengths = cv2.remap(free, x - 0.5, y - 0.5, cv2.INTER_NEAREST).argmin(axis=1)
    ends = np.flatnonzero(lengths > 1), lengths[lengths > 1] - 1
    points = np.column_stack([x[ends], y[ends], 0 * x[ends]]) * np.float32(grid.resolution)
    return transformed(points, grid.corner_to_camera)
