"""One frame for people to look at: its status, the road over the image, the depth, and the grid from above."""

import textwrap

import cv2
import numpy as np

from ros_road_depth.geometry.transforms import transformed
from ros_road_depth.grid.layout import BLOCKED, FREE, UNSEEN, Grid
from ros_road_depth.pipeline import Result
from ros_road_depth.recordings.result_table import problems_of
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.pictures import ahead_up, depth_colours, fitted, road_overlay, write_text

BAR, VIEW, MAP = 64, (960, 368), (368, 736)
SIZE = VIEW[0] + MAP[0], BAR + MAP[1]
STATUS_COLOURS = {"full": (50, 110, 30), "degraded": (0, 110, 170), "blind": (40, 40, 180), "failed": (90, 20, 110)}
CELL_COLOURS = {FREE: (70, 190, 60), BLOCKED: (130, 130, 130), UNSEEN: (38, 38, 38)}
OBSTACLE_COLOUR = (60, 70, 255)
RING_METRES = 10


def picture_of_result(name: str, result: Result) -> Array:
    left, depth = result.frame.left, result.fused.depth if result.fused else None
    overlay = road_overlay(left, result.road.mask) if result.road else left
    reason = problems_of(result, result.status.reason)
    return picture_of(name, result.status, reason, overlay, depth, result.grid, result.obstacles)


def picture_of(
    name: str,
    status: str,
    reason: str,
    overlay: Array | None = None,
    depth: Array | None = None,
    grid: Grid | None = None,
    obstacles: Array | None = None,
) -> Array:
    """Of one size whatever the frame holds."""
    colours = None if depth is None else depth_colours(depth)
    views = [_panel(overlay, VIEW, "road", "no image"), _panel(colours, VIEW, "depth: red 3 m, blue 80 m", "no depth")]
    above = _panel(
        _from_above(grid, obstacles) if grid else None, MAP, f"grid: a ring every {RING_METRES} m", "no grid"
    )
    return np.vstack([_bar(name, status, reason), np.hstack([np.vstack(views), above])])


def _bar(name: str, status: str, reason: str) -> Array:
    bar = np.full((BAR, SIZE[0], 3), STATUS_COLOURS[status], np.uint8)
    write_text(bar, status.upper(), (12, 28), 0.8)
    write_text(bar, name[-34:], (12, 54))
    for index, line in enumerate(textwrap.wrap(reason, 110, max_lines=3, placeholder=" ...")):
        write_text(bar, line, (360, 18 + 19 * index))
    return bar


def _panel(image: Array | None, size: tuple[int, int], caption: str, absent: str) -> Array:
    panel = np.zeros((*size[::-1], 3), np.uint8) if image is None else fitted(image, size)
    write_text(panel, absent if image is None else caption, (12, 22), backed=True)
    return panel


def _from_above(grid: Grid, obstacles: Array | None) -> Array:
    to_cells = np.linalg.inv(grid.corner_to_camera)
    to_cells[:3] /= grid.resolution
    palette = np.zeros((256, 3), np.uint8)
    palette[list(CELL_COLOURS)] = list(CELL_COLOURS.values())
    cells, (across, along) = palette[grid.cells], grid.cells.shape
    if obstacles is not None:
        ahead, left = np.floor(transformed(obstacles, to_cells)[:, :2]).astype(int).T
        cells[left.clip(0, across - 1), ahead.clip(0, along - 1)] = OBSTACLE_COLOUR
    scale = min(MAP[0] / across, MAP[1] / along)
    picture = cv2.resize(ahead_up(cells), None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
    sensor = round((across - to_cells[1, 3]) * scale), round((along - to_cells[0, 3]) * scale)
    for metres in range(RING_METRES, round(np.hypot(across, along) * grid.resolution), RING_METRES):
        cv2.circle(picture, sensor, round(metres / grid.resolution * scale), (190, 190, 190), 1, cv2.LINE_AA)
    return cv2.circle(picture, sensor, 5, (255, 255, 255), cv2.FILLED, cv2.LINE_AA)
