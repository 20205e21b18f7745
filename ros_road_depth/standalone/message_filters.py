"""Stands in for message_filters where ROS is not installed."""

from collections.abc import Callable
from itertools import product
from typing import Any

from rclpy.duration import Duration


class SimpleFilter:
    def __init__(self) -> None:
        self._listeners: list[tuple[Callable[..., None], tuple[Any, ...]]] = []

    def registerCallback(self, callback: Callable[..., None], *extra: Any) -> None:
        self._listeners.append((callback, extra))

    def signalMessage(self, *messages: Any) -> None:
        for callback, extra in self._listeners:
            callback(*messages, *extra)


class ApproximateTimeSynchronizer(SimpleFilter):
    """Each arrival is matched at once with the nearest waiting messages, if they all lie within `slop` seconds."""

    def __init__(self, filters: list[SimpleFilter], queue_size: int, slop: float) -> None:
        super().__init__()
        self.queues: list[dict[int, Any]] = [{} for _ in filters]
        self._size, self.slop = queue_size, Duration(seconds=slop)
        for queue, source in zip(self.queues, filters, strict=True):
            source.registerCallback(self._arrive, queue)

    def _arrive(self, message: Any, own: dict[int, Any]) -> None:
        stamp = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
        own[stamp] = message
        if len(own) > self._size and own.pop(min(own)) is message:
            return
        choices = [[stamp] if queue is own else sorted(queue, key=lambda s: abs(s - stamp)) for queue in self.queues]
        for stamps in product(*choices):
            if max(stamps) - min(stamps) < self.slop.nanoseconds:
                self.signalMessage(*[queue.pop(chosen) for queue, chosen in zip(self.queues, stamps, strict=True)])
                return
