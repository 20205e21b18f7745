"""Chooses the frames that every branch works on, and passes them on under the left image's stamp."""

from contextlib import suppress
from functools import partial
from typing import Any

from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from ros_road_depth.errors import InputError
from ros_road_depth.health.exposure import FreezeWatch
from ros_road_depth.messages.cameras import decode_info
from ros_road_depth.messages.clouds import Sweep, decode_cloud, scan_message
from ros_road_depth.messages.frames import INPUT_TYPES
from ros_road_depth.messages.headers import header_at, nanoseconds, stamp_of
from ros_road_depth.messages.images import image_message, picture_type
from ros_road_depth.messages.intake import take_picture
from ros_road_depth.messages.outputs import Messages
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.ros.live_extrinsics import LiveExtrinsics
from ros_road_depth.ros.pacing import Pacer
from ros_road_depth.ros.parameters import declare_sensors
from ros_road_depth.ros.spin import spin
from ros_road_depth.ros.stage_node import ABSENT_TOPIC, DONE_TOPIC, StageNode
from ros_road_depth.ros.topology import FRAME


class FrameSync(StageNode):
    def __init__(self) -> None:
        super().__init__("frame_sync", ("camera",), {topic: INPUT_TYPES[name] for name, topic in FRAME.items()})
        self.sensors, self._absent = declare_sensors(self), self.create_publisher(Header, ABSENT_TOPIC, 10)
        self._pacer, self._freezes, self._extrinsics = Pacer(), FreezeWatch(), LiveExtrinsics(self)
        # The infos stay subscribed while idle, since a driver may send only one.
        self._infos = {side: self.camera_infos(INPUTS[f"{side}_info"], always=True) for side in ("left", "right")}

        def source(name: str, sensor: str, kind: type, decode: Any) -> Any:
            return self.input(INPUTS[name], kind, decode, lambda: sensor in self.sensors and self.wanted(FRAME[name]))

        kinds = {name: picture_type(self.resolve_topic_name(INPUTS[name])) for name in ("left_image", "right_image")}
        left = self.input(INPUTS["left_image"], kinds["left_image"], self._stamped)
        right = source("right_image", "stereo", kinds["right_image"], self._stamped)
        scans = source("points", "lidar", PointCloud2, self._sweep)
        self.create_subscription(
            Header, DONE_TOPIC, lambda done: self._pacer.finished(done.frame_id, nanoseconds(done.stamp)), 10
        )
        self.synchronize(
            left, lambda s: {"right": (right, s.sync.stereo_tolerance), "scan": (scans, s.sync.scan_tolerance)}
        )

    def process(self, anchor: Any, parts: dict[str, Any]) -> None:
        self._pacer.offer(stamp_of(anchor), partial(self._send, anchor, parts))

    def poll(self) -> None:
        super().poll()
        self._pacer.poll()

    def details(self) -> dict[str, str]:
        return {"dropped_while_busy": str(self._pacer.dropped)}

    def _stamped(self, message: Any) -> Any:
        if not stamp_of(message):
            self.health.notice(
                f"messages from {message.header.frame_id!r} have no stamp, so their arrival time is used"
            )
            message.header.stamp = self.get_clock().now().to_msg()
        return message

    def _sweep(self, cloud: PointCloud2) -> Sweep:
        sweep = decode_cloud(self._stamped(cloud), self.settings.sync.lidar_offset)
        if not sweep.timed:
            self.health.notice("the cloud has no usable per-point time, so all its points take the header's stamp")
        # lidar_depth reports missing extrinsics. Here, the middle of the sweep will do.
        with suppress(InputError, IndexError):
            return sweep.facing(
                self._extrinsics().lidar_to_camera(cloud.header.frame_id, decode_info(self._infos["left"][0]))
            )
        return sweep

    def _send(self, left: Any, parts: dict[str, Any]) -> None:
        with self.health.guard("frame"):
            stamp, sweep = stamp_of(left), parts.get("scan")
            taken = {"left": take_picture(left, self._infos["left"], "left", self.settings.camera)}
            with self.health.guard("stereo"):
                if "right" in parts:
                    taken["right"] = take_picture(parts["right"], self._infos["right"], "right", self.settings.camera)
            seen = {side: picture for side, (picture, _) in taken.items()}
            if error := self._freezes.lost_right(stamp, seen["left"], seen.get("right"), sweep.scan if sweep else None):
                del taken["right"]
                with self.health.guard("stereo"):
                    raise error
            if absent := [sensor for sensor, there in (("lidar", sweep), ("stereo", "right" in taken)) if not there]:
                self._absent.publish(header_at(stamp, ",".join(absent)))
            messages: Messages = {}
            for side, (picture, view) in taken.items():
                view = view.under(header_at(stamp, view.header.frame_id))
                messages[FRAME[f"{side}_info"]] = partial(getattr, view, "info")
                messages[FRAME[f"{side}_image"]] = partial(image_message, picture, view.header)
            if sweep:
                messages[FRAME["points"]] = partial(
                    scan_message, sweep.seen_from(stamp), header_at(stamp, sweep.header.frame_id)
                )
            self.publish(messages)


def main() -> int:
    return spin(FrameSync)


if __name__ == "__main__":
    raise SystemExit(main())
