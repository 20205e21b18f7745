"""Road without a network: evidence from the ground surface and from colour, joined in a CRF."""

import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.road.crf import mean_field
from ros_road_depth.road.evidence import EVIDENCE_SIZE, curve_terms, gather_evidence, log_colour, within_measured
from ros_road_depth.road.method import CERTAIN
from ros_road_depth.road.scene import Scene
from ros_road_depth.support.arrays import Array

# A logistic regression on KITTI Road's training frames, by training/road/geometric_weights.py: each cap, and the
# weights of its curve.
PRIOR = 7.02
WEIGHTS = {
    "sunken": (0.05, 1.25, -1.33, 1.17),
    "raised": (0.75, 2.99, 1.99, -2.98),
    "aside": (8.7, 0.91, -0.02, -2.85),
    "coarse": (0.78, -0.31, 0.14, 1.58),
    "green": (1.4, 1.37, -4.62, -3.51),
    "red": (8.6, 0.44, -0.97, 0.36),
    "blue": (5.3, 0.67, -0.62, 1.25),
    "dark": (1.5, -1.33, 0.13, -2.07),
    "strange": (5.7, -1.33, -1.95, 2.22),
    "grain": (0.88, -1.2, 0.29, -0.56),
    "past_rise": (1.1, -3.3, -0.94, -0.7),
    "past_rough": (1.1, -1.65, -1.85, 0.36),
    "past_kerb": (1.0, -3.3, -3.88, 4.88),
    "past_red": (3.4, -2.27, -1.51, 1.3),
    "past_colour": (1.3, -0.97, -0.42, 0.71),
    "past_gutter": (0.77, -1.36, 0.38, -0.45),
    "past_edge": (0.77, -4.59, 0.07, 4.21),
}


class GeometricRoad:
    description, scene_size, needs_depth = "geometric", EVIDENCE_SIZE, True

    def __call__(self, image: Array, camera: Camera, scene: Scene | None) -> Array:
        colour = log_colour(image)
        if scene is None or (unary := geometric_logits(scene, colour)) is None:
            return np.full(EVIDENCE_SIZE[::-1], -2 * CERTAIN, np.float32)
        return mean_field(unary, colour, scene)


def geometric_logits(scene: Scene, colour: Array) -> Array | None:
    if (evidence := gather_evidence(scene, colour)) is None:
        return None
    unary = np.full(scene.height.shape, PRIOR, np.float32)
    for name, plane in evidence.items():
        cap, *weights = WEIGHTS[name]
        for weight, term in zip(weights, curve_terms(plane, cap), strict=True):
            unary += weight * term
    return within_measured(unary, scene)
