"""What every matcher offers."""

from typing import NamedTuple, Protocol

from ros_road_depth.arrays import Array


class Match(NamedTuple):
    """Disparity in pixels, NaN where invalid; and from a network, an 8-bit confidence."""

    pixels: Array
    confidence: Array | None = None


class Matcher(Protocol):
    description: str

    def __call__(self, left: Array, right: Array, disparities: int) -> Match:
        """Match a BGR pair, searching to at least `disparities`."""
