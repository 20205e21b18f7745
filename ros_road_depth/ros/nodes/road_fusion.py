"""Finds the road in each frame, from the left image and the fused depth."""

from typing import Any

from sensor_msgs.msg import Image

from ros_road_depth import warm_up
from ros_road_depth.fusion.stage import FusedDepth
from ros_road_depth.road.stage import RoadStage
from ros_road_depth.ros.cameras import view_of
from ros_road_depth.ros.images import decode_picture, decode_plane
from ros_road_depth.ros.outputs import outputs_of, road_messages
from ros_road_depth.ros.spin import spin
from ros_road_depth.ros.stage_node import StageNode
from ros_road_depth.ros.synchronizer import SAME_STAMP
from ros_road_depth.settings import Settings
from ros_road_depth.topology import FRAME


class RoadFusionNode(StageNode):
    def __init__(self) -> None:
        super().__init__("road_fusion", ("road", "grid", "compute", "vehicle"), outputs_of("road"), paces=True)
        self._infos = self.camera_infos(FRAME["left_info"])
        left = self.input(FRAME["left_image"], Image)
        sources = {name: (self.input(f"fused/{name}", Image), SAME_STAMP) for name in ("depth", "confidence")}
        self.synchronize(left, lambda _: sources, patience=2.0)

    def configure(self, settings: Settings) -> None:
        stage = RoadStage(settings)
        stage.grid(stage(warm_up.IMAGE, warm_up.CAMERA, warm_up.FUSED), warm_up.CAMERA, warm_up.FUSED)
        self._stage = stage

    def details(self) -> dict[str, str]:
        return {"backend": self._stage.description}

    def process(self, anchor: Image, parts: dict[str, Any]) -> None:
        view, image, fused = view_of(anchor, self._infos, "left"), decode_picture(anchor), None
        if "depth" in parts and "confidence" in parts:
            fused = FusedDepth(decode_plane(parts["depth"], "32FC1"), decode_plane(parts["confidence"], "mono8"))
        self.publish(road_messages(view, self._stage(image, view.camera, fused), self._stage, image, fused))


def main() -> int:
    return spin(RoadFusionNode)


if __name__ == "__main__":
    raise SystemExit(main())
