"""LiDAR depth imitated from stereo depth, because labelled frames with a real scan are rare."""

import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.scan import Scan
from ros_road_depth.support.arrays import Array

# Degrees: lowest and highest beam, between beams, and between firings.
BEAM_PATTERNS = {64: (-24.8, 2.0, 0.42, 0.18), 32: (-30.0, 10.0, 1.33, 0.25), 16: (-15.0, 15.0, 2.0, 0.2)}


def scan_of_depth(depth: Array, camera: Camera, beams: int, random: np.random.Generator) -> Scan:
    """The returns of a LiDAR at the camera's centre, in optical axes."""
    lowest, highest, between, along = BEAM_PATTERNS[beams]
    elevations = np.arange(lowest, highest, between) + random.uniform(-1, 1)
    azimuth, elevation = np.radians(np.meshgrid(np.arange(-60, 60, along), elevations))
    columns = np.rint(camera.cx + camera.fx * np.tan(azimuth)).astype(int)
    rows = np.rint(camera.cy - camera.fy * np.tan(elevation) / np.cos(azimuth)).astype(int)
    inside = (columns >= 0) & (columns < camera.width) & (rows >= 0) & (rows < camera.height)
    struck = np.zeros(camera.shape, bool)
    struck[rows[inside], columns[inside]] = True
    return Scan.from_xyz(camera.unproject(depth, struck & (depth < random.uniform(50, 100))))
