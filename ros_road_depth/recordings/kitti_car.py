"""KITTI's own car: where it is, and the parts of it that its LiDAR sees."""

from pathlib import Path

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration import Calibration
from ros_road_depth.geometry.scan import Motion
from ros_road_depth.geometry.transforms import rigid
from ros_road_depth.support.arrays import Array

EARTH_RADIUS = 6_378_137.0
# Other rigs borrow the folder layout, so the car is known by where its LiDAR sits, as seen from the camera.
LIDAR_PLACE, PLACE_TOLERANCE = (0.03, -0.07, -0.3), 0.08
# The lowest and highest x, |y| and z of the roof rack's ends, the wing mirrors and the bonnet, in the LiDAR's axes.
BODY = (
    ((-1.75, 0.8, -0.95), (-0.6, 1.95, -0.3)),
    ((1.2, 0.8, -0.95), (1.8, 1.3, -0.5)),
    ((1.8, 0.0, -1.15), (2.8, 0.8, -0.85)),
)


def without_own_car(xyz: Array, calibration: Calibration) -> Array:
    mounted = calibration.lidar_to_camera
    if mounted is None or np.abs(mounted[:3, 3] - LIDAR_PLACE).max() > PLACE_TOLERANCE:
        return xyz
    near = np.flatnonzero((np.abs(xyz[:, 0]) < 3) & (np.abs(xyz[:, 1]) < 2))
    folded = xyz[near]
    folded[:, 1] = np.abs(folded[:, 1])
    own = np.any([((folded > low) & (folded < high)).all(axis=1) for low, high in BODY], axis=0)
    return np.delete(xyz, near[own], axis=0)


def read_oxts(path: Path, first: Path) -> tuple[Motion, Array]:
    """The GPS/IMU's motion, and its pose in metres east, north and up from the record `first`."""
    values, origin = _record(path), _record(first)
    north, east = np.radians(values[:2] - origin[:2]) * EARTH_RADIUS
    roll, pitch, yaw = (cv2.Rodrigues(axis * angle)[0] for axis, angle in zip(np.eye(3), values[3:6], strict=True))
    place = east * np.cos(np.radians(origin[0])), north, values[2] - origin[2]
    return Motion(values[8:11], values[17:20]), rigid(yaw @ pitch @ roll, place)


def _record(path: Path) -> Array:
    try:
        values = np.array(path.read_text(encoding="utf-8-sig").split(), float)
    except ValueError as error:
        raise InputError(f"{path} is not an OXTS record: {error}") from error
    if len(values) < 20 or not np.isfinite(values[:20]).all():
        raise InputError(f"{path} is not an OXTS record: it needs 20 or more finite numbers")
    return values
