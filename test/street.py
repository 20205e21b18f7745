"""The loop closed in the simulated street: a small vehicle steers by nothing but the product's grid and obstacles."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.transforms import transformed
from ros_road_depth.grid.layout import BLOCKED, FREE
from ros_road_depth.grid.world import aligned
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.recording import START
from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.recordings.simulation.world import ROAD_HALF_WIDTH, Box, Paint, World

HALF_LENGTH, HALF_WIDTH, PADDING = 0.8, 0.6, 0.3
SPEED, SECONDS, LOOK_AHEAD, TIME_BEFORE_COLLISION = 2.5, 0.2, 2.0, 1.5
CRATE, CROSSING, GOAL, END = Box(8, 8.8, -0.7, 0.3, 0, 0.5, Paint.CRATE), 18.0, 23.0, 29.0
ENDS = {"trailer": Box(END, END + 8, -1.25, 1.25, 0.7, 1.0), "drop": Box(END, 90, -4, 4, -0.7, 0)}
RIG = SimulatedDrive(camera=Camera(416, 160, 240.0, 240.0, 207.5, 60.0), beams=32, range_noise=0.01)


@dataclass
class Step:
    place: np.ndarray
    speed: float
    walker: Box
    planned: bool


def drive_to(end, navigator):
    """Past the goal the vehicle heads straight on, so that only the collision monitor can stop it."""
    pipeline, steps = Pipeline(sensors=("camera", "lidar")), []
    place, speed, walked = np.zeros(3), 0.0, -3.7
    pipeline.surroundings.vouch(5)
    for index in range(110):
        walked = min(walked + 1.3 * SECONDS * (place[0] > 8), 3.7)
        walker = Box(CROSSING, CROSSING + 0.3, walked - 0.25, walked + 0.25, 0, 1.7, Paint.BRICK)
        rig = replace(RIG, world=World(((0.0, 0.0),), (CRATE, walker, end)), start=tuple(place), speed=speed)
        navigator.see(pipeline(replace(rig.frame(0), stamp=START + round(index * SECONDS * 1e9))), place)
        path = navigator.plan(place, (GOAL, 0.0)) if place[0] < GOAL - LOOK_AHEAD else np.array([[END + 9, 0.0]])
        speed, turn = (0.0, 0.0) if path is None else navigator.limit(*_pursue(place, path))
        steps.append(Step(place, speed, walker, path is not None))
        if place[0] > GOAL and speed < 0.02:
            break
        place = place + SECONDS * np.array([speed * np.cos(place[2]), speed * np.sin(place[2]), turn])
    return steps


def check(steps, end):
    assert all(step.planned for step in steps[:5])
    assert min(_gap(step.place, box) for step in steps for box in (CRATE, step.walker, end)) > 0.05
    assert max(abs(step.place[1]) for step in steps) < ROAD_HALF_WIDTH - HALF_WIDTH
    assert any(abs(step.walker.left) < 0.6 and 0 < CROSSING - step.place[0] < 6 for step in steps)
    assert steps[-1].speed < 0.02
    assert _gap(steps[-1].place, end) < 1.5


def _in_vehicle(place, points):
    cos, sin = np.cos(place[2]), np.sin(place[2])
    return (points - place[:2]) @ np.array([[cos, -sin], [sin, cos]])


def _gap(place, box):
    x, y = np.meshgrid(np.linspace(box.near, min(box.far, box.near + 2), 40), np.linspace(box.right, box.left, 80))
    outside = np.abs(_in_vehicle(place, np.column_stack([x.ravel(), y.ravel()]))) - (HALF_LENGTH, HALF_WIDTH)
    return np.linalg.norm(outside.clip(0), axis=1).min()


def _pursue(place, path):
    ahead = _in_vehicle(place, path)
    x, y = next((point for point in ahead if np.hypot(*point) > LOOK_AHEAD), ahead[-1])
    return SPEED, np.clip(SPEED * 2 * np.sin(np.arctan2(y, x)) / LOOK_AHEAD, -0.8, 0.8)


class PlainNavigator:
    """What Nav2 does, in a few lines: the cheapest way over free cells, and a speed that keeps off the obstacles."""

    def see(self, result, place):
        self._cells, self._corner = aligned(result.grid, result.frame.pose)
        self._side = result.grid.resolution
        self._obstacles = _in_vehicle(place, transformed(result.obstacles, result.frame.pose)[:, :2])

    def plan(self, place, goal):
        room = cv2.distanceTransform((self._cells != BLOCKED).view(np.uint8), cv2.DIST_L2, 5) * self._side
        costs = np.where((self._cells == FREE) & (room > HALF_WIDTH + PADDING), 1 + 20 * np.exp(-room), np.inf)
        (first, row), (last, goal_row) = ((np.array([place[:2], goal]) - self._corner[:2, 3]) / self._side).astype(int)
        totals, rows = [np.where(np.abs(np.arange(len(costs)) - goal_row) < 8, 0, np.inf)], [row]
        for column in range(last, first, -1):
            onward = totals[-1]
            totals.append(
                costs[:, column] + np.minimum(onward, 1 + np.minimum(np.roll(onward, 1), np.roll(onward, -1)))
            )
        for total in totals[:0:-1]:
            rows.append(rows[-1] - 1 + total[rows[-1] - 1 : rows[-1] + 2].argmin())
        path = (np.column_stack([np.arange(first, last + 1), rows]) + 0.5) * self._side + self._corner[:2, 3]
        return path if np.isfinite(totals[-1][rows[1]]) else None

    def limit(self, speed, turn):
        place = np.zeros(3)
        for seconds in np.arange(0, TIME_BEFORE_COLLISION, 0.05):
            if (
                (np.abs(_in_vehicle(place, self._obstacles)) < (HALF_LENGTH + PADDING, HALF_WIDTH + PADDING))
                .all(1)
                .any()
            ):
                return speed * seconds / TIME_BEFORE_COLLISION, turn * seconds / TIME_BEFORE_COLLISION
            place = place + 0.05 * np.array([speed * np.cos(place[2]), speed * np.sin(place[2]), turn])
        return speed, turn
