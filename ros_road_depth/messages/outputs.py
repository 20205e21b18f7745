"""Each stage's result as messages, built only on request. Nodes publish them, and `run` writes them to bags."""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from std_msgs.msg import Header
from stereo_msgs.msg import DisparityImage

from ros_road_depth.fusion.cloud import coloured_cloud
from ros_road_depth.fusion.stage import FusedDepth
from ros_road_depth.geometry.camera import StereoRig
from ros_road_depth.geometry.transforms import transformed
from ros_road_depth.grid.layout import UNSEEN, Grid
from ros_road_depth.grid.world import aligned, clearing_points
from ros_road_depth.lidar.stage import LidarDepth
from ros_road_depth.messages.cameras import View
from ros_road_depth.messages.clouds import cloud_message
from ros_road_depth.messages.headers import header_at, payload, stamp_of
from ros_road_depth.messages.images import disparity_message, image_message
from ros_road_depth.messages.poses import pose_message
from ros_road_depth.pipeline import Result
from ros_road_depth.stereo.stage import Disparity
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.pictures import road_overlay

Messages = dict[str, Callable[[], Any]]
# A frame's name, and a lookup of the camera's pose in it.
World = tuple[str, Callable[[], Array]]
PREVIEW_WIDTH = 640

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
    "fused/status": DiagnosticArray,
    "fused/depth": Image,
    "fused/confidence": Image,
    "fused/points": PointCloud2,
    "road/camera_info": CameraInfo,
    "road/mask": Image,
    "road/probability": Image,
    "road/grid": OccupancyGrid,
    "road/obstacles": PointCloud2,
    "road/clearing": PointCloud2,
    "road/status": DiagnosticArray,
    "road/overlay": Image,
    "road/overlay/compressed": CompressedImage,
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


def fused_messages(view: View, fused: FusedDepth, image: Array | None, sensors: str) -> Messages:
    messages: Messages = {
        "fused/camera_info": lambda: view.info,
        "fused/status": lambda: _status(view.header, DiagnosticStatus.OK, sensors),
        "fused/depth": lambda: image_message(fused.depth, view.header),
        "fused/confidence": lambda: image_message(fused.confidence, view.header),
    }
    if image is not None:
        messages["fused/points"] = lambda: cloud_message(
            coloured_cloud(fused.depth, image, view.camera, view.rectification.T), ("x", "y", "z", "rgb"), view.header
        )
    return messages


def road_messages(
    view: View,
    result: Result,
    image: Array,
    world: World | None = None,
) -> Messages:
    road, status = result.road, result.status
    assert road
    grid, overlay = cast(Any, lambda: result.grid), cache(lambda: road_overlay(image, road.mask))

    def cloud(points: Array) -> PointCloud2:
        return cloud_message(transformed(points, view.rectification.T), ("x", "y", "z"), view.header)

    messages: Messages = {
        "road/camera_info": lambda: view.info,
        "road/status": lambda: status_message(view.header, status, ",".join(status.missing)),
        "road/mask": lambda: image_message(road.mask, view.header),
        "road/probability": lambda: image_message(road.probability, view.header),
        "road/grid": lambda: _grid_message(grid(), view, world),
    }
    # Without trusted depth, a cloud would claim that nothing else is in the way.
    if status != "blind":
        messages["road/obstacles"] = lambda: cloud(grid().obstacles)
        messages["road/clearing"] = lambda: cloud(clearing_points(grid()))
    return messages | {
        "road/overlay": lambda: image_message(overlay(), view.header),
        "road/overlay/compressed": lambda: _preview(overlay(), view.header),
    }


def status_message(header: Header, state: str, missing: str) -> DiagnosticArray:
    levels = {"full": DiagnosticStatus.OK, "degraded": DiagnosticStatus.WARN, "blind": DiagnosticStatus.ERROR}
    return _status(header, levels[state], state, KeyValue(key="missing", value=missing))


def unknown_grid(last: OccupancyGrid) -> OccupancyGrid:
    return OccupancyGrid(
        header=last.header, info=last.info, data=payload(np.full(len(last.data), UNSEEN, np.int8), "b")
    )


def _status(header: Header, level: bytes, text: str, *values: KeyValue) -> DiagnosticArray:
    return DiagnosticArray(
        header=header, status=[DiagnosticStatus(level=level, name="road_depth", message=text, values=values)]
    )


def _preview(overlay: Array, header: Header) -> CompressedImage:
    scale = min(PREVIEW_WIDTH / overlay.shape[1], 1)
    jpeg = cv2.imencode(".jpg", cv2.resize(overlay, None, fx=scale, fy=scale), [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
    return CompressedImage(header=header, format="bgr8; jpeg compressed bgr8", data=payload(jpeg))


def _grid_message(grid: Grid, view: View, world: World | None) -> OccupancyGrid:
    if world:
        header, (cells, corner) = header_at(stamp_of(view), world[0]), aligned(grid, world[1]() @ view.rectification.T)
    else:
        header, cells, corner = view.header, grid.cells, view.rectification.T @ grid.corner_to_camera
    message = OccupancyGrid(header=header, data=payload(cells, "b"))
    message.info.map_load_time, message.info.resolution = header.stamp, grid.resolution
    message.info.height, message.info.width = cells.shape
    message.info.origin = pose_message(corner)
    return message
