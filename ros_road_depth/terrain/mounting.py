"""How a sensor sits above the ground. A deck that fills its view must not change that."""

import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.plane import OPTICAL_TO_BODY, Plane
from ros_road_depth.geometry.transforms import rigid
from ros_road_depth.support.arrays import Array

# The share of a newly measured tilt that is taken over.
RATE = 0.2
# Metres a second.
CRAWL = 0.2


class Mounting:
    """The ground's plane for each sensor: as measured, if that agrees with TF, the setting or earlier frames."""

    def __init__(self) -> None:
        self._lidar, self._camera, self._lidar_to_body = _Majority(), _Majority(), rigid()

    def lidar_to_body(self, frame: Frame) -> Array:
        """To x forward, y left and z up at the camera, as it last was. For a LiDAR alone, these are its own axes."""
        if frame.lidar_to_camera is not None:
            self._lidar_to_body = rigid(OPTICAL_TO_BODY) @ frame.lidar_to_camera
        return self._lidar_to_body

    @property
    def camera_height(self) -> float:
        """As most frames measured it, or 0."""
        plane = self._camera.vote(None, at_rest=True)
        return float(plane.height) if plane else 0.0

    def of_lidar(self, frame: Frame, measured: Plane | None) -> Plane | None:
        usual, given = self._lidar.vote(measured, _at_rest(frame)), _from_tf(frame)
        plane = held(measured, given.seen_from(frame.lidar_to_frame) if given else usual)
        if plane and frame.camera:
            self._camera.vote(plane.seen_from(np.linalg.inv(frame.lidar_to_frame)), _at_rest(frame))
        return plane

    def of_camera(self, frame: Frame, measured: Plane | None, height: float) -> Plane | None:
        """`height` is the user's word, or 0."""
        usual = self._camera.vote(measured, _at_rest(frame))
        return held(measured, _from_tf(frame) or (Plane(usual.up, height) if usual and height else usual))


def _from_tf(frame: Frame) -> Plane | None:
    return None if frame.mounting is None else Plane.of_level_frame(frame.mounting)


def _at_rest(frame: Frame) -> bool:
    return frame.motion is not None and float(np.linalg.norm(frame.motion.linear)) < CRAWL


def held(measured: Plane | None, known: Plane | None) -> Plane | None:
    return measured if measured and known and measured.agrees_with(known) else known


class _Majority:
    """The plane that most frames agreed on. Frames at rest cannot outvote it, however long a dock is in view."""

    def __init__(self) -> None:
        self._plane: Plane | None = None
        self._lead = 0

    def vote(self, measured: Plane | None, at_rest: bool) -> Plane | None:
        if measured and self._plane and measured.agrees_with(self._plane):
            up = self._plane.up + RATE * (measured.up - self._plane.up)
            # The height changes with the load at most, so it is a mean over all frames.
            height = self._plane.height + (measured.height - self._plane.height) / min(self._lead + 2, 100)
            self._plane, self._lead = Plane(up / np.linalg.norm(up), height), self._lead + 1
        elif measured and (self._plane is None or (self._lead == 0 and not at_rest)):
            self._plane, self._lead = measured, 1
        elif measured and not at_rest:
            self._lead -= 1
        return self._plane
