"""Estimates depth from the left image alone."""

from collections import deque

from geometry_msgs.msg import PointStamped
from sensor_msgs.msg import Image

from ros_road_depth.frame import MAX_GAP
from ros_road_depth.messages.cameras import view_of
from ros_road_depth.messages.evidence import Context
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.images import decode_picture
from ros_road_depth.messages.outputs import mono_messages, outputs_of
from ros_road_depth.messages.streams import Stream
from ros_road_depth.messages.synchronizer import Parts
from ros_road_depth.mono.stage import MonoStage
from ros_road_depth.ros import warm_up
from ros_road_depth.ros.spin import spin
from ros_road_depth.ros.stage_node import HEIGHT_TOPIC, StageNode
from ros_road_depth.settings import Settings


class MonoDepthNode(StageNode):
    def __init__(self) -> None:
        super().__init__("mono_depth", ("mono", "compute", "vehicle"), outputs_of("mono"))
        self._infos, left = self.camera_infos("frame/left/camera_info"), self.input("frame/left/image_rect", Image)
        self.warming = warm_up.AtRealSize(self, ("left",), lambda frame: self._stage(frame.left, frame.camera))
        self._heights = deque([PointStamped()], maxlen=1)
        self.create_subscription(PointStamped, HEIGHT_TOPIC, lambda height: self._heights.append(height), 1)
        self.synchronize(
            left,
            self.frames(left),
            {"image": Stream(left), "info": self._infos},
            self._process,
            due=self._due,
            insists=True,
        )

    def configure(self, settings: Settings) -> None:
        self._stage = MonoStage(settings)

    def details(self) -> dict[str, str]:
        return {"backend": self._stage.description}

    def _due(self, context: Context, _: Parts) -> list[str]:
        return ["image", "info"] * ("camera" in context.evidence.sensors)

    def _process(self, context: Context, parts: Parts) -> None:
        if image := parts.get("image"):
            view, (height,) = view_of(image, self._infos.recent, "left"), self._heights
            lost = context.evidence.sensors == {"camera"} and 0 < stamp_of(image) - stamp_of(height) <= MAX_GAP
            self.publish(mono_messages(view, self._stage(decode_picture(image), view.camera, height.point.z * lost)))


def main() -> int:
    return spin(MonoDepthNode)


if __name__ == "__main__":
    raise SystemExit(main())
