"""A node's life as a process."""

import gc
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import rclpy
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ros_road_depth.errors import InputError
from ros_road_depth.ros.environment import port_of_its_own, process_variables
from ros_road_depth.ros.executor import LeanExecutor
from ros_road_depth.ros.topology import MISCONFIGURED, READY_VARIABLE


@contextmanager
def ros_session(arguments: list[str] | None = None) -> Iterator[None]:
    """Interrupts arrive as KeyboardInterrupt, while the context can still be shut down in order."""
    try:
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        cause = str(error).partition(", at ")[0].removeprefix("failed to initialize rcl: ")
        raise InputError(f"ROS cannot start: {cause}" + " (YAML takes no tabs)" * ("params file" in cause)) from error
    try:
        yield
    finally:
        rclpy.try_shutdown()


def spin(make: Callable[[], Node]) -> int:
    return spin_all(lambda: [make()])


def spin_all(make: Callable[[], list[Node]]) -> int:
    stopping = spinning = False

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
    os.environ.update(process_variables(os.environ))
    try:
        with suppress(KeyboardInterrupt), ros_session():
            with port_of_its_own():
                nodes = make()
            executor = LeanExecutor(nodes)
            # The collector would otherwise walk through all of Numba now and then, in the middle of a frame.
            gc.freeze()
            if marker := os.environ.get(READY_VARIABLE):
                Path(marker).touch()
            try:
                spinning = True
                while not stopping:
                    executor.spin_once()
            finally:
                for node in nodes:
                    node.destroy_node()
    except InputError as error:
        get_logger("road_depth").fatal(str(error))
        return MISCONFIGURED
    return 0
