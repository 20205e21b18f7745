"""Matches each stereo pair."""

from sensor_msgs.msg import Image

from ros_road_depth.messages.cameras import view_of
from ros_road_depth.messages.images import decode_picture
from ros_road_depth.messages.outputs import outputs_of, stereo_messages
from ros_road_depth.messages.streams import Stream
from ros_road_depth.messages.synchronizer import Parts
from ros_road_depth.ros import warm_up
from ros_road_depth.ros.spin import spin
from ros_road_depth.ros.stage_node import StageNode
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.stage import StereoStage


class StereoDepthNode(StageNode):
    lent = ("stereo.min_depth",)

    def __init__(self) -> None:
        super().__init__("stereo_depth", ("stereo", "compute", "vehicle"), outputs_of("stereo"))
        self._infos = {side: self.camera_infos(f"frame/{side}/camera_info") for side in ("left", "right")}
        left, right = (self.input(f"frame/{side}/image_rect", Image) for side in ("left", "right"))
        self.warming = warm_up.AtRealSize(
            self, ("left", "right"), lambda f: f.rig and self._stage(f.left, f.left, f.rig)
        )
        partners = {
            "right": Stream(right, self.settings.sync.stereo_tolerance),
            **{f"{s}_info": i for s, i in self._infos.items()},
        }
        self.synchronize(left, Stream(left), partners, self._process, insists=True)

    def configure(self, settings: Settings) -> None:
        stage = StereoStage(settings)
        with warm_up.on_the_cpu(settings) as on_cpu:
            StereoStage(on_cpu)(warm_up.IMAGE, warm_up.IMAGE, warm_up.RIG)
        self._stage = stage

    def details(self) -> dict[str, str]:
        return {"backend": self._stage.matcher.description}

    def _process(self, left: Image, parts: Parts) -> None:
        if right := parts.get("right"):
            view = view_of(left, self._infos["left"].recent, "left")
            rig = view.rig_with(view_of(right, self._infos["right"].recent, "right"))
            disparity = self._stage(decode_picture(left), decode_picture(right), rig)
            self.publish(stereo_messages(view, disparity, rig, self._stage.search_range(rig)))


def main() -> int:
    return spin(StereoDepthNode)


if __name__ == "__main__":
    raise SystemExit(main())
