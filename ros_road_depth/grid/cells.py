"""The road seen from above, and the points that stand on it."""

from dataclasses import dataclass

import numpy as np

from ros_road_depth.fusion.confidence import SIGMA_OF_CONFIDENCE
from ros_road_depth.fusion.flying import flying
from ros_road_depth.fusion.stage import FusedDepth
from ros_road_depth.fusion.uncertainty import MEASURED_SIGMA
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.ground import Ground
from ros_road_depth.geometry.surface import COLUMNS, ROWS, elevation
from ros_road_depth.geometry.transforms import rigid
from ros_road_depth.road.obstacle_rule import Measurements, measure, measurements
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import inlined, kernel, single

FREE, BLOCKED, UNSEEN = 0, 100, -1
# Metres by which the surface seen towards a cell may miss that cell, and still be that cell.
SIGHT_TOLERANCE = 0.05
WALL_HEIGHT = 0.12
DITCH_SIDE = 0.5
# Heights within a cell that each keep one obstacle point.
LAYERS = 16
_LEVEL_CAMERA = Ground(rigid([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]), np.zeros((ROWS, COLUMNS), np.float32))


@dataclass(frozen=True)
class Grid:
    """`cells[j, i]` lies i cells ahead and j cells left of the corner. Obstacles are N x 3, in optical axes."""

    cells: Array
    resolution: float
    corner_to_camera: Array
    obstacles: Array


def build_grid(
    mask: Array, fused: FusedDepth | None, ground: Ground | None, camera: Camera, settings: Settings
) -> Grid:
    """Only measured depth frees a cell. With no ground in view, all that is measured is an obstacle."""
    side, limit, clearance = settings.grid.resolution, settings.road.obstacle_height, settings.road.clearance
    cells = np.full((round(settings.grid.width / side), round(settings.grid.length / side)), UNSEEN, np.int8)
    right_edge = -len(cells) * side / 2
    level_to_camera = np.linalg.inv((ground or _LEVEL_CAMERA).camera_to_level)
    obstacles = np.empty((0, 3), np.float32)
    if fused:
        measured = measurements(fused, ground or _LEVEL_CAMERA, camera)
        mask, floats = packed(mask, np.uint8), flying(measured.depth)
        if ground:
            projection = packed(camera.matrix @ level_to_camera[:3])
            trusted = np.inf if fused.estimated and settings.grid.trust_mono else MEASURED_SIGMA
            _look_at_cells(cells, side, right_edge, mask, projection, measured, trusted)
        obstacles = _block(cells, side, right_edge, mask, floats, measured, limit, clearance, ground is not None)
    return Grid(cells, side, level_to_camera @ rigid(translation=(0, right_edge, 0)), obstacles)


@inlined
def _broken(depth: Array, rows: Array, x: int, y: int, direction: int, camera_height: float) -> bool:
    """Whether a wall or a drop lies beside the pixel. An obstacle's foot is not the cell behind it."""
    steps = max(int(WALL_HEIGHT / depth[y, x] / (rows[1] - rows[0])), 2)
    other = min(max(y + direction * steps, 0), len(rows) - 1)
    like_ground = (1 / depth[other, x] - 1 / depth[y, x]) * camera_height / (rows[other] - rows[y])
    return like_ground < 0.3 or like_ground > 3


@kernel
def _look_at_cells(
    cells: Array, side: float, right_edge: float, mask: Array, projection: Array, measured: Measurements, trusted: float
) -> None:
    """Each cell looks up its pixel, which leaves no gaps where one image row spans many cells."""
    depth, confidence, columns, rows, pose, surface = measured
    for j in range(cells.shape[0]):
        for i in range(cells.shape[1]):
            forward, left = single((i + 0.5) * side), single(right_edge + (j + 0.5) * side)
            up = elevation(surface, forward, left)
            u = projection[0, 0] * forward + projection[0, 1] * left + projection[0, 2] * up + projection[0, 3]
            v = projection[1, 0] * forward + projection[1, 1] * left + projection[1, 2] * up + projection[1, 3]
            z = projection[2, 0] * forward + projection[2, 1] * left + projection[2, 2] * up + projection[2, 3]
            if not (z > 0 and 0 <= u / z < len(columns) - 1 and 0 <= v / z < len(rows) - 1):
                continue
            x, y = int(u / z + 0.5), int(v / z + 0.5)
            if not depth[y, x] > 0:
                continue
            sigma = SIGMA_OF_CONFIDENCE[confidence[y, x]] / depth[y, x]
            miss = depth[y, x] - z
            if sigma > trusted or (
                abs(miss) > side / 2 and _broken(depth, rows, x, y, -1 if miss < 0 else 1, pose[2, 3])
            ):
                continue
            if (abs(miss) / z - sigma) * pose[2, 3] < SIGHT_TOLERANCE:
                cells[j, i] = FREE if mask[y, x] else BLOCKED


@kernel
def _block(
    cells: Array,
    side: float,
    right_edge: float,
    mask: Array,
    floats: Array,
    measured: Measurements,
    limit: float,
    clearance: float,
    grounded: bool,
) -> Array:
    """Block the cells of what lies off the ground, and return one point for each layer that is taken in a cell."""
    depth, confidence, columns, rows, pose, surface = measured
    layers = np.zeros(cells.shape, np.uint16)
    points = np.empty((depth.size // 2 + len(rows), 3), np.float32)
    count = 0
    for y in range(len(rows)):
        # A chequerboard halves the work, and still meets an object one pixel wide.
        for x in range(y % 2, len(columns), 2):
            z = depth[y, x]
            if not z > 0 or floats[y, x]:
                continue
            forward, left, height, doubt = measure(pose, surface, columns[x], rows[y], z, confidence[y, x])
            inside = 0 <= forward / side < cells.shape[1] and 0 <= (left - right_edge) / side < cells.shape[0]
            if not inside or height > clearance:
                continue
            i, j = int(forward / side), int((left - right_edge) / side)
            if grounded and abs(height) - doubt < limit:
                # A pavement is too low for an obstacle, and too high for its cell to have found it.
                if height > 2 * doubt and not mask[y, x] and cells[j, i] == UNSEEN:
                    cells[j, i] = BLOCKED
                continue
            # Far below the ground, or under a cell seen as road, lies a puddle's reflection and not a ditch's side.
            if grounded and height < 0 and (height < -limit - DITCH_SIDE or cells[j, i] == FREE):
                continue
            cells[j, i] = BLOCKED
            layer = 1 << min(int(abs(height) / clearance * LAYERS), LAYERS - 1)
            if (height > 0 or not grounded) and not layers[j, i] & layer:
                layers[j, i] |= layer
                points[count, 0], points[count, 1], points[count, 2] = columns[x] * z, rows[y] * z, z
                count += 1
    return points[:count]
