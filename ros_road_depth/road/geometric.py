"""Road without a network: evidence from the ground surface and from colour, joined in a CRF."""

import cv2
import numpy as np

from ros_road_depth.arrays import Array
from ros_road_depth.road.crf import mean_field
from ros_road_depth.road.evidence import EVIDENCE_SIZE, curve_terms, gather_evidence, log_colour
from ros_road_depth.road.scene import Scene

# A logistic regression on KITTI Road's training frames, by training/road/geometric_weights.py: each cap, and the
# weights of its curve.
PRIOR = 6.86
WEIGHTS = {
    "sunken": (0.07, 0.32, -0.01, 0.66),
    "aside": (8.7, 0.99, -0.01, -3.03),
    "green": (1.4, 0.91, -4.66, -3.19),
    "red": (8.6, 0.56, -0.75, 0.03),
    "blue": (5.2, 0.67, -0.78, 1.38),
    "dark": (1.5, -1.56, 0.62, -1.91),
    "strange": (5.7, -0.92, -1.85, 2.02),
    "grain": (0.88, -1.08, 0.5, -0.31),
    "past_rise": (1.3, -3.05, -1.74, -1.52),
    "past_rough": (1.3, -1.25, -0.78, 0.89),
    "past_kerb": (1.0, -3.59, -0.98, 4.53),
    "past_red": (3.4, -2.81, -0.89, 1.27),
    "past_colour": (1.3, -0.98, -0.6, 0.28),
    "past_gutter": (0.77, -1.51, 0.17, -0.33),
    "past_edge": (0.77, -4.06, 0.5, 3.47),
}
CERTAIN = 6.0
# Holes in the depth up to this many pixels wide are judged by their surroundings.
HOLE = np.ones((9, 15), np.uint8)


class GeometricRoad:
    description, scene_size = "geometric", EVIDENCE_SIZE

    def __call__(self, image: Array, scene: Scene | None) -> Array:
        colour = log_colour(image)
        evidence = gather_evidence(scene, colour) if scene else None
        if scene is None or evidence is None:
            return np.full(EVIDENCE_SIZE[::-1], -2 * CERTAIN, np.float32)
        unary = np.full(scene.height.shape, PRIOR, np.float32)
        for name, plane in evidence.items():
            cap, *weights = WEIGHTS[name]
            for weight, term in zip(weights, curve_terms(plane, cap), strict=True):
                unary += weight * term
        measured = cv2.morphologyEx(np.isfinite(scene.height).view(np.uint8), cv2.MORPH_CLOSE, HOLE)
        unary[(measured == 0) & ~_beside_or_below_road(measured, unary)] = -CERTAIN
        return mean_field(unary.clip(-CERTAIN, CERTAIN), colour, scene)


def _beside_or_below_road(measured: Array, unary: Array) -> Array:
    """Rows from the farthest measured road down: what is unmeasured above them is sky or far away."""
    return np.logical_or.accumulate(((measured > 0) & (unary > 0)).any(axis=1))[:, None]
