"""TF as one more input to wait for, which has a message whenever it reaches a later stamp."""

from dataclasses import dataclass

from std_msgs.msg import Header

from ros_road_depth.messages.headers import header_at
from ros_road_depth.messages.streams import Source, Stream

# Seconds between two transforms that TF may still be interpolated over, and two seconds of them at 100 Hz.
TF_GAP, QUEUE = 0.5, 200


@dataclass(frozen=True)
class _Progress:
    header: Header


class TfStream(Stream):
    def __init__(self) -> None:
        super().__init__(Source(connected=False), TF_GAP, QUEUE)
        self._latest = 0

    def follow(self, latest: int | None, expected: bool) -> None:
        """`latest` is as Transforms gives it. A link that is not there yet is waited for only if `expected`."""
        self.source.connected = expected if latest is None else latest > 0
        if latest and latest != self._latest:
            self._latest = latest
            self.source.signalMessage(_Progress(header_at(latest, "")))

    def settled(self, stamp: int) -> bool:
        """TF interpolates, so it must have reached the stamp."""
        return self.has_passed(stamp)
