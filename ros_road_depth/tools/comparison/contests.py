"""For each stage that has several methods: which they are, how they are scored, and how a result is drawn."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.pipeline import Result
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.pictures import depth_colours
from ros_road_depth.tools.evaluation.measures import wrong_by_d1
from ros_road_depth.tools.evaluation.truth import Truth

_RIGHT, _FALSE, _MISSED, _WRONG = (0, 200, 0), (0, 0, 255), (255, 120, 0), (255, 255, 255)
WRONG_METRES = 1.0


@dataclass(frozen=True)
class Contest:
    """`rows` name the scores that may hold `figure`, the preferred one first. `sign` is 1 where more is better."""

    stage: str
    title: str
    rows: tuple[str, ...]
    figure: str
    measure: str
    sign: int
    legend: str
    fits: Callable[[Frame, Truth], bool]
    draw: Callable[[Frame, Result, Truth], Array]


def _draw_road(frame: Frame, result: Result, truth: Truth) -> Array:
    assert result.road and truth.label
    found, (road, valid), tinted = result.road.mask > 0, truth.label, frame.left.copy()
    for pixels, colour in ((found & road, _RIGHT), (found & ~road & valid, _FALSE), (~found & road, _MISSED)):
        tinted[pixels] = colour
    return cv2.addWeighted(frame.left, 0.55, tinted, 0.45, 0)


def _marked(depth: Array, wrong: Array) -> Array:
    picture = depth_colours(depth)
    picture[cv2.dilate(wrong.view(np.uint8), np.ones((2, 2), np.uint8)) > 0] = _WRONG
    return picture


def _draw_stereo(_: Frame, result: Result, truth: Truth) -> Array:
    assert result.stereo and truth.disparity is not None
    return _marked(result.stereo.depth, wrong_by_d1(result.stereo.pixels, truth.disparity))


def _draw_lidar(_: Frame, result: Result, truth: Truth) -> Array:
    assert result.lidar and truth.depth is not None
    return _marked(result.lidar.dense, np.abs(result.lidar.dense - truth.depth) > WRONG_METRES)


CONTESTS = (
    Contest(
        "road",
        "Road",
        ("road_birds_eye", "road_image"),
        "max_f",
        "MaxF",
        1,
        "Green is road that was found, red is falsely road, and blue is missed.",
        lambda _, truth: truth.label is not None and bool((truth.label.road & truth.label.valid).any()),
        _draw_road,
    ),
    Contest(
        "stereo",
        "Stereo",
        ("stereo",),
        "d1_percent",
        "D1, %",
        -1,
        "Red is near, blue is far, and black is unknown. White is wrong by D1.",
        lambda frame, truth: frame.right is not None and truth.disparity is not None,
        _draw_stereo,
    ),
    Contest(
        "lidar",
        "LiDAR completion",
        ("lidar_depth",),
        "mae_mm",
        "MAE, mm",
        -1,
        f"Red is near, blue is far, and black is unknown. White is over {WRONG_METRES:.0f} m off.",
        lambda frame, truth: frame.scan is not None and truth.depth is not None,
        _draw_lidar,
    ),
)
