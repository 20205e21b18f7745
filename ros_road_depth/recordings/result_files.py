"""Each topic that a result folder can hold, as the content of a file."""

from collections.abc import Callable

import numpy as np
from transforms3d.quaternions import mat2quat

from ros_road_depth.geometry.transforms import transformed
from ros_road_depth.grid.layout import Grid, Layout
from ros_road_depth.pipeline import Result
from ros_road_depth.recordings.cloud_files import pcd_of
from ros_road_depth.settings import GridSettings
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.files import png_of, to_fixed_point
from ros_road_depth.support.pictures import ahead_up, road_overlay

FIRST_TOPICS = ("lidar/depth", "stereo/disparity", "mono/depth", "fused/depth", "road/probability", "road/mask")
_MORE_IMAGES = ("lidar/sparse_depth", "stereo/depth", "stereo/confidence", "fused/confidence", "road/overlay")
SUFFIXES = {
    **dict.fromkeys((*FIRST_TOPICS, *_MORE_IMAGES, "road/grid"), ".png"),
    **dict.fromkeys(("road/obstacles", "terrain/ground", "terrain/nonground"), ".pcd"),
}
# The status goes into frames.csv.
OFFERED, DEFAULT = (*SUFFIXES, "road/status"), (*FIRST_TOPICS, "road/status")


def files_from(result: Result, settings: GridSettings) -> dict[str, Callable[[], bytes]]:
    """By topic, and encoded only on request."""
    lidar, stereo, fused, terrain, road = result.lidar, result.stereo, result.fused, result.terrain, result.road
    mono, grid, obstacles = result.mono, result.grid, result.obstacles
    files: dict[str, Callable[[], bytes]] = {}
    if lidar:
        files["lidar/depth"] = lambda: _fixed_point(lidar.dense)
        files["lidar/sparse_depth"] = lambda: _fixed_point(lidar.sparse)
    if stereo:
        files["stereo/disparity"] = lambda: _fixed_point(stereo.pixels)
        files["stereo/depth"] = lambda: _fixed_point(stereo.depth)
        files["stereo/confidence"] = lambda: png_of(stereo.confidence)
    if mono is not None:
        files["mono/depth"] = lambda: _fixed_point(mono)
    if fused:
        files["fused/depth"] = lambda: _fixed_point(fused.depth)
        files["fused/confidence"] = lambda: png_of(fused.confidence)
    if terrain:
        files["terrain/ground"] = lambda: pcd_of(terrain.ground)
        files["terrain/nonground"] = lambda: pcd_of(terrain.nonground)
    if road:
        files["road/probability"] = lambda: png_of(road.probability)
        files["road/mask"] = lambda: png_of(road.mask)
        files["road/overlay"] = lambda: png_of(road_overlay(result.frame.left, road.mask))
    if grid:
        files["road/grid"] = lambda: png_of(ahead_up(grid.cells).view(np.uint8))
    if grid and obstacles is not None:
        files["road/obstacles"] = lambda: _level_cloud(obstacles, grid, settings)
    return files


def _fixed_point(values: Array) -> bytes:
    return png_of(to_fixed_point(values))


def _level_cloud(points: Array, grid: Grid, settings: GridSettings) -> bytes:
    """In the grid's axes, which stay the same when a frame has lost its camera."""
    to_level = Layout.of(settings).corner_to_level @ np.linalg.inv(grid.corner_to_camera)
    viewpoint = np.round([*to_level[:3, 3], *mat2quat(to_level[:3, :3])], 4)
    return pcd_of(transformed(points, to_level), tuple(viewpoint.tolist()))
