"""Depth completion on LiDARs that have no regular rings."""

import cv2
import numpy as np
import pytest
from scenes import configured

from ros_road_depth.geometry.scan import Scan
from ros_road_depth.lidar.stage import LidarStage
from ros_road_depth.recordings.simulation.drive import SimulatedDrive

DRIVE = SimulatedDrive(speed=0)


def lines(elevations, step=0.2, roll=0.0):
    azimuth, elevation = np.meshgrid(np.arange(-50, 50, step), elevations)
    return azimuth.ravel(), (elevation + roll * azimuth).ravel()


def uneven(random):
    """Dense at the horizon, with gaps of up to five degrees below it."""
    return lines([*np.arange(2, -3, -0.17), *(-3 - np.cumsum(random.choice([0.15, 0.3, 1, 3, 5], 9)))])


def merged(random):
    """Three LiDARs whose rings lie now on each other, and now far apart."""
    parts = [
        lines(np.arange(2, -25, -4.0) + random.uniform(-0.5, 0.5), roll=random.uniform(-0.01, 0.01)) for _ in "abc"
    ]
    return np.concatenate([*parts, lines(np.arange(1, -2, -0.15))], axis=1)


def rosette(random):
    time = np.linspace(0, 0.1, 24_000)
    turns = [np.exp(2j * np.pi * (hertz * time + random.random())) for hertz in (121.6, -77.7)]
    return 17.6 * sum(turns).real, 17.6 * sum(turns).imag


def scan_of(azimuth, elevation):
    """From the camera's own depth image, so from where the camera is."""
    depth, camera = DRIVE.truth(0).depth, DRIVE.camera
    right, down = np.tan(np.radians(azimuth)), -np.tan(np.radians(elevation)) / np.cos(np.radians(azimuth))
    u, v = np.rint(camera.cx + camera.fx * right).astype(int), np.rint(camera.cy + camera.fy * down).astype(int)
    struck = np.zeros(camera.shape, bool)
    inside = (u >= 0) & (u < camera.width) & (v >= 0) & (v < camera.height)
    struck[v[inside], u[inside]] = True
    return Scan.from_xyz(camera.unproject(depth, struck & (depth < 100)))


@pytest.mark.parametrize("pattern", [uneven, merged, rosette])
@pytest.mark.parametrize("seed", range(3))
def test_the_road_has_its_depth_between_the_top_and_bottom_returns(pattern, seed):
    truth = DRIVE.truth(0)
    lidar = LidarStage(configured())(scan_of(*pattern(np.random.default_rng(seed))), np.eye(4), DRIVE.camera)
    struck = cv2.dilate((lidar.sparse > 0).view(np.uint8), np.ones((1, 3), np.uint8))
    between = (np.maximum.accumulate(struck) & np.maximum.accumulate(struck[::-1])[::-1]) > 0
    errors = np.abs(lidar.dense / truth.depth - 1)[truth.road & between & (truth.depth < 60)]
    assert np.mean(errors >= 0) > 0.98
    assert np.mean(errors < 0.1) > 0.96
