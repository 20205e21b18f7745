"""Fits the weights of the method geometric."""

from typing import Any

import numpy as np

from ros_road_depth.road.evidence import curve_terms, gather_evidence
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array
from ros_road_depth.training.frames import Source
from ros_road_depth.training.road.ground_samples import sample_ground


def fit_geometric(source: Source, settings: Settings) -> dict[str, Any]:
    evidence, road = sample_ground(source, settings, gather_evidence)
    caps = {name: float(f"{np.quantile(kind, 0.95):.2g}") for name, kind in evidence.items()}
    terms = [term for name, kind in evidence.items() for term in curve_terms(kind, caps[name])]
    prior, *weights = _logistic(np.column_stack([np.ones(len(road)), *terms]), road).round(2).tolist()
    curves = {name: (cap, *weights[3 * i : 3 * i + 3]) for i, (name, cap) in enumerate(caps.items())}
    return {"prior": prior, "curves": curves}


def _logistic(features: Array, positive: Array) -> Array:
    weights, ridge = np.zeros(features.shape[1]), 3e-5 * len(features)
    for _ in range(12):
        probability = 0.5 + 0.5 * np.tanh(features @ weights / 2)
        curvature = (features.T * (probability * (1 - probability))) @ features + ridge * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, features.T @ (probability - positive) + ridge * weights)
    return weights
