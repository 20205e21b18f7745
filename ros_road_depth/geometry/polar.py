"""Angles for kernels."""

import math

from ros_road_depth.support.kernels import inlined, single


@inlined
def angle_of(y: float, x: float) -> float:
    """atan2 to within 0.001 degrees, in a form that vectorises."""
    ratio = min(abs(x), abs(y)) / max(abs(x), abs(y), single(1e-9))
    square = ratio * ratio
    series = single(0.180141) + square * (single(-0.085133) + square * single(0.0208351))
    angle = ratio * (single(0.999866) + square * (single(-0.3302995) + square * series))
    angle = single(math.pi / 2) - angle if abs(y) > abs(x) else angle
    angle = single(math.pi) - angle if x < 0 else angle
    return -angle if y < 0 else angle


@inlined
def turn_of(x: float, y: float) -> float:
    """The direction as a share of a full turn, from straight behind: at least 0, and under 1."""
    return min(max(angle_of(y, x) * single(0.5 / math.pi) + single(0.5), single(0)), single(0.999999))
