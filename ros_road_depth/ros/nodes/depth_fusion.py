"""Fuses whatever depth there is for each frame."""

from typing import Any

import numpy as np
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from stereo_msgs.msg import DisparityImage

from ros_road_depth.fusion.cloud import coloured_cloud
from ros_road_depth.fusion.stage import FusionStage
from ros_road_depth.health.agreement import Agreement
from ros_road_depth.lidar.stage import LidarDepth
from ros_road_depth.messages.cameras import View, decode_info
from ros_road_depth.messages.headers import nanoseconds
from ros_road_depth.messages.images import (
    decode_depth,
    decode_disparity,
    decode_picture,
    decode_plane,
    disparity_message,
)
from ros_road_depth.messages.outputs import fused_messages, outputs_of
from ros_road_depth.messages.synchronizer import SAME_STAMP
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.ros import warm_up
from ros_road_depth.ros.spin import spin
from ros_road_depth.ros.stage_node import ABSENT_TOPIC, StageNode
from ros_road_depth.ros.topology import FRAME
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.stage import Disparity

_BRANCHES = {"lidar": ("sparse", "dense"), "stereo": ("rating", "disparity")}


class DepthFusionNode(StageNode):
    def __init__(self) -> None:
        super().__init__("depth_fusion", ("fusion",), outputs_of("fused"), paces=True)
        views = self.input(FRAME["left_info"], CameraInfo, decode_info)
        sources = {
            "image": self.input(FRAME["left_image"], Image),
            "sparse": self.input("lidar/sparse_depth", Image),
            "dense": self.input("lidar/depth", Image),
            "own": self.input(INPUTS["depth"], Image),
            "rating": self.input("stereo/confidence", Image),
            "disparity": self.input("stereo/disparity", DisparityImage),
        }
        self._sensors, self._agreement = "", Agreement()

        def no_other_depth() -> bool:
            absent = not (sources["dense"].connected or sources["disparity"].connected or sources["own"].connected)
            return self.wanted() and (absent or self._sensors in ("none", "mono"))

        # Subscribing is what makes mono_depth compute.
        sources["mono"] = self.input("mono/depth", Image, when=no_other_depth)
        sources["mono"].standby = sources["own"].standby = True
        self.create_subscription(Header, ABSENT_TOPIC, self._excuse, 10)
        matching = {name: (source, SAME_STAMP) for name, source in sources.items()}
        self.synchronize(views, lambda settings: matching | {"own": (sources["own"], settings.sync.stereo_tolerance)})

    def _excuse(self, absent: Header) -> None:
        """frame_sync has already waited for these sensors."""
        names = [name for sensor in absent.frame_id.split(",") for name in _BRANCHES.get(sensor, ())]
        self._synchronizer.excuse(nanoseconds(absent.stamp), names)

    def configure(self, settings: Settings) -> None:
        self._stage = FusionStage(settings)
        self._stage(warm_up.CAMERA, None, None, warm_up.FUSED.depth)
        lidar = LidarDepth(warm_up.FUSED.depth, warm_up.FUSED.depth)
        self._stage(warm_up.CAMERA, lidar, stereo := Disparity.from_depth(lidar.dense, 100.0))
        self._stage(warm_up.CAMERA, None, decode_disparity(disparity_message(stereo, warm_up.RIG, 1, Header()), None))
        coloured_cloud(self._stage(warm_up.CAMERA, lidar, None).depth, warm_up.IMAGE, warm_up.CAMERA, np.eye(4))

    def details(self) -> dict[str, str]:
        share = self._agreement.share
        return {"sensors": self._sensors or "none yet"} | ({} if share is None else {"agreement": f"{share:.2f}"})

    def warning(self) -> str | None:
        return self._agreement.warning

    def process(self, anchor: View, parts: dict[str, Any]) -> None:
        lidar = stereo = None
        with self.health.guard("lidar"):
            if "sparse" in parts and "dense" in parts:
                lidar = LidarDepth(decode_plane(parts["sparse"], "32FC1"), decode_plane(parts["dense"], "32FC1"))
        with self.health.guard("stereo"):
            stereo = decode_disparity(parts["disparity"], parts.get("rating")) if "disparity" in parts else None
            if "own" in parts and not stereo:
                stereo = self._stage.as_stereo(decode_depth(parts["own"]), anchor.camera)
        mono = decode_plane(parts["mono"], "32FC1") if "mono" in parts else None
        self._sensors = ",".join(["lidar"] * bool(lidar) + ["stereo"] * bool(stereo)) or (
            "none" if mono is None else "mono"
        )
        if self._sensors != "none":
            image = decode_picture(parts["image"]) if "image" in parts else None
            self.publish(
                fused_messages(anchor, self._stage(anchor.camera, lidar, stereo, mono, image), image, self._sensors)
            )
        if lidar and stereo:
            self._agreement.add(anchor.camera, lidar, stereo)
        else:
            self._agreement.forget()


def main() -> int:
    return spin(DepthFusionNode)


if __name__ == "__main__":
    raise SystemExit(main())
