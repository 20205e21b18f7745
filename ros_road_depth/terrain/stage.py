"""The terrain stage."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.plane import CAMERA_HEIGHTS, Plane
from ros_road_depth.geometry.scan import AT_REST
from ros_road_depth.geometry.vehicle import Vehicle
from ros_road_depth.lidar.near import believed
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array
from ros_road_depth.terrain.drops import find_lips
from ros_road_depth.terrain.footing import plane_under
from ros_road_depth.terrain.mounting import Mounting
from ros_road_depth.terrain.relief import Relief, knots_of
from ros_road_depth.terrain.samples import Samples, sample_ground
from ros_road_depth.terrain.solids import classify
from ros_road_depth.terrain.split import IS_GROUND, IS_NOT_GROUND, find_strikes, label_returns
from ros_road_depth.terrain.sweep import Sweep, arrange
from ros_road_depth.terrain.walk import follow_ground

# The ground takes a step of this share of an obstacle's height.
STEP_SHARE = 0.7
# With no ground in view and none remembered, the LiDAR is taken for level and this high.
ASSUMED_HEIGHT = 1.7


@dataclass(frozen=True)
class Terrain:
    """A sweep, sorted. `strikes` are the places where something is in the way, the lips of drops among them.

    `specks` would be strikes if they were not so alone.
    """

    points: Array
    relief: Relief
    sweep: Sweep
    samples: Samples
    kinds: Array
    strikes: Array
    specks: Array
    lidar_to_level: Array

    @cached_property
    def labels(self) -> Array:
        """Worked out on request, as the grid needs none."""
        return label_returns(self.sweep, self.samples)

    @property
    def ground(self) -> Array:
        return self.points[self.labels == IS_GROUND, :3]

    @property
    def nonground(self) -> Array:
        return self.points[self.labels == IS_NOT_GROUND, :3]


class TerrainStage:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._vehicle = settings, Vehicle(settings.vehicle)

    def __call__(self, frame: Frame, mounting: Mounting) -> Terrain:
        assert frame.scan is not None
        settings, points = self._settings, frame.scan.points
        limit, kept = settings.road.obstacle_height, believed(frame.scan, settings.lidar.min_range)
        to_body = mounting.lidar_to_body(frame)
        if self._vehicle.has_footprint:
            kept &= ~self._vehicle.holds(points, to_body)
        elif frame.camera and self._vehicle.in_view:
            kept &= ~self._vehicle.shows(points, frame.lidar_to_frame, frame.camera)
        lidar_to_level = _level_frame(frame, mounting, kept, to_body)
        motion = frame.motion if frame.motion and settings.lidar.deskew else AT_REST
        sweep = arrange(frame.scan, kept, motion, lidar_to_level, _eye(lidar_to_level))
        samples = sample_ground(sweep)
        knots = knots_of(follow_ground(samples.lows, samples.reaches, samples.on_a_side, STEP_SHARE * limit), sweep.eye)
        kinds = classify(sweep.beams, sweep.starts, sweep.image, knots, limit)
        strikes, specks = find_strikes(sweep, kinds, knots, limit, settings.road.clearance)
        strikes = np.concatenate([strikes, find_lips(sweep.beams, sweep.starts, kinds, sweep.eye, limit)])
        relief = Relief(lidar_to_level @ np.linalg.inv(frame.lidar_to_frame), knots)
        return Terrain(points, relief, sweep, samples, kinds, strikes, specks, lidar_to_level)


def _level_frame(frame: Frame, mounting: Mounting, kept: Array, to_body: Array) -> Array:
    """From the LiDAR's axes to the ground under the camera, also while the camera is lost."""
    assert frame.scan is not None
    upright = _upright(frame, to_body[:3, :3])
    measured = plane_under(frame.scan.points, kept, upright, may_hang=frame.pose is None and not frame.camera)
    plane = mounting.of_lidar(frame, measured) or Plane(upright[2], ASSUMED_HEIGHT)
    return plane.seen_from(np.linalg.inv(to_body)).level_frame(np.eye(3)[0]) @ to_body


def _upright(frame: Frame, to_body: Array) -> Array:
    """A turn from the LiDAR's axes. Odometry knows where up is, whatever the mounting."""
    if frame.pose is not None and abs((up := (frame.pose @ frame.lidar_to_frame)[2, :3]) @ to_body[0]) < 0.99:
        return Plane(up, 0).level_frame(to_body[0])[:3, :3]
    return to_body


def _eye(lidar_to_level: Array) -> Array:
    """A cloud in the vehicle's own frame does not say where its LiDAR is."""
    x, y, height = lidar_to_level[:3, 3]
    return np.array([x, y, height if height > CAMERA_HEIGHTS[0] else ASSUMED_HEIGHT])
