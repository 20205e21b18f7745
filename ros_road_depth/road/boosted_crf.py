"""AdaBoost on texture, shape and position, smoothed by a CRF on colour and height (Han et al. 2017)."""

from typing import Any

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.road.crf import mean_field
from ros_road_depth.road.evidence import EVIDENCE_SIZE, HOLE, gather_evidence, log_colour, within_measured
from ros_road_depth.road.method import CERTAIN
from ros_road_depth.road.scene import Scene
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.tables import read_table

# Each feature is cut into this many equal steps. A step's vote is the sum of the stumps on that feature.
STEPS = 32
# A step of this many metres in height counts as an edge, like a unit of colour.
HEIGHT_EDGE = 0.3
# The stumps learned only near the ground, and have no say this many metres from it.
OFF_GROUND = 0.6


class BoostedCrfRoad:
    description, scene_size, needs_depth = "boosted_crf", EVIDENCE_SIZE, True

    def __init__(self, settings: Settings) -> None:
        self._tables = read_table(settings.road.boosted_weights, "road_boosted", "boosted", _parsed)

    def __call__(self, image: Array, camera: Camera, scene: Scene | None) -> Array:
        colour = log_colour(image)
        if scene is None or (features := boosting_features(scene, colour)) is None:
            return np.full(EVIDENCE_SIZE[::-1], -2 * CERTAIN, np.float32)
        if not self._tables or self._tables.keys() - features.keys():
            raise InputError(f"road.boosted_weights must weigh some of {', '.join(features)}")
        unary = np.sum([votes[step_of(features[name], *span)] for name, (span, votes) in self._tables.items()], axis=0)
        off_ground = np.abs(scene.height) > OFF_GROUND
        unary[off_ground | (np.isnan(scene.height) & (cv2.dilate(off_ground.view(np.uint8), HOLE) > 0))] = -CERTAIN
        height = cv2.bilateralFilter(np.nan_to_num(scene.height).clip(-1, 1), 5, 0.1, 2)
        return mean_field(within_measured(unary, scene), np.concatenate([colour, [height / HEIGHT_EDGE]]), scene)


def _parsed(tables: dict[str, Any]) -> dict[str, tuple[tuple[float, float], Array]]:
    return {
        name: ((float(low), float(high)), np.array([*votes, 0], np.float32).reshape(STEPS + 1))
        for name, ((low, high), votes) in tables.items()
    }


def step_of(feature: Array, low: float, high: float) -> Array:
    """An unmeasured feature takes the step past the last, whose vote is an even chance."""
    return np.fmin(((feature - low) * (STEPS / (high - low))).clip(0, STEPS - 1), STEPS).astype(np.uint8)


def boosting_features(scene: Scene, colour: Array) -> dict[str, Array] | None:
    if (features := gather_evidence(scene, colour)) is None:
        return None
    for scale in (1, 3):
        smooth = cv2.GaussianBlur(colour[0], (0, 0), scale)
        for name, order in {"across": (1, 0), "down": (0, 1), "ridge": (2, 0)}.items():
            features[f"{name}_{scale}"] = np.abs(cv2.Sobel(smooth, cv2.CV_32F, *order))
    level = np.nan_to_num(scene.height).clip(-1, 1)
    spread = cv2.morphologyEx(level, cv2.MORPH_GRADIENT, np.ones((3, 5), np.uint8))
    shape = {"height": level, "spread": spread, "upward": scene.normals[2], "forward": scene.forward}
    return features | {name: np.where(np.isnan(scene.height), np.nan, plane) for name, plane in shape.items()}
