"""Where the vehicle is in the world, and whether that can be believed."""

import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.transforms import checked_rigid
from ros_road_depth.support.arrays import Array

# A pose that misses every forecast by this many metres or radians has jumped.
JUMP, JUMP_TURN = 0.4, 0.1
# What braking and steering may add to that, in metres and radians a second squared.
BRAKING, STEERING = 8.0, 8.0
# With no forecast, the most metres and radians a second.
TOP_SPEED, TOP_TURN_RATE = 50.0, 3.0
# Seconds for which a missing pose is reckoned from the last ones.
RECKONING = 0.5


class Odometry:
    """Places are x, y, z and heading."""

    def __init__(self) -> None:
        self._place: Array | None = None
        self._rate: Array | None = None
        self._seconds = 0.0

    def follow(self, frame: Frame, frame_to_level: Array, seconds: float) -> tuple[Array | None, bool]:
        """The level frame's place, and whether it continues the earlier ones."""
        passed = seconds - self._seconds
        if frame.pose is None:
            if self._place is None or self._rate is None or passed > RECKONING:
                return None, False
            return self._place + self._rate * passed, True
        to_world = checked_rigid(frame.pose, "the frame's pose") @ np.linalg.inv(frame_to_level)
        place, last = np.array([*to_world[:3, 3], np.arctan2(to_world[1, 0], to_world[0, 0])]), self._place
        self._place, self._seconds = place, seconds
        if last is None:
            return place, False
        step = place - last
        step[3] = (step[3] + np.pi) % (2 * np.pi) - np.pi
        steady = self._foreseen(frame, step, passed)
        self._rate = step / passed if steady and passed > 0 else None
        return place, steady

    def _foreseen(self, frame: Frame, step: Array, passed: float) -> bool:
        assert frame.pose is not None
        rates = [] if self._rate is None else [self._rate]
        if frame.motion:
            to_world = (frame.pose @ frame.lidar_to_frame)[:3, :3]
            rates.append(np.array([*to_world @ frame.motion.linear, to_world[2] @ frame.motion.angular]))
        if not rates:
            return _within(step, JUMP + TOP_SPEED * passed, JUMP_TURN + TOP_TURN_RATE * passed)
        slack = JUMP + BRAKING * passed**2, JUMP_TURN + STEERING * passed**2
        return any(_within(step - rate * passed, *slack) for rate in rates)


def _within(step: Array, metres: float, radians: float) -> bool:
    return bool(np.linalg.norm(step[:3]) < metres and abs(step[3]) < radians)
