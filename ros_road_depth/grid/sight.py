"""What the sensors see of the ground in each cell."""

import math

import numpy as np

from ros_road_depth.fusion.confidence import SIGMA_OF_CONFIDENCE
from ros_road_depth.geometry.polar import turn_of
from ros_road_depth.grid.layout import Layout, centre_of
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel, single
from ros_road_depth.terrain.coverage import DECK, HIDDEN, HOLE, NO_LEVEL, SEEN, STEP, Coverage
from ros_road_depth.terrain.relief import ground_at
from ros_road_depth.terrain.stereo import Measurements, matched

# The camera's verdicts, which add up as votes, and the lesser vote of ground that only joins the road.
ROAD, NOT_ROAD, JOINED = 2, -2, 1
# Metres by which the surface seen towards a cell may miss that cell, and still be that cell.
SIGHT_TOLERANCE = 0.05
WALL_HEIGHT = 0.12
HEADROOM_PROBES, HEADROOM_STEP = 5, 0.25


@kernel
def scanned_cells(layout: Layout, coverage: Coverage, eye: Array) -> tuple[Array, Array]:
    """Each cell's state and level. It is SEEN only if all of it is."""
    states, levels = np.zeros((layout.across, layout.along), np.uint8), np.empty((layout.across, layout.along), np.int8)
    sectors, steps = coverage.states.shape
    places, half = np.empty((5, layout.along), np.int32), single(0.6) * layout.side
    flat, eye_x, eye_y, last = coverage.states.ravel(), eye[0], eye[1], single(steps - 1)
    for j in range(layout.across):
        for i in range(layout.along):
            x, y = centre_of(layout, j, i)
            reach = np.sqrt((x - eye_x) * (x - eye_x) + (y - eye_y) * (y - eye_y))
            sector = turn_of(x - eye_x, y - eye_y) * single(sectors)
            aside = min(half / reach * single(sectors / (2 * math.pi)) + single(0.5), single(sectors / 4))
            step, own = np.int32(min(reach * single(1 / STEP), last)), np.int32(sector) * steps
            one, other = np.int32(sector + aside), np.int32(sector - aside + single(sectors))
            places[0, i] = own + step
            places[1, i] = own + np.int32(min(max(reach - half, single(0)) * single(1 / STEP), last))
            places[2, i] = own + np.int32(min((reach + half) * single(1 / STEP), last))
            places[3, i] = (one - sectors * (one >= sectors)) * steps + step
            places[4, i] = (other - sectors * (other >= sectors)) * steps + step
        for i in range(layout.along):
            least, holes = np.uint8(DECK), 0
            for probe in range(5):
                state = flat[np.uint32(places[probe, i])]
                least, holes = min(least, state), holes + (state >= HOLE)
            # A hole's rim is not seen, and not lost either.
            states[j, i] = least if holes == 0 else max(least, np.uint8(HOLE)) if holes > 2 else HIDDEN
            levels[j, i] = coverage.levels.ravel()[np.uint32(places[0, i])] if states[j, i] == SEEN else NO_LEVEL
    return states, levels


@inlined
def pixel_of(projection: Array, x: float, y: float, z: float, width: int, height: int) -> tuple[int, int, float]:
    """Column, row and depth. The depth is 0 outside the image."""
    u = projection[0, 0] * x + projection[0, 1] * y + projection[0, 2] * z + projection[0, 3]
    v = projection[1, 0] * x + projection[1, 1] * y + projection[1, 2] * z + projection[1, 3]
    depth = projection[2, 0] * x + projection[2, 1] * y + projection[2, 2] * z + projection[2, 3]
    if (u > 0) & (v > 0) & (u < single(width - 1) * depth) & (v < single(height - 1) * depth):
        return int(u / depth + single(0.5)), int(v / depth + single(0.5)), depth
    return 0, 0, single(0)


@inlined
def _broken(depth: Array, rows: Array, x: int, y: int, direction: int, camera_height: float) -> bool:
    """Whether a wall or a drop lies beside the pixel. An obstacle's foot is not the cell behind it."""
    steps = max(int(WALL_HEIGHT / depth[y, x] / (rows[1] - rows[0])), 2)
    other = min(max(y + direction * steps, 0), len(rows) - 1)
    like_ground = (1 / depth[other, x] - 1 / depth[y, x]) * camera_height / (rows[other] - rows[y])
    return like_ground < 0.3 or like_ground > 3


@inlined
def _overhung(depth: Array, projection: Array, forward: float, left: float, ground: float) -> bool:
    """Whether stereo finds the room above a cell hidden, as where the road is seen under a trailer."""
    hidden = False
    for probe in range(HEADROOM_PROBES):
        up = ground + single(0.5) + single(probe) * single(HEADROOM_STEP)
        x, y, z = pixel_of(projection, forward, left, up, depth.shape[1], depth.shape[0])
        hidden |= depth[y, x] < z
    return hidden


@kernel
def judge_cells(
    layout: Layout,
    states: Array,
    mask: Array,
    projection: Array,
    seen: Measurements,
    own: Array,
    trusted: float,
    measures: bool,
) -> Array:
    """The camera's verdict on each cell that it sees and that was measured.

    If `own` depth `measures`, its cells become SEEN. Each cell looks up its pixel, which leaves no gaps where
    one image row spans many cells.
    """
    depth, confidence, columns, rows, pose, knots = seen
    verdicts = np.zeros(states.shape, np.int8)
    # In this order, cells follow each other along the image's rows.
    for i in range(max(int((-pose[2, 3] - layout.rear) / layout.side), 0), layout.along):
        for j in range(layout.across):
            scanned = states[j, i] == SEEN or states[j, i] == DECK
            if not (scanned or measures):
                continue
            forward, left = centre_of(layout, j, i)
            ground = ground_at(knots, forward, left)
            x, y, z = pixel_of(projection, forward, left, ground, len(columns), len(rows))
            if not (z > 0 and depth[y, x] > 0):
                continue
            sigma = SIGMA_OF_CONFIDENCE[confidence[y, x]] / depth[y, x]
            if not (scanned or (sigma <= trusted and matched(depth[y, x], own[y, x]))):
                continue
            miss, doubt = depth[y, x] - z, min(sigma, trusted) * pose[2, 3]
            if abs(miss) > layout.side / 2 and _broken(depth, rows, x, y, -1 if miss < 0 else 1, pose[2, 3]):
                continue
            # Where beams found no ground, what lies further off may be the far side of a ditch.
            if states[j, i] == HOLE and miss > layout.side / 2:
                continue
            rise = -miss / z * pose[2, 3]
            if abs(rise) - doubt < SIGHT_TOLERANCE and states[j, i] != DECK:
                if measures and mask[y, x] and _overhung(own, projection, forward, left, ground):
                    states[j, i] = HIDDEN
                else:
                    states[j, i], verdicts[j, i] = SEEN, ROAD if mask[y, x] else NOT_ROAD
            elif rise > 0:
                # A pavement or a deck hides the cell's ground. It is this cell if it is also seen at that height.
                x, y, z = pixel_of(projection, forward, left, ground + rise, len(columns), len(rows))
                if abs(depth[y, x] - z) * pose[2, 3] < (SIGHT_TOLERANCE + doubt) * z and not mask[y, x]:
                    verdicts[j, i] = NOT_ROAD
    return verdicts
