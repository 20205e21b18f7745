"""Chooses the frames that every branch works on, and passes them on under the left image's stamp."""

from functools import partial
from typing import Any

from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header

from ros_road_depth.ros.cameras import view_of
from ros_road_depth.ros.clouds import Sweep, decode_cloud, scan_message
from ros_road_depth.ros.frame_messages import INPUT_TYPES
from ros_road_depth.ros.headers import header_at, nanoseconds, stamp_of
from ros_road_depth.ros.images import in_bgr8
from ros_road_depth.ros.outputs import Messages
from ros_road_depth.ros.pacing import Pacer
from ros_road_depth.ros.parameters import declare_text
from ros_road_depth.ros.spin import spin
from ros_road_depth.ros.stage_node import DONE_TOPIC, StageNode
from ros_road_depth.topology import FRAME, INPUTS, SENSORS, parse_sensors


class FrameSync(StageNode):
    def __init__(self) -> None:
        super().__init__("frame_sync", (), {topic: INPUT_TYPES[name] for name, topic in FRAME.items()})
        sensors = parse_sensors(declare_text(self, "sensors", ",".join(SENSORS), "The sensors in use."))
        self._pacer = Pacer()

        def stereo() -> bool:
            return "stereo" in sensors and self.wanted(FRAME["right_image"])

        # The infos stay subscribed while idle, since a driver may send only one.
        self._left_infos = self.camera_infos(INPUTS["left_info"], always=True)
        self._right_infos = self.camera_infos(INPUTS["right_info"], always=True)
        left = self.input(INPUTS["left_image"], Image, lambda image: in_bgr8(self._stamped(image)))
        right = self.input(INPUTS["right_image"], Image, lambda image: in_bgr8(self._stamped(image)), stereo)
        scans = self.input(
            INPUTS["points"], PointCloud2, self._sweep, lambda: "lidar" in sensors and self.wanted(FRAME["points"])
        )
        self.create_subscription(
            Header, DONE_TOPIC, lambda done: self._pacer.finished(done.frame_id, nanoseconds(done.stamp)), 10
        )
        self.synchronize(
            left, lambda s: {"right": (right, s.sync.stereo_tolerance), "scan": (scans, s.sync.scan_tolerance)}
        )

    def process(self, anchor: Image, parts: dict[str, Any]) -> None:
        self._pacer.offer(stamp_of(anchor), partial(self._send, anchor, parts))

    def poll(self) -> None:
        super().poll()
        self._pacer.poll()

    def details(self) -> dict[str, str]:
        return {"dropped_while_busy": str(self._pacer.dropped)}

    def _stamped(self, message: Any) -> Any:
        if not stamp_of(message):
            self.health.notice(
                f"messages in the frame {message.header.frame_id!r} have no stamp, so their arrival time is used"
            )
            message.header.stamp = self.get_clock().now().to_msg()
        return message

    def _sweep(self, cloud: PointCloud2) -> Sweep:
        return decode_cloud(self._stamped(cloud), self.settings.sync.lidar_offset)

    def _send(self, left: Image, parts: dict[str, Any]) -> None:
        with self.health.guard("frame"):
            view, stamp = view_of(left, self._left_infos, "left"), stamp_of(left)
            messages: Messages = {FRAME["left_info"]: lambda: view.info}
            if right := parts.get("right"):
                with self.health.guard("stereo"):
                    header = header_at(stamp, right.header.frame_id)
                    info = view_of(right, self._right_infos, "right").under(header).info
                    right.header = header
                    messages |= {FRAME["right_info"]: lambda: info, FRAME["right_image"]: lambda: right}
            messages[FRAME["left_image"]] = lambda: left
            if sweep := parts.get("scan"):
                if not sweep.timed:
                    self.health.notice(
                        "the cloud has no usable per-point time, so all its points take the header's stamp"
                    )
                messages[FRAME["points"]] = lambda: scan_message(
                    sweep.seen_from(stamp), header_at(stamp, sweep.header.frame_id)
                )
            self.publish(messages)


def main() -> int:
    return spin(FrameSync)


if __name__ == "__main__":
    raise SystemExit(main())
