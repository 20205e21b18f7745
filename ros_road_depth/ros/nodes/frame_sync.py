"""Makes the frames that every branch works on, and passes them on under the left image's stamp."""

import json
from contextlib import suppress
from functools import partial
from typing import Any

from builtin_interfaces.msg import Time

from ros_road_depth.errors import InputError
from ros_road_depth.health.stage import InputWatch
from ros_road_depth.messages.assembly import Pairing
from ros_road_depth.messages.frames import INPUT_TYPES
from ros_road_depth.messages.headers import nanoseconds, stamp_of
from ros_road_depth.messages.images import picture_type
from ros_road_depth.messages.outputs import FRAME_OUTPUTS, frame_messages
from ros_road_depth.messages.pairing import FramePairer
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.ros import warm_up
from ros_road_depth.ros.inputs import Input
from ros_road_depth.ros.live_extrinsics import HAS_TF, LiveExtrinsics, StaticLinks
from ros_road_depth.ros.pacing import Pacer
from ros_road_depth.ros.parameters import borrow_settings, declare_sensors
from ros_road_depth.ros.spin import spin
from ros_road_depth.ros.stage_node import DONE_TOPICS, StageNode
from ros_road_depth.settings import Settings

# The inputs that are read only for one sensor, and while one output is wanted.
_ON_DEMAND = {
    "right_image": ("stereo", "frame/right/image_rect"),
    "depth": ("stereo", "frame/depth"),
    "points": ("lidar", "frame/points"),
}


class FrameSync(StageNode):
    def __init__(self) -> None:
        self._watch = InputWatch(Settings())
        super().__init__("frame_sync", ("camera",), FRAME_OUTPUTS)
        self.sensors, self._pacer, extrinsics = declare_sensors(self), Pacer(), LiveExtrinsics(self)
        # TF must be listened to from the start. A bad file is reported with the first scan.
        with suppress(InputError):
            extrinsics()
        self._links_to_tf = StaticLinks(self, extrinsics) if HAS_TF else None
        sources = {name: self._source(name) for name in INPUT_TYPES}
        for worker, topic in DONE_TOPICS.items():
            self.create_subscription(Time, topic, partial(self._finished, worker), 10)
        pairer = FramePairer(sources, extrinsics, self.settings, self._offer, self.diagnostics.notice)
        self.start(sources["left_image"], pairer.synchronizer, pairer.poll, pairer.configure)
        borrow_settings(self, self._borrow)

    def configure(self, settings: Settings) -> None:
        InputWatch(settings)(warm_up.FRAME)
        self._watch.configure(settings)

    def poll(self) -> None:
        super().poll()
        self._pacer.poll()

    def details(self) -> dict[str, str]:
        return {"dropped_while_busy": str(self._pacer.dropped)}

    def _borrow(self, changes: str) -> None:
        with self.diagnostics.guard("settings"):
            if (settings := self.settings.changed(json.loads(changes))) != self.settings:
                self.apply(settings)

    def _source(self, name: str) -> Input:
        topic, kind = INPUTS[name], INPUT_TYPES[name]
        if name.endswith("info"):
            # These stay subscribed while idle, since a driver may send only one.
            return self.input(topic, kind, self._stamped, lambda: True, depth=10)
        if name == "odom":
            return self.input(topic, kind, self._stamped, depth=50)
        kind = picture_type(self.resolve_topic_name(topic)) if name.endswith(("image", "depth")) else kind
        sensor, output = _ON_DEMAND.get(name, ("", ""))
        return self.input(
            topic, kind, self._stamped, (lambda: sensor in self.sensors and self.wanted(output)) if sensor else None
        )

    def _stamped(self, message: Any) -> Any:
        if not stamp_of(message):
            self.diagnostics.notice(
                f"messages from {message.header.frame_id!r} have no stamp, so their arrival time is used"
            )
            message.header.stamp = self.get_clock().now().to_msg()
        return message

    def _finished(self, worker: str, stamp: Time) -> None:
        self._pacer.finished(worker, nanoseconds(stamp))

    def _offer(self, pairing: Pairing) -> None:
        self._pacer.offer(pairing.stamp, partial(self.timed, self._send, pairing))

    def _send(self, pairing: Pairing) -> None:
        frame, evidence = self._watch(pairing.frame())
        for order, problem in enumerate(frame.problems):
            self.diagnostics.refuse(f"input {order + 1}" if order else "input", problem)
        if self._links_to_tf and frame.sensors:
            self._links_to_tf.update(frame)
        self.publish(frame_messages(frame, evidence))


def main() -> int:
    return spin(FrameSync)


if __name__ == "__main__":
    raise SystemExit(main())
