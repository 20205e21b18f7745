"""Each stage's result as messages, built only on request. Nodes publish them, and `run` writes them to bags."""

from collections.abc import Callable
from functools import cache
from typing import Any

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from std_msgs.msg import Header
from stereo_msgs.msg import DisparityImage

from ros_road_depth.frame import Frame
from ros_road_depth.fusion.cloud import coloured_cloud
from ros_road_depth.geometry.camera import StereoRig
from ros_road_depth.geometry.transforms import rigid, transformed
from ros_road_depth.grid.layout import UNSEEN, Grid
from ros_road_depth.grid.world import aligned, clearing_points
from ros_road_depth.health.status import Evidence
from ros_road_depth.lidar.stage import LidarDepth
from ros_road_depth.messages.cameras import View, info_message
from ros_road_depth.messages.clouds import cloud_message, scan_message
from ros_road_depth.messages.evidence import evidence_message, status_message
from ros_road_depth.messages.headers import header_at, payload
from ros_road_depth.messages.images import disparity_message, image_message
from ros_road_depth.messages.poses import pose_message
from ros_road_depth.pipeline import Result
from ros_road_depth.stereo.stage import Disparity
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.pictures import road_overlay

Messages = dict[str, Callable[[], Any]]
PREVIEW_WIDTH = 640

# What frame_sync passes on to the other nodes.
FRAME_OUTPUTS = {
    "frame/status": DiagnosticArray,
    "frame/left/camera_info": CameraInfo,
    "frame/left/image_rect": Image,
    "frame/right/camera_info": CameraInfo,
    "frame/right/image_rect": Image,
    "frame/depth": Image,
    "frame/points": PointCloud2,
}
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
    "terrain/ground": PointCloud2,
    "terrain/nonground": PointCloud2,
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


def header_of(frame: Frame) -> Header:
    return header_at(frame.stamp, frame.axes.camera if frame.camera else frame.axes.lidar)


def _info(frame: Frame, rig: StereoRig | None = None) -> Callable[[], CameraInfo]:
    return lambda: info_message(frame.camera, header_of(frame), rig, frame.axes.rectification)


def frame_messages(frame: Frame, evidence: Evidence) -> Messages:
    header, scan, right, depth = header_of(frame), frame.scan, frame.right, frame.depth
    summary = ",".join(sorted(frame.sensors)) + ",depth" * (depth is not None)
    messages: Messages = {"frame/status": lambda: evidence_message(header, evidence, summary, frame)}
    if frame.camera:
        messages["frame/left/camera_info"] = _info(frame)
        messages["frame/left/image_rect"] = lambda: image_message(frame.left, header)
    if right is not None:
        messages["frame/right/camera_info"] = _info(frame, frame.rig)
        messages["frame/right/image_rect"] = lambda: image_message(right, header)
    if depth is not None:
        messages["frame/depth"] = lambda: image_message(depth, header)
    if scan:
        messages["frame/points"] = lambda: scan_message(scan, header_at(frame.stamp, frame.axes.lidar))
    return messages


def lidar_messages(view: View, lidar: LidarDepth) -> Messages:
    return {
        "lidar/camera_info": view.info,
        "lidar/sparse_depth": lambda: image_message(lidar.sparse, view.header),
        "lidar/depth": lambda: image_message(lidar.dense, view.header),
    }


def stereo_messages(view: View, disparity: Disparity, rig: StereoRig, search_range: int) -> Messages:
    return {
        "stereo/camera_info": view.info,
        "stereo/disparity": lambda: disparity_message(disparity, rig, search_range, view.header),
        "stereo/depth": lambda: image_message(disparity.depth, view.header),
        "stereo/confidence": lambda: image_message(disparity.confidence, view.header),
    }


def mono_messages(view: View, depth: Array) -> Messages:
    return {"mono/camera_info": view.info, "mono/depth": lambda: image_message(depth, view.header)}


def fused_messages(view: View, result: Result, image: Array | None) -> Messages:
    fused, header = result.fused, view.header
    messages: Messages = {"fused/status": lambda: evidence_message(header, result.evidence, result.depth_sensors)}
    if fused:
        messages["fused/camera_info"] = view.info
        messages["fused/depth"] = lambda: image_message(fused.depth, header)
        messages["fused/confidence"] = lambda: image_message(fused.confidence, header)
    if fused and image is not None:
        messages["fused/points"] = lambda: cloud_message(
            coloured_cloud(fused.depth, image, view.camera, view.rectification.T), ("x", "y", "z", "rgb"), header
        )
    return messages


def road_messages(frame: Frame, result: Result, world: str) -> Messages:
    """The grid lies along the axes of the TF frame `world`, if one is named."""
    header, road, grid = header_of(frame), result.road, result.grid
    to_header = frame.axes.rectification.T if frame.camera else rigid()

    def cloud(points: Array) -> PointCloud2:
        return cloud_message(transformed(points, to_header), ("x", "y", "z"), header)

    messages: Messages = {"road/status": lambda: status_message(header, result.status)}
    if grid and not world:
        messages["road/grid"] = lambda: _grid_message(header, grid, grid.cells, to_header @ grid.corner_to_camera)
    elif grid and (pose := frame.pose_in(world)) is not None:
        messages["road/grid"] = lambda: _grid_message(header_at(frame.stamp, world), grid, *aligned(grid, pose))
    if grid and (obstacles := result.obstacles) is not None:
        messages["road/obstacles"] = lambda: cloud(obstacles)
        messages["road/clearing"] = lambda: cloud(clearing_points(grid))
    if terrain := result.terrain:
        own = header_at(frame.scan_stamp or frame.stamp, frame.axes.lidar)
        messages["terrain/ground"] = lambda: cloud_message(terrain.ground, ("x", "y", "z"), own)
        messages["terrain/nonground"] = lambda: cloud_message(terrain.nonground, ("x", "y", "z"), own)
    if road:
        overlay = cache(lambda: road_overlay(frame.left, road.mask))
        messages |= {
            "road/camera_info": _info(frame),
            "road/mask": lambda: image_message(road.mask, header),
            "road/probability": lambda: image_message(road.probability, header),
            "road/overlay": lambda: image_message(overlay(), header),
            "road/overlay/compressed": lambda: _preview(overlay(), header),
        }
    return messages


def unknown_grid(last: OccupancyGrid, stamp: Time) -> OccupancyGrid:
    header, cells = Header(stamp=stamp, frame_id=last.header.frame_id), np.full(len(last.data), UNSEEN, np.int8)
    return OccupancyGrid(header=header, info=last.info, data=payload(cells, "b"))


def _preview(overlay: Array, header: Header) -> CompressedImage:
    scale = min(PREVIEW_WIDTH / overlay.shape[1], 1)
    jpeg = cv2.imencode(".jpg", cv2.resize(overlay, None, fx=scale, fy=scale), [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
    return CompressedImage(header=header, format="bgr8; jpeg compressed bgr8", data=payload(jpeg))


def _grid_message(header: Header, grid: Grid, cells: Array, corner: Array) -> OccupancyGrid:
    message = OccupancyGrid(header=header, data=payload(cells, "b"))
    message.info.map_load_time, message.info.resolution = header.stamp, grid.resolution
    message.info.height, message.info.width = cells.shape
    message.info.origin = pose_message(corner)
    return message
