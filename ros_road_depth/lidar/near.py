"""Returns too near to be believed: within `lidar.min_range`, or from fog."""

import numpy as np

from ros_road_depth.geometry.scan import Scan
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import kernel, single

# Fog answers within this many metres, in a shell of this relative thickness, over this share of all directions.
# A rail on either side keeps to such a shell for less than half of the way round.
FOG_RANGE, SHELL, ALL_ROUND = 2.0, 0.12, 0.6
WEDGES, SECTORS = 24, 120
MIN_RETURNS = 100
# Where this share of the downward beams ends in the shell, something solid stands in the fog.
OPAQUE = 0.9


def believed(scan: Scan, min_range: float) -> Array:
    """True for each return that is a measurement."""
    points = packed(scan.points)
    ranges = _ranges(points.ravel())
    kept = ranges > max(min_range, 1e-3)
    near = np.flatnonzero(kept & (ranges < FOG_RANGE))
    if len(near) >= MIN_RETURNS and _shell_may_close(points[near]):
        far = np.flatnonzero(ranges[::5] >= FOG_RANGE) * 5
        kept[near[_is_fog(points[near], ranges[near], points[far], ranges[far])]] = False
    return kept


def _sectors(points: Array) -> Array:
    return ((np.arctan2(points[:, 1], points[:, 0]) / (2 * np.pi) + 0.5) * SECTORS).astype(int) % SECTORS


def _shell_may_close(near: Array) -> bool:
    return int(np.count_nonzero(np.bincount(_sectors(near) * WEDGES // SECTORS))) >= ALL_ROUND * WEDGES


def _is_fog(near: Array, ranges: Array, far: Array, far_ranges: Array) -> Array:
    sectors, far_sectors = _sectors(near), _sectors(far)
    lowest_far = np.full(SECTORS, np.inf, np.float32)
    np.minimum.at(lowest_far, far_sectors, far[:, 2] / far_ranges)
    # Beams pass under fog, and never under the ground or a wall.
    floating = near[:, 2] / ranges > lowest_far[sectors] + 0.01
    radius = _shell_radius(ranges[floating], sectors[floating] * WEDGES // SECTORS)
    stopped = np.bincount(sectors[near[:, 2] < 0], minlength=SECTORS)
    passed = 5 * np.bincount(far_sectors[far[:, 2] < 0], minlength=SECTORS)
    opaque = stopped > OPAQUE * (stopped + passed)
    return (np.abs(ranges - radius) < 2 * SHELL * radius) & ~opaque[sectors]


def _shell_radius(ranges: Array, wedges: Array) -> float:
    """0 where the returns form no shell."""
    counts = np.bincount(wedges, minlength=WEDGES)
    means = np.bincount(wedges, ranges, WEDGES)[counts > 2] / counts[counts > 2]
    radius = float(np.median(means)) if len(means) else 0.0
    return radius if np.sum(np.abs(means - radius) < SHELL * radius) >= ALL_ROUND * WEDGES else 0.0


@kernel
def _ranges(flat: Array) -> Array:
    """Drivers write a missing return as zero, NaN or infinity. Here they are all zero."""
    ranges = np.empty(len(flat) // 4, np.float32)
    for index in range(len(ranges)):
        x, y, z = flat[4 * index], flat[4 * index + 1], flat[4 * index + 2]
        square = x * x + y * y + z * z
        ranges[index] = np.sqrt(square) if square < single(1e8) else single(0)
    return ranges
