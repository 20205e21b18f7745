"""Projects each scan into the left camera and completes it."""

from collections import deque
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, PointCloud2

from ros_road_depth.lidar.stage import LidarStage
from ros_road_depth.messages.cameras import View, decode_info
from ros_road_depth.messages.clouds import decode_cloud
from ros_road_depth.messages.evidence import Context
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.outputs import lidar_messages, outputs_of
from ros_road_depth.messages.poses import MAX_ODOMETRY_AGE, nearest
from ros_road_depth.messages.streams import Stream
from ros_road_depth.messages.synchronizer import Parts
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.ros import warm_up
from ros_road_depth.ros.live_extrinsics import LiveExtrinsics
from ros_road_depth.ros.spin import spin
from ros_road_depth.ros.stage_node import StageNode
from ros_road_depth.settings import Settings


class LidarDepthNode(StageNode):
    def __init__(self) -> None:
        super().__init__("lidar_depth", ("lidar", "vehicle"), outputs_of("lidar"))
        views = self.input("frame/left/camera_info", CameraInfo, decode_info)
        clouds = Stream(self.input("frame/points", PointCloud2), self.settings.sync.scan_tolerance)
        partners, frames = {"view": Stream(views), "cloud": clouds}, self.frames(views)
        self._extrinsics, self._odometry = LiveExtrinsics(self), deque[Odometry](maxlen=200)
        odometry = self.input(
            INPUTS["odom"], Odometry, None, lambda: views.connected and not self.frame_sync.connected, 20
        )
        odometry.registerCallback(self._odometry.appendleft)
        self.synchronize(views, frames, partners, self._process, due=self._due, insists=True)

    def configure(self, settings: Settings) -> None:
        stage = LidarStage(settings)
        stage(warm_up.SCAN, np.eye(4), warm_up.CAMERA)
        self._stage = stage

    def details(self) -> dict[str, str]:
        return {"completion": self.settings.lidar.completion}

    def _due(self, context: Context, _: Parts) -> tuple[str, ...]:
        return ("view", "cloud") if {"camera", "lidar"} <= context.evidence.sensors else ()

    def _process(self, context: Context, parts: Parts) -> None:
        if self._due(context, parts) and len(parts) == 2:
            view, cloud = parts["view"], parts["cloud"]
            place = context.place or self._place_without_frame_sync(view, cloud.header.frame_id)
            scan = decode_cloud(cloud).seen_from(stamp_of(view))
            self.publish(
                lidar_messages(view, self._stage(scan, place["lidar_to_camera"], view.camera, place["motion"]))
            )

    def _place_without_frame_sync(self, view: View, lidar_frame: str) -> dict[str, Any]:
        odometry = nearest(self._odometry, stamp_of(view), MAX_ODOMETRY_AGE)
        return self._extrinsics().lidar_place(lidar_frame, view, odometry, self.diagnostics.notice)


def main() -> int:
    return spin(LidarDepthNode)


if __name__ == "__main__":
    raise SystemExit(main())
