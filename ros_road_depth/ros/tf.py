"""The only module that needs tf2_ros, which a standalone install lacks."""

from collections.abc import Callable
from functools import partial

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.time import Time
from tf2_ros import Buffer, StaticTransformBroadcaster, TransformException, TransformListener

from ros_road_depth.errors import InputError
from ros_road_depth.messages.poses import decode_transform
from ros_road_depth.support.arrays import Array


class TfLookup:
    def __init__(self, node: Node) -> None:
        self._buffer = Buffer()
        self._listener = TransformListener(self._buffer, node)

    def __call__(self, source: str, target: str, stamp: int = 0) -> Array:
        """A stamp of 0 asks for the latest."""
        try:
            return decode_transform(self._buffer.lookup_transform(target, source, Time(nanoseconds=stamp)))
        except TransformException as error:
            raise InputError(
                f"waiting for the transform from {source!r} to {target!r}: publish it, or give a calibration ({error})"
            ) from error


def broadcast(node: Node, transform: TransformStamped) -> Callable[[], None]:
    """Returns a call that sends it again."""
    send = partial(StaticTransformBroadcaster(node).sendTransform, transform)
    send()
    return send
