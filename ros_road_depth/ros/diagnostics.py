"""What a node says about itself, in its log and on /diagnostics."""

import logging
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from traceback import format_exc

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from ros_road_depth.errors import InputError

HARDWARE = "ros_road_depth"
REPORT_SECONDS = 1.0
# How long an error stays in the diagnostics, and how often its source may log one.
ERROR_SECONDS = 3.0


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._name = node.get_fully_qualified_name().lstrip("/").replace("/", ": ")
        self._errors: dict[str, tuple[float, str]] = {}
        self._logged: dict[str, float] = {}
        self._notices: set[str] = set()
        self._frames = self._frames_reported = self._refused = 0
        self._reported_at, self._warned_at = time.monotonic(), -math.inf

    @contextmanager
    def guard(self, source: str) -> Iterator[None]:
        """Whatever goes wrong inside costs one message, never the node."""
        try:
            yield
        except InputError as error:
            self.refuse(source, str(error))
        except Exception as error:
            if not self._node.context.ok():
                raise
            self._fail(source, f"{source}: internal error: {error!r}", "\n" + format_exc())

    def refuse(self, source: str, why: str) -> None:
        self._fail(source, f"{source}: {why}")

    def count_frame(self) -> None:
        self._frames += 1

    def notice(self, text: str) -> None:
        if text not in self._notices and len(self._notices) < 100:
            self._notices.add(text)
            self._node.get_logger().warning(text)

    def report(self, level: bytes, summary: str, values: Mapping[str, str]) -> None:
        now = time.monotonic()
        rate = (self._frames - self._frames_reported) / (now - self._reported_at)
        self._frames_reported, self._reported_at = self._frames, now
        if level != DiagnosticStatus.OK and now - self._warned_at > 3 * ERROR_SECONDS:
            self._warned_at = now
            self._node.get_logger().warning(summary)
        if errors := [text for when, text in self._errors.values() if now - when < ERROR_SECONDS]:
            level, summary = DiagnosticStatus.ERROR, "; ".join(errors)
        values = {"frames": str(self._frames), "rate_hz": f"{rate:.1f}", "errors": str(self._refused), **values}
        status = DiagnosticStatus(level=level, name=self._name, message=summary, hardware_id=HARDWARE)
        status.values = [KeyValue(key=key, value=value) for key, value in values.items()]
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _fail(self, source: str, text: str, details: str = "") -> None:
        now = time.monotonic()
        self._refused += 1
        self._errors[source] = now, text
        # Keyed by the text's start, so that another cause is not silenced, but changing figures are.
        cause = "".join(filter(str.isalpha, text))[: len(source) + 24]
        if now - self._logged.get(cause, -ERROR_SECONDS) >= ERROR_SECONDS:
            self._logged = {key: when for key, when in self._logged.items() if now - when < ERROR_SECONDS} | {
                cause: now
            }
            self._node.get_logger().error(text + details)


class RosLogHandler(logging.Handler):
    """Carries the library's log into the node's."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy fixes the severity of each calling line.
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())
