"""The outlines of objects as the LiDAR and the camera see them, on a grid of bearings and elevations.

On that grid a turn of the LiDAR is a shift, so one pass scores every turn.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.lidar.stage import LidarDepth
from ros_road_depth.support.arrays import Array

# Inverse depth falls by this share at an outline, and by less than SMOOTH of that fall beside it.
JUMP, SMOOTH = 0.12, 0.35
# Degrees over which an image's edge must stand out, so that foliage attracts nothing.
SURROUNDINGS = 4.0
# The least contrast that counts, as the root of grey levels.
NOISE = 1.0


@dataclass(frozen=True)
class Panorama:
    """Cell (0, 0) looks along `first`, as radians of (bearing, elevation) to the right and down."""

    first: tuple[float, float]
    step: float
    pixels: Array
    finer_pixels: tuple[Array, Array]

    def angles(self, cells: Array) -> Array:
        """For N x 2 (column, row)."""
        return self.first + self.step * cells


@lru_cache(maxsize=4)
def panorama_of(camera: Camera, degrees: float) -> Panorama:
    step, (columns, rows) = float(np.radians(degrees)), camera.rays()
    first, last = np.arctan([[columns[0], rows[0]], [columns[-1], rows[-1]]]).astype(float)
    counts = np.maximum((last - first) // step, 8)

    def pixels(parts: int) -> Array:
        along = [
            start + step * ((np.arange(parts * n) + 0.5) / parts - 0.5) for start, n in zip(first, counts, strict=True)
        ]
        bearing, elevation = np.meshgrid(*along)
        u, v = camera.fx * np.tan(bearing), camera.fy * np.tan(elevation) / np.cos(bearing)
        return np.dstack([u + camera.cx, v + camera.cy]).astype(np.float32)

    across, down = cv2.split(pixels(2))
    return Panorama((first[0], first[1]), step, pixels(1), cv2.convertMaps(across, down, cv2.CV_16SC2))


def image_edges(image: Array, panorama: Panorama) -> list[Array]:
    """How far the change to the next column, and to the next row, stands out from its surroundings."""
    finer = cv2.remap(
        cv2.extractChannel(image, 1), *panorama.finer_pixels, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    grey = cv2.resize(finer, panorama.pixels.shape[1::-1], interpolation=cv2.INTER_AREA)
    wide, edges = int(np.radians(SURROUNDINGS) / panorama.step) | 1, []
    for change, across in (
        (cv2.absdiff(grey[:, 1:], grey[:, :-1]), (wide, 3)),
        (cv2.absdiff(grey[1:], grey[:-1]), (3, wide)),
    ):
        strength = cv2.GaussianBlur(np.sqrt(change, dtype=np.float32), (3, 3), 0)
        usual = cv2.blur(strength, across)
        edges.append((strength - usual) / (usual + np.float32(NOISE)))
    return edges


def depth_edges(depth: Array, panorama: Panorama) -> list[Array]:
    """N x 3 (column, row, the nearer depth) where the depth jumps to the next column, and to the next row."""
    inverse = 1 / cv2.remap(depth, panorama.pixels, None, cv2.INTER_NEAREST, None, cv2.BORDER_CONSTANT, np.nan)
    return [_jumps(inverse), _jumps(np.ascontiguousarray(inverse.T))[:, [1, 0, 2]]]


def ring_gap(lidar: LidarDepth, camera: Camera) -> float:
    """Degrees from ring to ring, by how many cross a few bands of the image that are half a degree wide."""
    width, starts = round(camera.fx / 115) + 1, np.linspace(0.1, 0.9, 5) * camera.width
    bands = [slice(start, start + width) for start in starts.astype(int)]
    rings = sum(np.count_nonzero(np.diff((lidar.sparse[:, band] > 0).any(axis=1))) for band in bands) / 2
    rows = sum(np.count_nonzero(lidar.dense[:, band.start] > 0) for band in bands)
    return float(np.degrees(rows / max(rings, 1) / camera.fy))


def _jumps(inverse: Array) -> Array:
    steps, nearer = np.abs(inverse[:, 1:] - inverse[:, :-1]), np.maximum(inverse[:, 1:], inverse[:, :-1])
    beside = np.maximum(steps[:, :-4], steps[:, 4:])
    middle = steps[:, 2:-2]
    clean = (
        (middle > JUMP * nearer[:, 2:-2])
        & (beside < SMOOTH * middle)
        & (middle >= np.maximum(steps[:, 1:-3], steps[:, 3:-1]))
    )
    # An outline goes on for a while, and a leaf's does not.
    support = cv2.boxFilter(clean.view(np.uint8), -1, (3, 5), normalize=False)
    rows, columns = np.nonzero(clean & (support >= 4))
    return np.column_stack([columns + 2, rows, 1 / nearer[rows, columns + 2]])
