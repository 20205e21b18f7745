"""Stands in for message_filters where ROS is not installed."""

from collections.abc import Callable
from typing import Any


class SimpleFilter:
    def __init__(self) -> None:
        self._listeners: list[tuple[Callable[..., None], tuple[Any, ...]]] = []

    def registerCallback(self, callback: Callable[..., None], *extra: Any) -> None:
        self._listeners.append((callback, extra))

    def signalMessage(self, *messages: Any) -> None:
        for callback, extra in self._listeners:
            callback(*messages, *extra)


class Cache(SimpleFilter):
    """The last `cache_size` messages of a filter, in their order of arrival."""

    def __init__(self, source: SimpleFilter, cache_size: int = 1) -> None:
        super().__init__()
        self.cache_size, self.cache_msgs, self.cache_times = cache_size, list[Any](), list[Any]()
        source.registerCallback(self.add)

    def add(self, message: Any) -> None:
        for kept, newest in ((self.cache_msgs, message), (self.cache_times, message.header.stamp)):
            kept.append(newest)
            del kept[: -self.cache_size]
        self.signalMessage(message)
