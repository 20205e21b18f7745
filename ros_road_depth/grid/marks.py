"""Obstacles as marks: one for each cell that is struck, with the heights at which it is."""

import cv2
import numpy as np

from ros_road_depth.grid.layout import Layout, cell_of
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel, single
from ros_road_depth.terrain.drops import LIP
from ros_road_depth.terrain.relief import ground_at
from ros_road_depth.terrain.split import AHEAD, BOTTOM, LEFT, TOP

# A mark is a strike with more columns: the LOWEST strike, a bit for each of the LAYERS that is taken, the sensor that
# it came FROM, its CELL, its DISTANCE from that sensor when it was made, and the number of FRAMES that struck it.
LOWEST, LAYERS, FROM, CELL, DISTANCE, FRAMES = range(4, 10)
FROM_LIDAR, FROM_STEREO = 0, 1
LAYER_COUNT = 16
NO_MARKS = np.empty((0, 10), np.float32)
# Metres between two strikes on one thing.
SAME_THING = 0.16


@kernel
def mark_cells(layout: Layout, strikes: Array, source: int, eye: Array, clearance: float) -> Array:
    """A mark lies at its cell's strike that is nearest to the sensor at `eye`."""
    slots, marks = np.full(layout.along * layout.across, -1, np.int32), np.empty((len(strikes), 10), np.float32)
    count, per_metre = 0, single(LAYER_COUNT / clearance)
    for index in range(len(strikes)):
        x, y, top = strikes[index, AHEAD], strikes[index, LEFT], strikes[index, TOP]
        cell = cell_of(layout, x, y)
        if cell < 0:
            continue
        if slots[cell] < 0:
            slots[cell] = count
            marks[count, TOP] = marks[count, BOTTOM] = marks[count, LOWEST] = top
            marks[count, LAYERS], marks[count, FROM], marks[count, CELL], marks[count, DISTANCE] = 0, source, cell, 1e9
            marks[count, FRAMES] = 1
            count += 1
        slot, distance = np.uint32(slots[cell]), np.sqrt((x - eye[0]) * (x - eye[0]) + (y - eye[1]) * (y - eye[1]))
        if distance < marks[slot, DISTANCE]:
            marks[slot, AHEAD], marks[slot, LEFT], marks[slot, DISTANCE] = x, y, distance
        marks[slot, TOP], marks[slot, LOWEST] = max(marks[slot, TOP], top), min(marks[slot, LOWEST], top)
        marks[slot, BOTTOM] = min(marks[slot, BOTTOM], strikes[index, BOTTOM])
        marks[slot, LAYERS] = int(marks[slot, LAYERS]) | 1 << min(max(int(top * per_metre), 0), LAYER_COUNT - 1)
    return marks[:count]


def cells_of(marks: Array) -> Array:
    return marks[:, CELL].astype(int)


def struck_cells(layout: Layout, marks: Array, margin: float = 0.0) -> Array:
    """Those that hold a mark, or lie within `margin` metres of one."""
    struck = np.zeros(layout.shape, np.uint8)
    struck.ravel()[cells_of(marks)] = 1
    return (
        struck.view(bool)
        if not margin
        else cv2.dilate(struck, np.ones([2 * round(margin / layout.side) + 1] * 2, np.uint8)).view(bool)
    )


@kernel
def outlive(layout: Layout, old: Array, new: Array) -> Array:
    """Which `old` marks lie on the grid and are not made anew. Finds their cells, and hands on how low they reach."""
    slots, kept = np.full(layout.along * layout.across, -1, np.int32), np.zeros(len(old), np.bool_)
    for index in range(len(new) - 1, -1, -1):
        slots[int(new[index, CELL])] = index
    for index in range(len(old)):
        old[index, CELL] = cell = cell_of(layout, old[index, AHEAD], old[index, LEFT])
        if cell >= 0:
            slot = slots[cell]
            kept[index] = slot < 0 or not _replaces(new[slot], old[index])
            if not kept[index]:
                new[slot, BOTTOM] = min(new[slot, BOTTOM], old[index, BOTTOM])
                new[slot, FRAMES] = max(new[slot, FRAMES], old[index, FRAMES] + 1)
    return kept


@inlined
def _replaces(new: Array, old: Array) -> bool:
    """Somebody who steps over a box, or up to an edge, does not take it away when leaving."""
    return new[LOWEST] < old[TOP] + SAME_THING and (new[BOTTOM] == LIP) == (old[BOTTOM] == LIP)


@kernel
def points_of(marks: Array, knots: Array, clearance: float) -> Array:
    """One for each layer that is taken, in the level frame."""
    points, count = np.empty((len(marks) * LAYER_COUNT, 3), np.float32), 0
    for index in range(len(marks)):
        x, y, layers = marks[index, AHEAD], marks[index, LEFT], int(marks[index, LAYERS])
        ground, layer = ground_at(knots, x, y), 0
        while layers >> layer:
            height = min(max(single((layer + 0.5) * clearance / LAYER_COUNT), marks[index, LOWEST]), marks[index, TOP])
            points[count, 0], points[count, 1], points[count, 2] = x, y, ground + height
            count += layers >> layer & 1
            layer += 1
    return points[:count]
