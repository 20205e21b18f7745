"""How well each range sensor measured the lane ahead."""

import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.scan import Scan
from ros_road_depth.stereo.stage import Disparity
from ros_road_depth.support.arrays import Array

# The tangents of the lane's half angle, and of how far below the optical axis it is looked at.
LANE, BELOW = 0.2, 0.28
SECTOR_DEGREES, SAMPLES = 4, 12_000
# Metres within which a return is from the sensor's own window.
WINDOW = 0.5
STEP = 4


def lidar_shares(scan: Scan, lidar_to_camera: Array) -> Array:
    """For each sector of the lane, its returns as a share of what the sweep has in a usual sector."""
    # An odd step does not keep to the same few rings of a cloud that lists them in turn.
    points = scan.points[:: len(scan.points) // SAMPLES | 1, :3]
    with np.errstate(all="ignore"):
        right, _, ahead = lidar_to_camera[:3, :3].astype(np.float32) @ points.T
        measured = right * right + ahead * ahead > WINDOW**2
    degrees = np.degrees(np.arctan2(right[measured], ahead[measured]))
    counts = np.bincount(((degrees + 180) / SECTOR_DEGREES).astype(int), minlength=360 // SECTOR_DEGREES)
    middle, half = 180 // SECTOR_DEGREES, round(np.degrees(LANE) / SECTOR_DEGREES)
    return counts[middle - half : middle + half] / (np.median(counts[counts > 0]) if counts.any() else 1)


def stereo_confidences(stereo: Disparity, camera: Camera, min_depth: float, own: Array | None) -> Array:
    """For each third of the lane, its mean confidence, in which a pixel without depth counts as 0.

    Left out are the vehicle's `own` pixels, and ground too near to be matched.
    """
    columns, rows = camera.rays()
    below = np.flatnonzero((rows > min(0, rows[len(rows) // 2])) & (rows < max(BELOW, rows[len(rows) // 2] + 0.1)))
    centre = np.clip(0, columns[len(columns) // 4], columns[-len(columns) // 4])
    lane = np.ix_(below[::STEP], np.flatnonzero(np.abs(columns - centre) < LANE)[::STEP])
    pixels = stereo.pixels[lane]
    confidence = np.where(pixels > 0, stereo.confidence[lane], 0)
    counted = np.ones(pixels.shape, bool) if own is None else ~own[lane]
    at_the_limit = np.mean(pixels > 0.85 * stereo.focal_baseline / min_depth, axis=1) > 0.5
    counted[1:] &= ~np.logical_or.accumulate(at_the_limit)[:-1, None]
    sums, counts = (np.array_split(values.sum(axis=0), 3) for values in (confidence * counted, counted))
    return np.array([one.sum() / max(count.sum(), 1) for one, count in zip(sums, counts, strict=True)])
