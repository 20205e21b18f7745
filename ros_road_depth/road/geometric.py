"""Road without a network: evidence from the ground surface and from colour, joined in a CRF."""

import cv2
import numpy as np

from ros_road_depth.arrays import Array
from ros_road_depth.road.crf import mean_field
from ros_road_depth.road.evidence import EVIDENCE_SIZE, curve_terms, gather_evidence, log_colour
from ros_road_depth.road.scene import Scene

# A logistic regression on KITTI Road's training frames, by training/road/geometric_weights.py: each cap, and the
# weights of its curve.
PRIOR = 7.1
WEIGHTS = {
    "sunken": (0.059, 0.34, -0.47, 0.96),
    "aside": (8.7, 0.73, -0.15, -2.74),
    "green": (1.4, 0.99, -4.49, -3.26),
    "red": (8.6, 0.7, -0.86, 0.21),
    "blue": (5.2, 0.73, -0.79, 1.31),
    "dark": (1.5, -1.42, 0.33, -1.95),
    "strange": (5.7, -1.15, -1.96, 2.28),
    "grain": (0.88, -0.8, 0.63, -0.53),
    "past_rise": (1.1, -1.43, 0.21, -1.93),
    "past_rough": (1.1, -0.38, -1.94, -0.5),
    "past_kerb": (1.0, -3.51, -3.63, 5.4),
    "past_red": (3.4, -2.91, -1.33, 1.49),
    "past_colour": (1.3, -1.08, -0.67, 0.34),
    "past_gutter": (0.77, -1.65, 0.45, -0.53),
    "past_edge": (0.77, -4.41, 0.41, 4.08),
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
