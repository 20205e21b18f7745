"""Finds the road in each frame, from the left image and the fused depth."""

import time
from functools import partial
from importlib.util import find_spec
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.fusion.stage import FusedDepth
from ros_road_depth.health.status import Evidence
from ros_road_depth.messages.cameras import view_of
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.images import decode_picture, decode_plane
from ros_road_depth.messages.outputs import outputs_of, road_messages, status_message, unknown_grid
from ros_road_depth.messages.synchronizer import SAME_STAMP
from ros_road_depth.pipeline import Result, Surroundings
from ros_road_depth.ros import warm_up
from ros_road_depth.ros.parameters import declare_sensors
from ros_road_depth.ros.spin import spin
from ros_road_depth.ros.stage_node import StageNode
from ros_road_depth.ros.topology import FRAME
from ros_road_depth.settings import Settings


class RoadFusionNode(StageNode):
    def __init__(self) -> None:
        self._tf: Any = None
        self._sensors = set[str]()
        super().__init__("road_fusion", ("road", "grid", "compute", "vehicle"), outputs_of("road"), paces=True)
        self._sensors |= set(declare_sensors(self)) - {"camera"}
        self._infos = self.camera_infos(FRAME["left_info"])
        left = self.input(FRAME["left_image"], Image)
        kinds = {"status": DiagnosticArray, "depth": Image, "confidence": Image}
        sources = {name: (self.input(f"fused/{name}", kind), SAME_STAMP) for name, kind in kinds.items()}
        self._grid: Any = None
        self._header: Header | None = None
        self._fresh_at = self._previewed_at = 0.0
        self.synchronize(left, lambda _: sources, patience=2.0)

    def configure(self, settings: Settings) -> None:
        stage = Surroundings(settings, self._sensors)
        stage(Frame("", 0, warm_up.CAMERA, warm_up.IMAGE), Result(fused=warm_up.FUSED))
        if settings.grid.frame and not self._tf:
            if not find_spec("tf2_ros"):
                raise InputError("grid.frame needs TF, which only a ROS install has")
            from ros_road_depth.ros.tf import TfLookup

            self._tf = TfLookup(self)
        self._stage = stage

    def details(self) -> dict[str, str]:
        return {"backend": self._stage.road.description}

    def process(self, anchor: Image, parts: dict[str, Any]) -> None:
        view, image, fused = view_of(anchor, self._infos, "left"), decode_picture(anchor), None
        used = frozenset(parts["status"].status[0].message.split(",") if "status" in parts else [])
        if "depth" in parts and "confidence" in parts:
            planes = decode_plane(parts["depth"], "32FC1"), decode_plane(parts["confidence"], "mono8")
            fused = FusedDepth(*planes, "mono" in used)
        result, frame = (
            Result(fused=fused, evidence=Evidence(used | {"camera"}, used - {"mono"})),
            self.settings.grid.frame,
        )
        self._stage(Frame("", stamp_of(anchor), view.camera, image), result)
        world = (frame, partial(self._tf, view.header.frame_id, frame, stamp_of(anchor))) if frame else None
        messages = road_messages(view, result, image, world)
        self._header, self._fresh_at = view.header, time.monotonic()
        if self._fresh_at - self._previewed_at < 1 / self.settings.road.preview_rate:
            del messages["road/overlay/compressed"]
        else:
            self._previewed_at = self._fresh_at
        self._grid = self.publish(messages).get("road/grid", self._grid)

    def poll(self) -> None:
        """Nav2 keeps a grid for ever, so one that has gone stale is replaced by an unknown one."""
        super().poll()
        if self._header and time.monotonic() - self._fresh_at > self.settings.grid.lifetime:
            header, self._header = self._header, None
            messages = {"road/status": partial(status_message, header, "blind", "no frame has come")}
            self.publish(messages | ({"road/grid": partial(unknown_grid, self._grid)} if self._grid else {}))


def main() -> int:
    return spin(RoadFusionNode)


if __name__ == "__main__":
    raise SystemExit(main())
