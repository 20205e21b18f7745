"""A correction to a calibration, as one vector. All of it is in the camera's axes."""

import numpy as np

from ros_road_depth.geometry.scan import Motion
from ros_road_depth.geometry.transforms import turned
from ros_road_depth.support.arrays import Array

# Degrees; metres; seconds that the LiDAR's stamps lack; and stereo's own bias, in pixels and as a share.
PITCH, YAW, ROLL, RIGHT, DOWN, FORWARD, TIME, OFFSET, SCALE = range(9)
TURN, SHIFT, BIAS = [PITCH, YAW, ROLL], [RIGHT, DOWN, FORWARD], [OFFSET, SCALE]
# Over such a step, a score is about a parabola.
STEPS = np.array([0.15, 0.15, 0.3, 0.03, 0.03, 0.06, 0.008, 0.3, 0.01])


def poses_of(corrections: Array, lidar: Array) -> Array:
    """K x 4 x 4. The LiDAR is turned where it is, at `lidar`, so that a translation from a tape stays as given."""
    poses = np.array([turned(turn) for turn in corrections[:, TURN]])
    poses[:, :3, 3] = corrections[:, SHIFT] + lidar - poses[:, :3, :3] @ lidar
    return poses


def delayed(poses: Array, corrections: Array, motion: Motion) -> Array:
    """For a sweep that was taken later than its stamps say, at the camera's `motion`."""
    rate = np.zeros((4, 4))
    rate[:3] = np.column_stack([np.cross(np.eye(3), motion.angular), motion.linear])
    return poses + corrections[:, TIME, None, None] * (rate @ poses)


def corrected(lidar_to_camera: Array, correction: Array) -> Array:
    return poses_of(correction[None], lidar_to_camera[:3, 3])[0] @ lidar_to_camera
