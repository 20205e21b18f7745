"""Estimates depth from the left image alone."""

from sensor_msgs.msg import Image

from ros_road_depth.messages.cameras import view_of
from ros_road_depth.messages.images import decode_picture
from ros_road_depth.messages.outputs import mono_messages, outputs_of
from ros_road_depth.messages.streams import Stream
from ros_road_depth.messages.synchronizer import Parts
from ros_road_depth.mono.stage import MonoStage
from ros_road_depth.ros import warm_up
from ros_road_depth.ros.spin import spin
from ros_road_depth.ros.stage_node import StageNode
from ros_road_depth.settings import Settings


class MonoDepthNode(StageNode):
    def __init__(self) -> None:
        super().__init__("mono_depth", ("mono", "compute", "vehicle"), outputs_of("mono"))
        self._infos, left = self.camera_infos("frame/left/camera_info"), self.input("frame/left/image_rect", Image)
        self.warming = warm_up.AtRealSize(self, ("left",), lambda frame: self._stage(frame.left, frame.camera))
        self.synchronize(left, Stream(left), {}, self._process)

    def configure(self, settings: Settings) -> None:
        self._stage = MonoStage(settings)

    def details(self) -> dict[str, str]:
        return {"backend": self._stage.description}

    def _process(self, anchor: Image, _: Parts) -> None:
        view = view_of(anchor, self._infos, "left")
        self.publish(mono_messages(view, self._stage(decode_picture(anchor), view.camera)))


def main() -> int:
    return spin(MonoDepthNode)


if __name__ == "__main__":
    raise SystemExit(main())
