"""Projects each scan into the left camera and completes it."""

from collections import deque
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, PointCloud2

from ros_road_depth.errors import InputError
from ros_road_depth.lidar.stage import LidarStage
from ros_road_depth.messages.cameras import View, decode_info
from ros_road_depth.messages.clouds import decode_cloud
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.outputs import lidar_messages, outputs_of
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.ros import warm_up
from ros_road_depth.ros.live_extrinsics import LiveExtrinsics
from ros_road_depth.ros.spin import spin
from ros_road_depth.ros.stage_node import StageNode
from ros_road_depth.ros.topology import FRAME
from ros_road_depth.settings import Settings


class LidarDepthNode(StageNode):
    def __init__(self) -> None:
        super().__init__("lidar_depth", ("lidar", "vehicle"), outputs_of("lidar"))
        self._extrinsics = LiveExtrinsics(self)
        self._odometry: deque[Odometry] = deque(maxlen=200)
        self.input(INPUTS["odom"], Odometry, depth=20).registerCallback(self._odometry.appendleft)
        views, clouds = (
            self.input(FRAME["left_info"], CameraInfo, decode_info),
            self.input(FRAME["points"], PointCloud2),
        )
        self.synchronize(views, lambda settings: {"cloud": (clouds, settings.sync.scan_tolerance)}, required=True)

    def configure(self, settings: Settings) -> None:
        stage = LidarStage(settings)
        stage(warm_up.SCAN, np.eye(4), warm_up.CAMERA)
        self._stage = stage

    def details(self) -> dict[str, str]:
        return {"completion": self.settings.lidar.completion}

    def process(self, anchor: View, parts: dict[str, Any]) -> None:
        extrinsics = self._extrinsics()
        sweep, lidar_frame = decode_cloud(parts["cloud"]), parts["cloud"].header.frame_id
        lidar_to_camera, motion = extrinsics.lidar_to_camera(lidar_frame, anchor), None
        try:
            motion = extrinsics.lidar_motion(lidar_frame, anchor, self._odometry)
        except InputError as error:
            self.health.notice(f"scans are not deskewed: {error}")
        lidar = self._stage(sweep.seen_from(stamp_of(anchor)), lidar_to_camera, anchor.camera, motion)
        self.publish(lidar_messages(anchor, lidar))


def main() -> int:
    return spin(LidarDepthNode)


if __name__ == "__main__":
    raise SystemExit(main())
