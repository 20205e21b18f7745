"""The simulated street. World axes: x along the road, y left, z up. Heights are measured from the ground."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ros_road_depth.support.arrays import Array

ROAD_HALF_WIDTH = 4.0
END = 400.0


class Paint(IntEnum):
    ASPHALT = 0
    PAVEMENT = 1
    GRASS = 2
    BRICK = 3
    CRATE = 4
    SKY = 5
    # Returns no LiDAR light.
    DARK = 6


class Box(NamedTuple):
    """With a top of 0 it is a pit."""

    near: float
    far: float
    right: float
    left: float
    bottom: float
    top: float
    paint: Paint = Paint.ASPHALT


def _both_sides(inner: float, outer: float, top: float, paint: Paint) -> tuple[Box, Box]:
    return Box(-END, END, inner, outer, 0, top, paint), Box(-END, END, -outer, -inner, 0, top, paint)


ROADSIDE = (
    *_both_sides(ROAD_HALF_WIDTH, 6.0, 0.18, Paint.PAVEMENT),
    *_both_sides(6.0, 11.0, 0.22, Paint.GRASS),
    *_both_sides(11.0, 12.0, 6.0, Paint.BRICK),
)


@dataclass(frozen=True)
class World:
    """`profile` lists (x, elevation) where the slope changes."""

    profile: tuple[tuple[float, float], ...] = ((30.0, 0.0), (70.0, 2.0))
    obstacles: tuple[Box, ...] = (
        Box(19.0, 20.2, -3.0, -1.8, 0, 1.0, Paint.CRATE),
        Box(27.0, 28.0, 1.6, 2.8, 0, 0.5),
        Box(42.0, 46.0, -3.4, -1.6, 0, 1.5, Paint.CRATE),
    )

    @property
    def knots(self) -> Array:
        return np.array([(-END, self.profile[0][1]), *self.profile, (END, self.profile[-1][1])])

    @property
    def boxes(self) -> Array:
        return np.array([*self.obstacles, *ROADSIDE], np.float64)

    def elevation(self, x: Array | float) -> Array:
        return np.asarray(np.interp(x, *self.knots.T))

    def blocked(self, x: Array, y: Array, margin: float, clearance: float) -> Array:
        """Whether each place lies within `margin` of something in the way; a negative margin asks for well inside."""
        blocked = np.abs(y) > ROAD_HALF_WIDTH - margin
        for box in self.obstacles:
            if box.bottom < clearance:
                along = (box.near - margin < x) & (x < box.far + margin)
                blocked |= along & (box.right - margin < y) & (y < box.left + margin)
        return blocked
