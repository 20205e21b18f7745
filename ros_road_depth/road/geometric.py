"""Road without a network: evidence from the ground surface and from colour, joined in a CRF."""

import cv2
import numpy as np

from ros_road_depth.arrays import Array
from ros_road_depth.road.crf import mean_field
from ros_road_depth.road.evidence import gather_evidence, log_colour
from ros_road_depth.road.scene import SCENE_SIZE, Scene

# A logistic regression on KITTI Road's training frames; see training/road/geometric_weights.py.
WEIGHTS = {
    "prior": 4.19,
    "raised": -16.98,
    "sunken": 8.45,
    "aside": -0.32,
    "green": -4.85,
    "blue": 0.16,
    "dark": -2.75,
    "past_rise": -1.28,
    "past_rough": -0.64,
    "past_kerb": -3.26,
    "past_red": -1.43,
    "past_colour": -1.01,
    "past_gutter": -2.0,
    "past_edge": 1.47,
}
CERTAIN = 6.0
# Holes in the depth up to this many pixels wide are judged by their surroundings.
HOLE = np.ones((9, 15), np.uint8)


class GeometricRoad:
    description = "geometric"

    def __call__(self, image: Array, scene: Scene | None) -> Array:
        colour = log_colour(image)
        evidence = gather_evidence(scene, colour) if scene else None
        if scene is None or evidence is None:
            return np.full(SCENE_SIZE[::-1], -2 * CERTAIN, np.float32)
        unary = np.full(scene.height.shape, WEIGHTS["prior"], np.float32)
        for name, plane in evidence.items():
            unary += WEIGHTS[name] * plane
        measured = cv2.morphologyEx(np.isfinite(scene.height).view(np.uint8), cv2.MORPH_CLOSE, HOLE)
        unary[(measured == 0) & ~_beside_or_below_road(measured, unary)] = -CERTAIN
        return mean_field(unary.clip(-CERTAIN, CERTAIN), colour)


def _beside_or_below_road(measured: Array, unary: Array) -> Array:
    """Rows from the farthest measured road down: what is unmeasured above them is sky or far away."""
    return np.logical_or.accumulate(((measured > 0) & (unary > 0)).any(axis=1))[:, None]
