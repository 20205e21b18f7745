"""The only module that needs tf2_ros, which a standalone install lacks."""

import time
from collections.abc import Callable, Sequence

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformException, TransformListener

from ros_road_depth.errors import InputError
from ros_road_depth.frame import MAX_GAP
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.poses import decode_transform
from ros_road_depth.support.arrays import Array

# How long the last frames of a bag that has looped may still ask for their transforms.
LOOP_SECONDS = 1.0


class TfLookup:
    """Stands where the listener's buffer would, to start a new one when stamps jump back. tf2 would keep the old."""

    def __init__(self, node: Node) -> None:
        self._buffer, self._earlier, self._jumped_at = Buffer(), Buffer(), -LOOP_SECONDS
        self._stamps: dict[str, int] = {}
        self.frames = set[str]()
        self._listener = TransformListener(self, node)

    def set_transform_static(self, transform: TransformStamped, authority: str) -> None:
        self.frames.update((transform.child_frame_id, transform.header.frame_id))
        for buffer in (self._buffer, self._earlier):
            buffer.set_transform_static(transform, authority)

    def set_transform(self, transform: TransformStamped, authority: str) -> None:
        self.frames.update((transform.child_frame_id, transform.header.frame_id))
        if stamp_of(transform) < self._stamps.get(transform.child_frame_id, 0) - MAX_GAP:
            self._buffer, self._earlier, self._jumped_at = self._earlier, self._buffer, time.monotonic()
            self._buffer.clear()
            self._stamps.clear()
        self._stamps[transform.child_frame_id] = stamp_of(transform)
        self._buffer.set_transform(transform, authority)

    def __call__(self, source: str, target: str, stamp: int = 0) -> Array:
        """A stamp of 0 asks for the latest."""
        before_the_jump = (
            time.monotonic() - self._jumped_at < LOOP_SECONDS
            and stamp > max(self._stamps.values(), default=0) + MAX_GAP
        )
        return decode_transform(
            self._look_up(self._earlier if before_the_jump else self._buffer, source, target, stamp)
        )

    def latest(self, source: str, target: str) -> int | None:
        try:
            return stamp_of(self._look_up(self._buffer, source, target, 0))
        except InputError:
            return None

    def _look_up(self, buffer: Buffer, source: str, target: str, stamp: int) -> TransformStamped:
        try:
            return buffer.lookup_transform_core(target.lstrip("/"), source.lstrip("/"), Time(nanoseconds=stamp))
        except TransformException as error:
            raise InputError(
                f"waiting for the transform from {source!r} to {target!r}: publish it, or give a calibration ({error})"
            ) from error


def broadcaster(node: Node, static: bool = True) -> Callable[[Sequence[TransformStamped]], None]:
    """Each call replaces the static transforms. tf2_ros's own broadcaster never changes one that it has sent."""
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publisher = node.create_publisher(TFMessage, *(("/tf_static", latched) if static else ("/tf", 100)))
    return lambda transforms: publisher.publish(TFMessage(transforms=transforms))
