"""What every source of frames offers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from ros_road_depth.frame import Frame

# Stamps, in nanoseconds, for recordings without a clock. ROS reads a stamp of zero as "none".
START = 1_000_000_000
PERIOD = 100_000_000


@dataclass(frozen=True)
class Entry:
    """A frame that is decoded on request, so that a bad one can be reported and passed over."""

    name: str
    load: Callable[[], Frame]


class Recording(Protocol):
    @property
    def sequential(self) -> bool:
        """False for a benchmark folder, whose frames have nothing to do with each other."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Entry]: ...
