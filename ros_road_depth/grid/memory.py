"""What is remembered of the ground and the obstacles. It lies still in the world, so it does not blur."""

from typing import NamedTuple

import cv2
import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.grid.layout import Layout
from ros_road_depth.grid.marks import NO_MARKS
from ros_road_depth.grid.odometry import Odometry
from ros_road_depth.support.arrays import Array

NEVER = np.float32(1e9)
_FROM_TARGET = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP


class Known(NamedTuple):
    """For each cell, the seconds since its ground was seen, and the camera's votes for road less those against."""

    ages: Array
    votes: Array
    marks: Array

    @classmethod
    def nothing(cls, layout: Layout) -> "Known":
        return cls(np.full(layout.shape, NEVER), np.zeros(layout.shape, np.int8), NO_MARKS)


def _planar(place: Array) -> Array:
    cos, sin = np.cos(place[3]), np.sin(place[3])
    return np.array([[cos, -sin, place[0]], [sin, cos, place[1]], [0, 0, 1]])


def _cells_to_metres(corner_x: float, corner_y: float, side: float) -> Array:
    return np.array([[side, 0, corner_x + side / 2], [0, side, corner_y + side / 2], [0, 0, 1]], float)


def _to_world(layout: Layout, place: Array) -> Array:
    return place @ _cells_to_metres(layout.rear, layout.right, layout.side)


def _sampled(plane: Array, to_plane: Array, shape: tuple[int, ...], outside: float) -> Array:
    signed = plane.dtype == np.int8
    source = plane.view(np.uint8) if signed else plane
    sampled = cv2.warpAffine(source, to_plane[:2], shape[::-1], flags=_FROM_TARGET, borderValue=(float(outside),))
    return sampled.view(plane.dtype)


class _Store(NamedTuple):
    """Rasters along the world's axes that cover the grid as it lay at `place`, and marks in that grid's frame."""

    known: Known
    to_world: Array
    place: Array
    seconds: float

    def rasters(self, to_world: Array, shape: tuple[int, ...], seconds: float) -> tuple[Array, Array]:
        to_own = np.linalg.inv(self.to_world) @ to_world
        ages = _sampled(self.known.ages, to_own, shape, float(NEVER))
        ages += np.float32(seconds - self.seconds)
        return ages, _sampled(self.known.votes, to_own, shape, 0)


class Memory:
    """A frame calls `recall`, and then `keep`. Without a pose, or after a jump in it, nothing is remembered."""

    def __init__(self) -> None:
        self.vouched = 0.0
        self._odometry, self._seconds = Odometry(), 0.0
        self._store: _Store | None = None
        self._place: Array | None = None

    def take_vouched(self) -> float:
        """The radius that the user has vouched for. It holds for one frame, so never again after a reset."""
        radius, self.vouched = self.vouched, 0.0
        return radius

    def recall(self, layout: Layout, frame: Frame, frame_to_level: Array) -> Known:
        self._seconds = frame.stamp / 1e9
        place, steady = self._odometry.follow(frame, frame_to_level, self._seconds)
        self._place, self._store = None if place is None else _planar(place), self._store if steady else None
        if self._place is None or self._store is None:
            return Known.nothing(layout)
        marks, step = self._store.known.marks.copy(), np.linalg.inv(self._place) @ self._store.place
        marks[:, :2] = marks[:, :2] @ step[:2, :2].T + step[:2, 2]
        return Known(*self._store.rasters(_to_world(layout, self._place), layout.shape, self._seconds), marks)

    def keep(self, layout: Layout, known: Known, recalled: Known) -> None:
        """Only cells that have changed are written, as each copy between turned rasters moves a cell a little."""
        if self._place is None:
            return
        grid_to_world, side = _to_world(layout, self._place), float(layout.side)
        store = self._store or _Store(recalled, grid_to_world, self._place, self._seconds)
        corners = grid_to_world[:2] @ [[-1, layout.along] * 2, [-1, -1, layout.across, layout.across], [1] * 4]
        first, last = np.floor(corners.min(axis=1) / side), np.ceil(corners.max(axis=1) / side)
        to_world, shape = (
            _cells_to_metres(first[0] * side, first[1] * side, side),
            tuple(map(int, (last - first)[::-1])),
        )
        rasters, to_grid = store.rasters(to_world, shape, self._seconds), np.linalg.inv(grid_to_world) @ to_world
        changed = (known.ages != recalled.ages) | (known.votes != recalled.votes)
        fresh = _sampled(changed.view(np.uint8), to_grid, shape, 0)
        for raster, plane in zip(rasters, (known.ages, known.votes), strict=True):
            cv2.copyTo(_sampled(plane, to_grid, shape, 0), fresh, raster)
        self._store = _Store(Known(*rasters, known.marks), to_world, self._place, self._seconds)
