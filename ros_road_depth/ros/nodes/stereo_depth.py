"""Matches each stereo pair."""

from typing import Any

from sensor_msgs.msg import Image

from ros_road_depth.messages.cameras import view_of
from ros_road_depth.messages.images import decode_picture
from ros_road_depth.messages.outputs import outputs_of, stereo_messages
from ros_road_depth.ros import warm_up
from ros_road_depth.ros.spin import spin
from ros_road_depth.ros.stage_node import StageNode
from ros_road_depth.ros.topology import FRAME
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.stage import StereoStage


class StereoDepthNode(StageNode):
    def __init__(self) -> None:
        super().__init__("stereo_depth", ("stereo", "compute", "vehicle"), outputs_of("stereo"))
        self._left_infos = self.camera_infos(FRAME["left_info"])
        self._right_infos = self.camera_infos(FRAME["right_info"])
        left, right = self.input(FRAME["left_image"], Image), self.input(FRAME["right_image"], Image)
        self.synchronize(left, lambda settings: {"right": (right, settings.sync.stereo_tolerance)}, required=True)

    def configure(self, settings: Settings) -> None:
        stage = StereoStage(settings)
        stage(warm_up.IMAGE, warm_up.IMAGE, warm_up.RIG)
        self._stage = stage

    def details(self) -> dict[str, str]:
        return {"backend": self._stage.matcher.description}

    def process(self, anchor: Image, parts: dict[str, Any]) -> None:
        view = view_of(anchor, self._left_infos, "left")
        rig = view.rig_with(view_of(parts["right"], self._right_infos, "right"))
        disparity = self._stage(decode_picture(anchor), decode_picture(parts["right"]), rig)
        self.publish(stereo_messages(view, disparity, rig, self._stage.search_range(rig)))


def main() -> int:
    return spin(StereoDepthNode)


if __name__ == "__main__":
    raise SystemExit(main())
