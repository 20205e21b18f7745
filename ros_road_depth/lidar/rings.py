"""Leaving rings out of a scan, to imitate a cheaper LiDAR or to keep returns back as truth."""

import numpy as np

from ros_road_depth.geometry.scan import Scan
from ros_road_depth.support.arrays import Array

# Radians of elevation that part two rings.
RING_GAP = 0.002
MIN_RANGE = 8.0


def ring_numbers(scan: Scan) -> Array:
    """By the order of the points where they are stored ring after ring, as in KITTI, and else by elevation."""
    x, y, z = scan.points[:, :3].T
    # Rings start either ahead or behind.
    start = (np.pi - 1e-4) * np.any(x[:1] < 0)
    elevation, turn = np.arctan2(z, np.hypot(x, y)), np.diff((np.arctan2(y, x) + start) % (2 * np.pi))
    by_order = np.concatenate([[0], np.cumsum(turn * np.sign(np.nanmedian(turn)) < -np.pi)])
    if np.nanmedian(np.abs(np.diff(elevation))) < RING_GAP and by_order[-1] > 1:
        return by_order
    # Only far returns show a beam's angle, since the beams do not start at one point.
    counts, edges = np.histogram(elevation[np.hypot(x, y) > MIN_RANGE], np.arange(-1, 1, RING_GAP))
    counts = np.maximum(counts, np.histogram(elevation, edges)[0] // 2)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(counts, 4), 9)
    beams = edges[:-1][(around.argmax(axis=1) == 4) & (counts > 0.02 * counts.max())] + RING_GAP / 2
    return np.searchsorted((beams[1:] + beams[:-1]) / 2, elevation)
