"""Results as a bag: the topics that the nodes publish, and the TF that places them."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.messages import outputs
from ros_road_depth.messages.cameras import decode_info, info_message
from ros_road_depth.messages.poses import transform_message, viewpoint_transform
from ros_road_depth.messages.topics import NAMESPACE, viewpoint_of
from ros_road_depth.pipeline import Pipeline, Result
from ros_road_depth.recordings.bag_writer import BagWriter
from ros_road_depth.recordings.result_writer import ResultWriter
from ros_road_depth.support.arrays import Array


class ResultBag(ResultWriter):
    """The TF tree is world, LiDAR, camera; or world, camera, LiDAR if the camera was known first."""

    def __init__(self, bag: BagWriter, pipeline: Pipeline, topics: Collection[str]) -> None:
        self._bag, self._pipeline, self._topics = bag, pipeline, topics
        self._root, self._viewpoint = "", list[Any]()
        self._to_root: dict[str, Array] = {}

    def write(self, name: str, result: Result) -> None:
        frame = result.frame
        self._write_transforms(frame)
        messages = outputs.road_messages(frame, result, self._pipeline.settings.grid.frame)
        if frame.camera:
            messages |= self._depth_messages(frame, result)
        for topic, build in messages.items():
            if topic in self._topics:
                self._bag.write(f"/{NAMESPACE}/{topic}", build(), frame.stamp)

    def _depth_messages(self, frame: Frame, result: Result) -> outputs.Messages:
        view = decode_info(info_message(frame.camera, outputs.header_of(frame), None, frame.axes.rectification))
        messages = outputs.fused_messages(view, result, frame.left)
        if result.lidar:
            messages |= outputs.lidar_messages(view, result.lidar)
        if result.stereo and frame.rig:
            search_range = self._pipeline.stereo.search_range(frame.rig)
            messages |= outputs.stereo_messages(view, result.stereo, frame.rig, search_range)
        if result.mono is not None:
            messages |= outputs.mono_messages(view, result.mono)
        return messages

    def _write_transforms(self, frame: Frame) -> None:
        to_own = {frame.axes.camera: frame.axes.rectification} if frame.camera else {}
        if frame.scan or frame.lidar_to_camera is not None:
            to_own = {frame.axes.lidar: frame.lidar_to_frame} | to_own
        if not to_own:
            return
        if not self._root:
            self._root, self._viewpoint = next(iter(to_own)), [viewpoint_transform(frame, viewpoint_of(NAMESPACE))]
        known = next((name for name in (self._root, *self._to_root) if name in to_own), None)
        if known is None:
            return
        own_to_root = self._to_root.get(known, np.eye(4)) @ np.linalg.inv(to_own[known])
        to_root = self._to_root | {name: own_to_root @ to_own[name] for name in to_own}
        if any(name not in self._to_root or not np.allclose(to_root[name], self._to_root[name]) for name in to_root):
            self._to_root = to_root
            links = [transform_message(to_root[n], n, self._root, frame.stamp) for n in to_root if n != self._root]
            self._bag.write_static([*links, *self._viewpoint], frame.stamp)
        if frame.pose is not None and frame.axes.world not in to_root:
            root_to_world = frame.pose @ np.linalg.inv(own_to_root)
            self._bag.write_moving(
                transform_message(root_to_world, self._root, frame.axes.world, frame.stamp), frame.stamp
            )
