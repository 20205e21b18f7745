"""One sweep of a LiDAR, and the motion of the sensor while it swept."""

from dataclasses import dataclass

import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.support.arrays import Array

MAX_POINTS = 5_000_000


def check_point_count(count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(f"a scan of {count} points is over the limit of 5 million")


@dataclass(frozen=True)
class Scan:
    """N x 4 float32: x, y, z in the LiDAR's frame, and the seconds from the image to that return."""

    points: Array

    def __post_init__(self) -> None:
        if self.points.ndim != 2 or self.points.shape[1] != 4:
            raise InputError(f"a scan is N x 4 (x, y, z, time), not {self.points.shape}")
        check_point_count(len(self.points))

    @classmethod
    def from_xyz(cls, xyz: Array, times: Array | float = 0.0) -> "Scan":
        points = np.empty((len(xyz), 4), np.float32)
        points[:, :3], points[:, 3] = xyz, times
        return cls(points)


@dataclass(frozen=True)
class Motion:
    """Velocity in m/s and rad/s, in the moving frame's own axes."""

    linear: Array
    angular: Array

    def __post_init__(self) -> None:
        if not np.isfinite([self.linear, self.angular]).all():
            raise InputError("the odometry's velocity is not a finite number")

    @property
    def twist(self) -> Array:
        return np.concatenate([self.linear, self.angular])

    def seen_from(self, this_to_other: Array) -> "Motion":
        """The same motion, as that of another frame fixed to the same vehicle."""
        rotation, origin = this_to_other[:3, :3], this_to_other[:3, 3]
        angular = rotation @ self.angular
        return Motion(rotation @ self.linear - np.cross(angular, origin), angular)


AT_REST = Motion(np.zeros(3), np.zeros(3))
