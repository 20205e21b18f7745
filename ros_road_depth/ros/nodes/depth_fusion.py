"""Fuses whatever depth there is for each frame, and judges it."""

import numpy as np
from sensor_msgs.msg import CameraInfo, Image
from stereo_msgs.msg import DisparityImage

from ros_road_depth.frame import Axes, Frame
from ros_road_depth.fusion.cloud import coloured_cloud
from ros_road_depth.fusion.stage import FusionStage
from ros_road_depth.health.stage import DepthWatch
from ros_road_depth.lidar.stage import LidarDepth
from ros_road_depth.messages.cameras import decode_info
from ros_road_depth.messages.evidence import Context
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.images import (
    decode_depth,
    decode_disparity,
    decode_picture,
    decode_plane,
)
from ros_road_depth.messages.outputs import fused_messages, outputs_of
from ros_road_depth.messages.streams import Stream
from ros_road_depth.messages.synchronizer import Parts
from ros_road_depth.pipeline import Result
from ros_road_depth.ros import warm_up
from ros_road_depth.ros.spin import spin
from ros_road_depth.ros.stage_node import FOREIGN, StageNode
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.stage import Disparity

_PARTS = {"camera": ("view", "image"), "lidar": ("sparse", "dense"), "stereo": ("rating", "disparity")}


class DepthFusionNode(StageNode):
    def __init__(self) -> None:
        self._watch, self._sensors = DepthWatch(Settings()), ""
        super().__init__("depth_fusion", ("fusion", "vehicle"), outputs_of("fused"))
        sources = {
            "view": self.input("frame/left/camera_info", CameraInfo, decode_info),
            "image": self.input("frame/left/image_rect", Image),
            "own": self.input("frame/depth", Image),
            "sparse": self.input("lidar/sparse_depth", Image),
            "dense": self.input("lidar/depth", Image),
            "rating": self.input("stereo/confidence", Image),
            "disparity": self.input("stereo/disparity", DisparityImage),
        }

        def no_other_depth() -> bool:
            absent = not (sources["dense"].connected or sources["disparity"].connected)
            return self.wanted() and (self._sensors in ("none", "mono") if self._sensors else absent)

        # Subscribing is what makes mono_depth compute.
        sources["mono"] = self.input("mono/depth", Image, when=no_other_depth)
        sources["mono"].standby = True
        partners = {name: Stream(source) for name, source in sources.items()}
        partners["own"].tolerance = self.settings.sync.stereo_tolerance
        self.synchronize(sources["view"], self.frames(sources["view"]), partners, self._process, due=self._due)

    def configure(self, settings: Settings) -> None:
        stage, camera, depth = FusionStage(settings), warm_up.CAMERA, warm_up.GROUND
        lidar, stereo = LidarDepth(depth, depth), Disparity.from_depth(depth, 100.0)
        stage(camera, None, None, depth)
        stage(camera, lidar, stereo)
        stage(camera, None, warm_up.received_disparity())
        coloured_cloud(stage(camera, lidar, None).depth, warm_up.IMAGE, camera, np.eye(4))
        for other in (stereo, None):
            DepthWatch(settings)(warm_up.FRAME, FOREIGN, lidar, other)
        self._watch.configure(settings)
        self._stage = stage

    def details(self) -> dict[str, str]:
        share = self._watch.agreement.share
        return {"sensors": self._sensors or "none yet"} | ({} if share is None else {"agreement": f"{share:.2f}"})

    def warning(self) -> str | None:
        return self._watch.agreement.warning

    def _due(self, context: Context, _: Parts) -> list[str]:
        sensors = context.evidence.sensors if "camera" in context.evidence.sensors else ()
        names = [name for sensor in sensors for name in _PARTS[sensor]]
        if "depth" in context.summary:
            names = ["own", *(name for name in names if name not in _PARTS["stereo"])]
        return names and [*names, "mono", *["own"] * (not context.place)]

    def _process(self, context: Context, parts: Parts) -> None:
        if not (view := parts.get("view")):
            return
        image = decode_picture(parts["image"]) if "image" in parts else None
        left = np.zeros((*view.camera.shape, 3), np.uint8) if image is None else image
        axes = Axes(rectification=view.rectification)
        result = Result(Frame("", stamp_of(context), view.camera, left, axes=axes), context.evidence)
        with self.diagnostics.guard("lidar"):
            if "sparse" in parts and "dense" in parts:
                result.lidar = LidarDepth(decode_plane(parts["sparse"], "32FC1"), decode_plane(parts["dense"], "32FC1"))
        with self.diagnostics.guard("stereo"):
            if "disparity" in parts:
                result.stereo = decode_disparity(parts["disparity"], parts.get("rating"))
            elif "own" in parts:
                result.stereo = Disparity.from_camera(decode_depth(parts["own"]), view.camera, self.settings)
        result.mono = decode_plane(parts["mono"], "32FC1") if "mono" in parts else None
        result.evidence = self._watch(result.frame, result.evidence, result.lidar, result.stereo)
        if result.lidar or result.stereo or result.mono is not None:
            with self.diagnostics.guard("fusion"):
                result.fused = self._stage(view.camera, result.lidar, result.stereo, result.mono, image)
        self._sensors = result.depth_sensors
        self.publish(fused_messages(view, result, image))


def main() -> int:
    return spin(DepthFusionNode)


if __name__ == "__main__":
    raise SystemExit(main())
