"""The grid, and where its cells lie."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ros_road_depth.geometry.transforms import rigid
from ros_road_depth.settings import GridSettings
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, single

FREE, BLOCKED, UNSEEN = 0, 100, -1


@dataclass(frozen=True)
class Grid:
    """`cells[j, i]` lies i cells ahead and j cells left of the corner.

    `corner_to_camera` ends in the frame's own axes, in which the N x 3 `obstacles` are too.
    """

    cells: Array
    resolution: float
    corner_to_camera: Array
    obstacles: Array


class Layout(NamedTuple):
    """In the level frame: the rear right corner, a cell's side, and the numbers of cells."""

    rear: float
    right: float
    side: float
    along: int
    across: int

    @classmethod
    def of(cls, settings: GridSettings) -> "Layout":
        side = settings.resolution
        behind, ahead, across = (round(metres / side) for metres in (settings.behind, settings.length, settings.width))
        return cls(single(-behind * side), single(-across * side / 2), single(side), behind + ahead, across)

    @property
    def shape(self) -> tuple[int, int]:
        return self.across, self.along

    @property
    def corner_to_level(self) -> Array:
        return rigid(translation=(self.rear, self.right, 0))

    @property
    def reach(self) -> float:
        return float(np.hypot(max(-self.rear, self.rear + self.along * self.side), self.right))

    def centres(self) -> tuple[Array, Array]:
        """A row of x and a column of y."""
        x, y = ((np.arange(count) + 0.5) * self.side for count in (self.along, self.across))
        return self.rear + x, self.right + y[:, None]


@inlined
def centre_of(layout: Layout, j: int, i: int) -> tuple[float, float]:
    half = single(0.5)
    return layout.rear + (single(i) + half) * layout.side, layout.right + (single(j) + half) * layout.side


@inlined
def cell_of(layout: Layout, x: float, y: float) -> int:
    """Its number in the flattened grid, or -1 outside."""
    i, j = (x - layout.rear) / layout.side, (y - layout.right) / layout.side
    return int(j) * layout.along + int(i) if 0 <= i < layout.along and 0 <= j < layout.across else -1
