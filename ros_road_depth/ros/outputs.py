"""Each stage's result as messages, built only on request. Nodes publish them, and `run` writes them to bags."""

from collections.abc import Callable
from functools import cache
from typing import Any

from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from stereo_msgs.msg import DisparityImage

from ros_road_depth.arrays import Array
from ros_road_depth.fusion.cloud import coloured_cloud
from ros_road_depth.fusion.stage import FusedDepth
from ros_road_depth.geometry.camera import StereoRig
from ros_road_depth.geometry.transforms import transformed
from ros_road_depth.lidar.stage import LidarDepth
from ros_road_depth.pictures import road_overlay
from ros_road_depth.road.grid import Grid
from ros_road_depth.road.stage import Road, RoadStage
from ros_road_depth.ros.cameras import View
from ros_road_depth.ros.clouds import cloud_message
from ros_road_depth.ros.headers import payload
from ros_road_depth.ros.images import disparity_message, image_message
from ros_road_depth.ros.poses import pose_message
from ros_road_depth.stereo.stage import Disparity

Messages = dict[str, Callable[[], Any]]

OUTPUTS = {
    "lidar/camera_info": CameraInfo,
    "lidar/sparse_depth": Image,
    "lidar/depth": Image,
    "stereo/camera_info": CameraInfo,
    "stereo/disparity": DisparityImage,
    "stereo/depth": Image,
    "stereo/confidence": Image,
    "mono/camera_info": CameraInfo,
    "mono/depth": Image,
    "fused/camera_info": CameraInfo,
    "fused/depth": Image,
    "fused/confidence": Image,
    "fused/points": PointCloud2,
    "road/camera_info": CameraInfo,
    "road/mask": Image,
    "road/probability": Image,
    "road/grid": OccupancyGrid,
    "road/obstacles": PointCloud2,
    "road/overlay": Image,
}


def outputs_of(group: str) -> dict[str, type]:
    return {topic: kind for topic, kind in OUTPUTS.items() if topic.startswith(group + "/")}


def lidar_messages(view: View, lidar: LidarDepth) -> Messages:
    return {
        "lidar/camera_info": lambda: view.info,
        "lidar/sparse_depth": lambda: image_message(lidar.sparse, view.header),
        "lidar/depth": lambda: image_message(lidar.dense, view.header),
    }


def stereo_messages(view: View, disparity: Disparity, rig: StereoRig, search_range: int) -> Messages:
    return {
        "stereo/camera_info": lambda: view.info,
        "stereo/disparity": lambda: disparity_message(disparity, rig, search_range, view.header),
        "stereo/depth": lambda: image_message(disparity.depth, view.header),
        "stereo/confidence": lambda: image_message(disparity.confidence, view.header),
    }


def mono_messages(view: View, depth: Array) -> Messages:
    return {"mono/camera_info": lambda: view.info, "mono/depth": lambda: image_message(depth, view.header)}


def fused_messages(view: View, fused: FusedDepth, image: Array | None) -> Messages:
    messages: Messages = {
        "fused/camera_info": lambda: view.info,
        "fused/depth": lambda: image_message(fused.depth, view.header),
        "fused/confidence": lambda: image_message(fused.confidence, view.header),
    }
    if image is not None:
        messages["fused/points"] = lambda: cloud_message(
            coloured_cloud(fused.depth, image, view.camera, view.rectification.T), ("x", "y", "z", "rgb"), view.header
        )
    return messages


def road_messages(view: View, road: Road, stage: RoadStage, image: Array, fused: FusedDepth | None) -> Messages:
    grid = cache(lambda: stage.grid(road, view.camera, fused))
    messages: Messages = {
        "road/camera_info": lambda: view.info,
        "road/mask": lambda: image_message(road.mask, view.header),
        "road/probability": lambda: image_message(road.probability, view.header),
        "road/grid": lambda: _grid_message(grid(), view),
    }
    # Without depth, an empty cloud would claim that nothing is in the way.
    if fused:
        messages["road/obstacles"] = lambda: cloud_message(
            transformed(grid().obstacles, view.rectification.T), ("x", "y", "z"), view.header
        )
    return messages | {"road/overlay": lambda: image_message(road_overlay(image, road.mask), view.header)}


def _grid_message(grid: Grid, view: View) -> OccupancyGrid:
    message = OccupancyGrid(header=view.header, data=payload(grid.cells, "b"))
    message.info.map_load_time, message.info.resolution = view.header.stamp, grid.resolution
    message.info.height, message.info.width = grid.cells.shape
    message.info.origin = pose_message(view.rectification.T @ grid.corner_to_camera)
    return message
