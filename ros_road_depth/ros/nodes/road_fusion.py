"""Finds the road, the grid and the obstacles in each frame, and says how far they can be trusted."""

import time
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point, PointStamped
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Float32, Header
from stereo_msgs.msg import DisparityImage

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Axes, Frame
from ros_road_depth.fusion.stage import FusedDepth
from ros_road_depth.health.status import Evidence, Status, staleness
from ros_road_depth.messages.cameras import view_of
from ros_road_depth.messages.clouds import decode_cloud
from ros_road_depth.messages.evidence import Context, decode_context, status_message
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.images import decode_depth, decode_disparity, decode_picture, decode_plane
from ros_road_depth.messages.outputs import Messages, header_of, outputs_of, road_messages, unknown_grid
from ros_road_depth.messages.streams import Stream
from ros_road_depth.messages.synchronizer import Parts
from ros_road_depth.pipeline import Result, Surroundings
from ros_road_depth.ros import warm_up
from ros_road_depth.ros.parameters import declare_sensors
from ros_road_depth.ros.spin import spin
from ros_road_depth.ros.stage_node import FOREIGN, HEIGHT_TOPIC, StageNode
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.stage import Disparity

# The outputs that need no grid.
_PICTURES = {"road/camera_info", "road/mask", "road/probability", "road/overlay", "road/overlay/compressed"}


class RoadFusionNode(StageNode):
    lent = ("grid.frame", "vehicle.")
    _stage: Surroundings

    def __init__(self) -> None:
        super().__init__(
            "road_fusion",
            ("road", "grid", "compute", "vehicle", "lidar", "mono", "fusion"),
            outputs_of("road") | outputs_of("terrain"),
        )
        self._infos = self.camera_infos("frame/left/camera_info")
        sources = {
            "image": self.input("frame/left/image_rect", Image),
            "cloud": self.input("frame/points", PointCloud2),
            "status": self.input("fused/status", DiagnosticArray, decode_context),
            "depth": self.input("fused/depth", Image),
            "confidence": self.input("fused/confidence", Image),
            "disparity": self.input("stereo/disparity", DisparityImage, when=self._wants_grid),
            "own": self.input("frame/depth", Image, when=self._wants_grid),
        }
        self._fused_status, self._grid, self._header = sources["status"], list[Any](), list[Header]()
        self._heights = self.create_publisher(PointStamped, HEIGHT_TOPIC, 1)
        self._fresh_at = self._previewed_at = 0.0
        self.create_subscription(Float32, "road/vouch", self._vouch, 3)
        partners = {name: Stream(source) for name, source in sources.items()} | {"info": self._infos}
        self.synchronize(sources["image"], self.frames(sources["image"]), partners, self._process, 2.0, due=self._due)

    def configure(self, settings: Settings) -> None:
        fused = FusedDepth(warm_up.GROUND, np.full(warm_up.CAMERA.shape, 200, np.uint8))
        with warm_up.on_the_cpu(settings) as on_cpu:
            stand_in = Surroundings(on_cpu)
        for frame in (warm_up.FRAME, warm_up.FRAME.only(["stereo"])):
            stand_in(frame, result := Result(frame, FOREIGN, fused=fused))
            if result.terrain:
                result.terrain.ground  # noqa: B018 - compiles the split
        warm_up.received_disparity()
        if hasattr(self, "_stage"):
            self._stage.configure(settings)
        else:
            self._stage = Surroundings(settings, declare_sensors(self))

    def details(self) -> dict[str, str]:
        return {"backend": self._stage.road.description}

    def _vouch(self, radius: Float32) -> None:
        with self.diagnostics.guard("road/vouch"):
            if not self._grid:
                raise InputError("there is no grid to vouch in: frames must flow, and road/grid needs a subscriber")
            self._stage.vouch(radius.data)
            self.get_logger().info(f"the unseen ground within {radius.data:g} m counts as clear road")

    def _wants_grid(self) -> bool:
        return self.wanted(*(self._outputs.keys() - _PICTURES - outputs_of("terrain").keys()))

    def _due(self, context: Context, parts: Parts) -> list[str]:
        sensors = context.evidence.sensors
        names = ["image", "info", "status"] * ("camera" in sensors) + ["cloud"] * (
            "lidar" in sensors and bool(context.place)
        )
        has_depth = "camera" in sensors and ("status" not in parts or parts["status"].summary != "none")
        has_stereo = "status" in parts and "stereo" in parts["status"].evidence.sensors
        return (
            names
            + ["depth", "confidence"] * has_depth
            + ["own" if "depth" in context.summary else "disparity"] * has_stereo
        )

    def _process(self, context: Context, parts: Parts) -> None:
        frame = self._frame(context, parts)
        evidence, fused = self._evidence_and_depth(context, frame, parts)
        result = Result(frame, evidence, fused=fused)
        if "stereo" in evidence.sensors and "disparity" in parts:
            result.stereo = decode_disparity(parts["disparity"], None)
        elif "stereo" in evidence.sensors and "own" in parts:
            result.stereo = Disparity.from_camera(decode_depth(parts["own"]), frame.camera, self.settings)
        if stale := staleness(self.age_of(frame.stamp), self.settings.sync):
            result.evidence = result.evidence.blinded(stale)
        self._stage(frame, result, self._wants_grid())
        self._heights.publish(PointStamped(header=context.header, point=Point(z=self._stage.camera_height)))
        for problem in result.problems:
            self.diagnostics.refuse("frame", problem)
        messages, now = road_messages(frame, result, self.settings.grid.frame), time.monotonic()
        del messages["road/status"]
        if stale:
            messages.pop("road/grid", None)
        if now - self._previewed_at < 1 / self.settings.road.preview_rate:
            messages.pop("road/overlay/compressed", None)
        else:
            self._previewed_at = now
        sent, status = self.publish(messages), result.status
        if status == "full" and any(self.wanted(t) and t not in sent for t in ("road/grid", "road/obstacles")):
            status = Status("degraded", reason="the grid or the obstacles could not be published")
        self._grid = [sent["road/grid"]] if "road/grid" in sent else self._grid
        self._header, self._fresh_at = [header_of(frame)], now
        self._conclude(header_of(frame), status, has_grid="road/grid" in sent)

    def _frame(self, context: Context, parts: Parts) -> Frame:
        fields = dict(context.place)
        if "camera" in context.evidence.sensors:
            if "image" not in parts:
                raise InputError("the frame's image was lost on its way from frame_sync")
            view = view_of(parts["image"], self._infos.recent, "left")
            fields = {"axes": Axes(view.header.frame_id, rectification=view.rectification)} | fields
            fields |= {"camera": view.camera, "left": decode_picture(parts["image"])}
        if "cloud" in parts and context.place:
            fields["scan"] = decode_cloud(parts["cloud"]).scan
        return Frame("", stamp_of(context), **fields)

    def _evidence_and_depth(self, context: Context, frame: Frame, parts: Parts) -> tuple[Evidence, FusedDepth | None]:
        judged, fused = parts.get("status"), None
        evidence = judged.evidence if judged else context.evidence
        if "depth" in parts and "confidence" in parts and (judged or not self._fused_status.connected):
            planes = decode_plane(parts["depth"], "32FC1"), decode_plane(parts["confidence"], "mono8")
            fused = FusedDepth(*planes, estimated=bool(judged and judged.summary == "mono"))
        if frame.camera and not judged:
            evidence = evidence.doubting("depth_fusion has not judged this frame")
        if frame.camera and not fused and "stereo" in evidence.sensors:
            evidence = evidence.without("stereo", "the fused depth did not come")
        if context.place and not frame.scan and "lidar" in evidence.sensors:
            evidence = evidence.doubting("the frame's scan was lost on its way from frame_sync")
        return evidence, fused

    def poll(self) -> None:
        super().poll()
        if self._header and time.monotonic() - self._fresh_at > self.settings.grid.lifetime:
            self._conclude(self._header.pop(), Status("blind", reason="no frame has come"), has_grid=False)

    def _conclude(self, header: Header, status: Status, has_grid: bool) -> None:
        """Nav2 keeps a grid for ever, so one that has no successor is replaced by an unknown one."""
        messages: Messages = {"road/status": partial(status_message, header, status)}
        if self._grid and not has_grid:
            messages["road/grid"] = partial(unknown_grid, self._grid.pop(), header.stamp)
        self.publish(messages, counts=False)


def main() -> int:
    return spin(RoadFusionNode)


if __name__ == "__main__":
    raise SystemExit(main())
