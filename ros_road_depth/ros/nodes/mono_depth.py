"""Estimates depth from the left image alone."""

from typing import Any

from sensor_msgs.msg import Image

from ros_road_depth.messages.cameras import view_of
from ros_road_depth.messages.images import decode_picture
from ros_road_depth.messages.outputs import mono_messages, outputs_of
from ros_road_depth.mono.stage import MonoStage
from ros_road_depth.ros import warm_up
from ros_road_depth.ros.spin import spin
from ros_road_depth.ros.stage_node import StageNode
from ros_road_depth.ros.topology import FRAME
from ros_road_depth.settings import Settings


class MonoDepthNode(StageNode):
    def __init__(self) -> None:
        super().__init__("mono_depth", ("mono", "compute", "vehicle"), outputs_of("mono"))
        self._infos = self.camera_infos(FRAME["left_info"])
        self.synchronize(self.input(FRAME["left_image"], Image), lambda _: {})

    def configure(self, settings: Settings) -> None:
        stage = MonoStage(settings)
        stage(warm_up.IMAGE, warm_up.CAMERA)
        self._stage = stage

    def details(self) -> dict[str, str]:
        return {"backend": self._stage.description}

    def process(self, anchor: Image, parts: dict[str, Any]) -> None:
        view = view_of(anchor, self._infos, "left")
        self.publish(mono_messages(view, self._stage(decode_picture(anchor), view.camera)))


def main() -> int:
    return spin(MonoDepthNode)


if __name__ == "__main__":
    raise SystemExit(main())
