"""A single-threaded executor for subscriptions and timers, which leaves rarer work to rclpy's own."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import rclpy
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

WAIT_NANOSECONDS = 500_000_000
# How often rclpy's executor may report QoS events, in seconds.
EVENT_SECONDS = 1.0


class LocalTopics:
    """Topics between nodes of one process, whose messages are handed over as they are, without DDS."""

    def __init__(self) -> None:
        # For every topic that this process publishes.
        self.listeners: dict[str, list[Callable[[Any], None]]] = {}
        self._pending: deque[tuple[Callable[[Any], None], Any]] = deque()

    def publish(self, topic: str, message: Any) -> None:
        self._pending.extend((listener, message) for listener in self.listeners[topic])

    def deliver(self) -> None:
        """Apart from publishing, so that no node's callback runs inside another's."""
        while self._pending:
            listener, message = self._pending.popleft()
            listener(message)


LOCAL = LocalTopics()


class LeanExecutor:
    """rclpy's executor spends more on each message than decoding takes.

    Its events executor is not in Humble, and does not bear subscriptions that come and go.
    """

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes, self._stock = nodes, rclpy.get_global_executor()
        self._wait_set: Any = None
        self._counts: tuple[int, ...] = ()
        self._stock_ran_at = 0.0
        for node in nodes:
            self._stock.add_node(node)

    def spin_once(self) -> None:
        subscriptions = {one.handle.pointer: one for node in self._nodes for one in node.subscriptions}
        timers = [timer for node in self._nodes for timer in node.timers]
        services = [service for node in self._nodes for service in node.services]
        if (counts := (len(subscriptions), 0, len(timers), 0, len(services), 0)) != self._counts:
            self._counts, self._wait_set = counts, rclpy_implementation.WaitSet(*counts, self._nodes[0].context.handle)
        waiting = self._wait_set
        waiting.clear_entities()
        for subscription in subscriptions.values():
            waiting.add_subscription(subscription.handle)
        for timer in timers:
            waiting.add_timer(timer.handle)
        for service in services:
            waiting.add_service(service.handle)
        waiting.wait(WAIT_NANOSECONDS)
        ready = [subscriptions[pointer] for pointer in waiting.get_ready_entities("subscription")]
        for subscription in ready:
            # All that has queued up, or a fast topic such as /tf falls behind while frames are worked on.
            for _ in range(subscription.qos_profile.depth or 1):
                if not (taken := subscription.handle.take_message(subscription.msg_type, subscription.raw)):
                    break
                subscription.callback(taken[0])
        for timer in timers:
            if timer.handle.is_timer_ready():
                timer.handle.call_timer()
                timer.callback()
        if waiting.get_ready_entities("service") or time.monotonic() - self._stock_ran_at > EVENT_SECONDS:
            self._stock_ran_at = time.monotonic()
            self._stock.spin_once(timeout_sec=0)
        for node in self._nodes:
            LOCAL.deliver()
            node.work()
