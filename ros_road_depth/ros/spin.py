"""A node's life as a process."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import cv2
import rclpy
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ros_road_depth.errors import InputError
from ros_road_depth.ros.executor import LeanExecutor
from ros_road_depth.ros.hearing import DeafError
from ros_road_depth.ros.topology import MISCONFIGURED


@contextmanager
def ros_session(arguments: list[str] | None = None) -> Iterator[None]:
    """Interrupts arrive as KeyboardInterrupt, while the context can still be shut down in order."""
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.try_shutdown()


def spin(make: Callable[[], Node]) -> int:
    return spin_all(lambda: [make()])


def spin_all(make: Callable[[], list[Node]]) -> int:
    stopping = spinning = deaf = False

    def stop(*_: object) -> None:
        # Ctrl-C reaches a node twice: from the terminal, and from whatever started it.
        nonlocal stopping
        interrupts, stopping = not (stopping or spinning), True
        # Once spinning, it ends between callbacks: rclpy garbles an exception from within a conversion.
        if interrupts:
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    cv2.setNumThreads(1)
    with suppress(KeyboardInterrupt), ros_session():
        try:
            nodes = make()
        except InputError as error:
            get_logger("road_depth").fatal(str(error))
            return MISCONFIGURED
        executor = LeanExecutor(nodes)
        # The collector would otherwise walk through all of Numba now and then, in the middle of a frame.
        gc.freeze()
        try:
            spinning = True
            while not stopping:
                executor.spin_once()
        except DeafError as error:
            nodes[0].get_logger().error(f"{error}, so this node starts again")
            deaf = True
        finally:
            for node in nodes:
                node.destroy_node()
    if deaf and not stopping:
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    return 0
