"""How well the LiDAR's outlines meet the image's edges, for every turn of the LiDAR within some degrees."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.health.outlines import depth_edges, image_edges, panorama_of
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import kernel

# Degrees of a cell, the cells that are searched each way, and the rolls that are.
STEP, REACH = 0.4, 30
ROLLS = np.array([-10, -7, -4.5, -3, -2, -1, 0, 1, 2, 3, 4.5, 7, 10])
SHIFTS = STEP * np.arange(-REACH, REACH + 1)
# A roll lifts each of these parts of the view as a whole.
STRIPS = 8
MOST_OUTLINES = 300
# In standard deviations of all turns' scores: a peak that is no accident, and by how much it must beat the calibration.
CLEAR, MARGIN = 6.0, 0.5
# Both are this much higher for a single view, and less so as the views change.
FEW_VIEWS = 2.0
# Rings that are over so many degrees apart misplace the tops of objects, so each degree more adds to both.
CLOSE_RINGS, SPARSE_RINGS = 0.8, 1.5
# The turns that pass for the calibration itself, since a beam's width makes objects seem larger.
_AS_GIVEN = len(ROLLS) // 2, slice(REACH - 2, REACH + 3), slice(REACH - 1, REACH + 2)


def turn_scores(image: Array, depth: Array, camera: Camera) -> Array:
    """By roll, pitch and yaw. Unrelated outlines and edges score about 0."""
    panorama, side = panorama_of(camera, STEP), len(SHIFTS)
    strips, width, count = np.zeros((STRIPS, side, side), np.float32), panorama.pixels.shape[1], 0
    for edges, outlines in zip(image_edges(image, panorama), depth_edges(depth, panorama), strict=True):
        cells = packed(outlines[:: len(outlines) // MOST_OUTLINES + 1, :2], np.int64)
        _add_windows(np.pad(edges, REACH), cells, STRIPS / width, strips)
        count += len(cells)
    bearings = panorama.first[0] + panorama.step * width * (np.arange(STRIPS) + 0.5) / STRIPS
    return _combine(strips, bearings, ROLLS / STEP) / np.float32(np.sqrt(count + 1))


@dataclass(frozen=True)
class Peak:
    """The best turn, in degrees about the camera's x, y and z; its score; that of no turn; and chance's part."""

    turn: Array
    height: float
    as_given: float
    allowance: float

    @classmethod
    def of(cls, looks: Collection[Array]) -> "Peak":
        """Looks at a scene that stands still are alike, so they add nothing to the height."""
        scores = sum(looks, np.zeros((len(ROLLS), len(SHIFTS), len(SHIFTS)), np.float32))
        best, spread = np.unravel_index(scores.argmax(), scores.shape), max(float(scores.std()), 1e-6)
        turn = np.array([-SHIFTS[best[1]], SHIFTS[best[2]], ROLLS[best[0]]])
        alikeness = spread / max(np.sqrt(len(looks) * sum(np.vdot(one, one) for one in looks) / scores.size), 1e-6)
        return cls(turn, float(scores[best]) / spread, float(scores[_AS_GIVEN].max()) / spread, FEW_VIEWS * alikeness)

    @property
    def is_clear(self) -> bool:
        return self.height > CLEAR + self.allowance

    def is_elsewhere(self, ring_gap: float) -> bool:
        allowance = self.allowance + SPARSE_RINGS * max(ring_gap - CLOSE_RINGS, 0)
        return self.height > CLEAR + allowance and self.height - self.as_given > MARGIN + allowance


@kernel
def _add_windows(edges: Array, cells: Array, strips_a_cell: float, strips: Array) -> None:
    side = strips.shape[1]
    for column, row in cells:
        strip = strips[int(column * strips_a_cell)]
        for down in range(side):
            sums, seen = strip[down], edges[row + down, column : column + side]
            for right in range(side):
                sums[right] += seen[right]


@kernel
def _combine(strips: Array, bearings: Array, rolls: Array) -> Array:
    side = strips.shape[1]
    scores = np.zeros((len(rolls), side, side), np.float32)
    for roll in range(len(rolls)):
        for strip in range(len(strips)):
            by_pitch, by_roll = np.cos(bearings[strip]), rolls[roll] * np.sin(bearings[strip])
            for down in range(side):
                row = round((down - side // 2) * by_pitch + by_roll) + side // 2
                if 0 <= row < side:
                    sums, seen = scores[roll, down], strips[strip, row]
                    for right in range(side):
                        sums[right] += seen[right]
    return scores
