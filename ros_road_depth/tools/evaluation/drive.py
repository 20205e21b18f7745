"""The grid over a drive, judged by the raw scan. The judge has its own, cruder ground, and no filter."""

from collections import Counter

import cv2
import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.transforms import rigid, transformed
from ros_road_depth.grid.layout import BLOCKED, FREE, Grid
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.regions import regions_of

# All in metres. A return's height counts from the lowest one within FLOOR_REACH, if that lies near the level plane.
FLOOR_REACH, FLOOR_TOLERANCE = 1.0, 0.3
IN_THE_WAY, RAISED, RETURNS_REACH = (0.4, 1.5), (0.12, 2.5), 14.0
HALF_WIDTH, LANE_HALF_WIDTH, LANE_LENGTH = 0.9, 1.5, 25.0
REAR, AHEAD, GOAL, RUN_UP = 2.0, 6.0, 14.0, 10.0


class DriveScores:
    def __init__(self) -> None:
        self._counts, self._driven = Counter[str](), [0.0]
        self._poses: list[Array] = []
        self._suspects: list[Array] = []

    def add(self, frame: Frame, grid: Grid) -> None:
        if frame.scan is None or frame.pose is None:
            return
        pose, judge = frame.pose @ grid.corner_to_camera, Judge(frame, grid)
        self._poses.append(pose @ rigid(translation=(*judge.origin, 0)))
        self._driven += [
            self._driven[-1] + np.linalg.norm(self._poses[-1][:2, 3] - last[:2, 3]) for last in self._poses[-2:-1]
        ]
        self._suspects.append(transformed(judge.points_on_bare_ground(), pose)[:, :2])
        values, lane = judge.cells_in_the_way(), judge.lane_under_the_vehicle()
        self._counts.update(frames=1, returns=len(values))
        self._counts.update(blocked=int(np.sum(values == BLOCKED)), missed=int(np.sum(values == FREE)))
        if self._driven[-1] >= RUN_UP:
            self._counts.update(lane=len(lane), lane_free=int(np.sum(lane == FREE)))
            if (found := judge.has_path()) is not None:
                self._counts.update(goals=1, paths=int(found))

    def phantoms(self) -> list[Array]:
        """Each frame's obstacle points on bare ground in its lane: where the vehicle went, and then straight on."""
        places, last = np.array([pose[:2, 3] for pose in self._poses]), self._poses[-1]
        places = np.vstack([places, last[:2, 3] + LANE_LENGTH * last[:2, 0]])
        driven, found = [*self._driven, self._driven[-1] + LANE_LENGTH], []
        for start, points in zip(driven, self._suspects, strict=False):
            lane = np.column_stack(
                [np.interp(start + np.arange(0, LANE_LENGTH, 0.25), driven, part) for part in places.T]
            )
            found.append(points[np.linalg.norm(points[:, None] - lane, axis=2).min(axis=1) < LANE_HALF_WIDTH])
        return found

    def summary(self) -> dict[str, dict[str, float]]:
        counts = self._counts + Counter(
            phantoms=sum(len(points) > 0 for points in self.phantoms()) if self._poses else 0
        )
        shares = {
            "returns_in_the_way": ("returns", {"blocked_percent": "blocked", "free_percent": "missed"}),
            "cells_under_and_ahead": ("lane", {"free_percent": "lane_free"}),
            "frames_with_a_phantom": ("frames", {"percent": "phantoms"}),
            "free_goals_with_a_path": ("goals", {"percent": "paths"}),
        }
        return {
            name: {"of": counts[whole]} | {key: 100 * counts[part] / counts[whole] for key, part in parts.items()}
            for name, (whole, parts) in shares.items()
            if counts[whole]
        }


class Judge:
    def __init__(self, frame: Frame, grid: Grid) -> None:
        assert frame.scan is not None
        self._grid, self._to_grid = grid, np.linalg.inv(grid.corner_to_camera)
        xyz, times = np.split(frame.scan.points[np.isfinite(frame.scan.points).all(axis=1)], [3], axis=1)
        if frame.motion:
            xyz = xyz + times * (frame.motion.linear + np.cross(frame.motion.angular, xyz))
        self._places, z = self._locate(transformed(xyz, frame.lidar_to_frame))
        left, ahead = (np.indices(grid.cells.shape) + 0.5) * grid.resolution
        self.origin = self._to_grid[:2, 3]
        self._x, self._y = ahead - self.origin[0], left - self.origin[1]
        lowest = np.full(grid.cells.shape, np.inf, np.float32)
        np.minimum.at(lowest, self._places, np.where(z > -FLOOR_TOLERANCE, z, np.inf))
        floor = cv2.erode(lowest, self._box(FLOOR_REACH, FLOOR_REACH))[self._places]
        self._sure = floor < FLOOR_TOLERANCE
        self._heights = z - np.where(self._sure, floor, 0)
        self._raised = self._near((self._heights > RAISED[0]) & (self._heights < RAISED[1]), 0.6, 0.6)

    def cells_in_the_way(self) -> Array:
        near = np.hypot(self._x, self._y)[self._places] < RETURNS_REACH
        chosen = near & (self._heights > IN_THE_WAY[0]) & (self._heights < IN_THE_WAY[1])
        return self._grid.cells[self._places][chosen]

    def lane_under_the_vehicle(self) -> Array:
        return self._grid.cells[(self._x > -REAR) & (self._x < AHEAD) & (np.abs(self._y) < HALF_WIDTH) & ~self._raised]

    def points_on_bare_ground(self) -> Array:
        """The cells' centres, from the grid's corner, that hold an obstacle point where the scan has ground alone."""
        bare = self._near(self._sure & (np.abs(self._heights) < RAISED[0]), 1.0, 0.2) & ~self._raised
        pointed = np.zeros_like(bare)
        pointed[self._locate(self._grid.obstacles)[0]] = True
        left, ahead = np.nonzero(bare & pointed)
        return np.column_stack([ahead + 0.5, left + 0.5, 0 * left]) * self._grid.resolution

    def has_path(self) -> bool | None:
        """Over free cells that keep half a vehicle from blocked ones, as a planner's. None if the goal is not one."""
        cells = self._grid.cells
        room = cv2.distanceTransform((cells != BLOCKED).view(np.uint8), cv2.DIST_L2, 5) * self._grid.resolution
        parts = regions_of((cells == FREE) & (room > HALF_WIDTH))[1]
        start, goal = (parts.flat[np.hypot(self._x - ahead, self._y).argmin()] for ahead in (0, GOAL))
        return bool(start == goal) if goal else None

    def _locate(self, points: Array) -> tuple[tuple[Array, Array], Array]:
        """The cells and elevations of those points that lie on the grid."""
        points = transformed(points, self._to_grid)
        i, j = np.floor(points[:, :2].T / self._grid.resolution).astype(int)
        inside = (i >= 0) & (j >= 0) & (j < self._grid.cells.shape[0]) & (i < self._grid.cells.shape[1])
        return (j[inside], i[inside]), points[inside, 2]

    def _box(self, along: float, across: float) -> Array:
        return np.ones([2 * round(metres / self._grid.resolution) + 1 for metres in (across, along)], np.uint8)

    def _near(self, chosen: Array, along: float, across: float) -> Array:
        cells = np.zeros(self._grid.cells.shape, np.uint8)
        cells[self._places[0][chosen], self._places[1][chosen]] = 1
        return cv2.dilate(cells, self._box(along, across)) > 0
