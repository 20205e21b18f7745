"""What every matcher offers."""

from typing import NamedTuple, Protocol

from ros_road_depth.support.arrays import Array

FINEST_SIGMA = 0.6
# The least that a valid pixel gets.
LOWEST_CONFIDENCE = 40
# For a matcher that rates nothing.
PLAIN_CONFIDENCE = 200


class Match(NamedTuple):
    """Disparity in pixels, NaN where invalid. Its standard deviation is FINEST_SIGMA * 255 / confidence."""

    pixels: Array
    confidence: Array


class Matcher(Protocol):
    @property
    def description(self) -> str: ...

    def __call__(self, left: Array, right: Array, disparities: int) -> Match:
        """Match a BGR pair, searching to at least `disparities`."""
