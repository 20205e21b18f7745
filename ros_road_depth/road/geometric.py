"""Road without a network: evidence from the ground surface and from colour, joined in a CRF."""

from typing import Any

import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.road.crf import mean_field
from ros_road_depth.road.evidence import EVIDENCE_SIZE, curve_terms, gather_evidence, log_colour, within_measured
from ros_road_depth.road.method import CERTAIN
from ros_road_depth.road.scene import Scene
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.tables import read_table


class GeometricRoad:
    description, scene_size, needs_depth = "geometric", EVIDENCE_SIZE, True

    def __init__(self, settings: Settings) -> None:
        self._prior, self._curves = read_table(settings.road.geometric_weights, "road_geometric", "geometric", _parsed)

    def __call__(self, image: Array, camera: Camera, scene: Scene | None) -> Array:
        colour = log_colour(image)
        if scene is None or (unary := self.logits(scene, colour)) is None:
            return np.full(EVIDENCE_SIZE[::-1], -2 * CERTAIN, np.float32)
        return mean_field(unary, colour, scene)

    def logits(self, scene: Scene, colour: Array) -> Array | None:
        if (evidence := gather_evidence(scene, colour)) is None:
            return None
        if evidence.keys() != self._curves.keys():
            raise InputError(f"road.geometric_weights must weigh {', '.join(evidence)}")
        unary = np.full(scene.height.shape, self._prior, np.float32)
        for name, plane in evidence.items():
            cap, *weights = self._curves[name]
            for weight, term in zip(weights, curve_terms(plane, cap), strict=True):
                unary += weight * term
        return within_measured(unary, scene)


def _parsed(table: dict[str, Any]) -> tuple[float, dict[str, list[float]]]:
    """A logistic regression: its prior, and for each kind of evidence its cap and the three weights of its curve."""
    curves = {name: np.array(curve, float).reshape(4).tolist() for name, curve in table["curves"].items()}
    return float(table["prior"]), curves
