"""Fits the weights of road/geometric.py: python -m ros_road_depth.training.road.geometric_weights KITTI_ROAD_TRAIN"""

import sys
from pathlib import Path

import numpy as np

from ros_road_depth.road.evidence import curve_terms, gather_evidence
from ros_road_depth.support.arrays import Array
from ros_road_depth.training.road.ground_samples import sample_ground


def fit_weights(folder: Path) -> tuple[float, dict[str, tuple[float, ...]]]:
    evidence, road = sample_ground(folder, gather_evidence)
    caps = {name: float(f"{np.quantile(kind, 0.95):.2g}") for name, kind in evidence.items()}
    terms = [term for name, kind in evidence.items() for term in curve_terms(kind, caps[name])]
    prior, *weights = _logistic(np.column_stack([np.ones(len(road)), *terms]), road).round(2).tolist()
    return prior, {name: (cap, *weights[3 * i : 3 * i + 3]) for i, (name, cap) in enumerate(caps.items())}


def _logistic(features: Array, positive: Array) -> Array:
    weights, ridge = np.zeros(features.shape[1]), 3e-5 * len(features)
    for _ in range(12):
        probability = 0.5 + 0.5 * np.tanh(features @ weights / 2)
        curvature = (features.T * (probability * (1 - probability))) @ features + ridge * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, features.T @ (probability - positive) + ridge * weights)
    return weights


if __name__ == "__main__":
    print("PRIOR = {}\nWEIGHTS = {}".format(*fit_weights(Path(sys.argv[1]))))
