"""A vehicle driving down the simulated street."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import cv2
import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.camera import Camera, StereoRig
from ros_road_depth.geometry.plane import OPTICAL_TO_BODY
from ros_road_depth.geometry.scan import Motion, Scan
from ros_road_depth.geometry.transforms import rigid
from ros_road_depth.recordings.recording import PERIOD, START, Entry
from ros_road_depth.recordings.simulation.raycast import DISTANCE, HEIGHT, PAINT, cast, shade
from ros_road_depth.recordings.simulation.world import Paint, World
from ros_road_depth.support.arrays import Array, packed

KITTI_CAMERA = Camera(1242, 375, 720.0, 720.0, 620.5, 175.0)
# Degrees of the lowest and highest beam, by the number of beams.
FIELDS_OF_VIEW = {16: (-15, 15), 32: (-30, 10), 64: (-24.8, 2), 128: (-25, 15)}
FIRINGS, LIDAR_RANGE = 1900, 100.0


def _turned(about_x: float, about_y: float, about_z: float) -> Array:
    return cv2.Rodrigues(np.array([about_x, about_y, about_z], float))[0]


@dataclass(frozen=True)
class Truth:
    """For each left pixel: depth along Z and height above the ground, NaN in the sky."""

    depth: Array
    height: Array

    @property
    def road(self) -> Array:
        return np.abs(self.height) < 1e-6


@dataclass(frozen=True)
class SimulatedDrive:
    """Lengths are in metres, `speed` in m/s, and `pitch` in radians down.

    The vehicle drives straight on from the x, y and heading `start`. `lidar_turn` is a rotation vector.
    """

    frames: int = 20
    camera: Camera = KITTI_CAMERA
    world: World = field(default_factory=World)
    beams: int = 64
    baseline: float = 0.54
    camera_height: float = 1.65
    pitch: float = 0.0
    speed: float = 8.0
    start: tuple[float, float, float] = (0.0, 0.0, 0.0)
    lidar_turn: tuple[float, float, float] = (0.0, 0.0, 0.0)
    range_noise: float = 0.0
    sequential = True

    def __len__(self) -> int:
        return self.frames

    def __iter__(self) -> Iterator[Entry]:
        return (Entry(f"{index:06d}", partial(self.frame, index)) for index in range(self.frames))

    @property
    def lidar_to_camera(self) -> Array:
        return np.linalg.inv(self._camera_to_body) @ self._lidar_to_body

    def frame(self, index: int) -> Frame:
        left, right = (
            shade(self._look(index, offset), self.camera.fx).reshape(*self.camera.shape, 3)
            for offset in (0.0, self.baseline)
        )
        rig, motion = StereoRig(self.camera, self.baseline), Motion(self._velocity, np.zeros(3))
        stamp = START + index * PERIOD
        lidar = self._sweep(index), self.lidar_to_camera, motion
        return Frame(f"{index:06d}", stamp, self.camera, left, right, rig, *lidar, pose=self.camera_to_world(index))

    def truth(self, index: int) -> Truth:
        hits = self._look(index, 0.0).reshape(*self.camera.shape, -1)
        return Truth(hits[..., DISTANCE].astype(np.float32), hits[..., HEIGHT])

    def camera_to_world(self, index: int) -> Array:
        return self._body_to_world(index) @ self._camera_to_body

    @property
    def _velocity(self) -> Array:
        """In the LiDAR's axes."""
        return self.speed * self._lidar_to_body[0, :3]

    @property
    def _camera_to_body(self) -> Array:
        return rigid(_turned(0, self.pitch, 0) @ OPTICAL_TO_BODY, (0, 0, self.camera_height))

    @property
    def _lidar_to_body(self) -> Array:
        return rigid(_turned(*self.lidar_turn), (-0.27, 0, self.camera_height + 0.08))

    def _body_to_world(self, index: int) -> Array:
        heading, driven = self.start[2], self.speed * index * PERIOD / 1e9
        x, y = self.start[0] + driven * np.cos(heading), self.start[1] + driven * np.sin(heading)
        slope = (self.world.elevation(x + 1) - self.world.elevation(x - 1)) / 2
        return rigid(_turned(0, -np.arctan(slope), 0) @ _turned(0, 0, heading), (x, y, float(self.world.elevation(x))))

    def _cast(self, pose: Array, origins: Array, directions: Array) -> Array:
        origins, directions = origins @ pose[:3, :3].T + pose[:3, 3], directions @ pose[:3, :3].T
        return cast(packed(origins, float), packed(directions, float), self.world.knots, self.world.boxes)

    def _look(self, index: int, offset: float) -> Array:
        directions = self.camera.unproject(np.ones(self.camera.shape), np.ones(self.camera.shape, bool))
        return self._cast(self.camera_to_world(index), np.array([[offset, 0, 0]]), directions)

    def _sweep(self, index: int) -> Scan:
        """The LiDAR turns clockwise while the vehicle moves, and faces forward as the image is taken."""
        turn, degrees = np.meshgrid(
            np.arange(FIRINGS) / FIRINGS - 0.5, np.linspace(*FIELDS_OF_VIEW[self.beams], self.beams)
        )
        times, azimuth, elevation = turn.ravel() * PERIOD / 1e9, -2 * np.pi * turn.ravel(), np.radians(degrees.ravel())
        directions = np.stack(
            [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)], 1
        )
        pose = self._body_to_world(index) @ self._lidar_to_body
        hits = self._cast(pose, np.outer(times, self._velocity), directions)
        random = np.random.default_rng([index, round(abs(self.start[0]) * 1000)])
        ranges = hits[:, DISTANCE] + (random.normal(0, self.range_noise, len(hits)) if self.range_noise else 0)
        returned = (ranges < LIDAR_RANGE) & (hits[:, PAINT] != Paint.DARK)
        return Scan.from_xyz((directions * ranges[:, None])[returned], times[returned])
