"""Fits the weights of road/geometric.py: python -m ros_road_depth.training.road.geometric_weights KITTI_ROAD_TRAIN"""

import sys
from pathlib import Path

import cv2
import numpy as np

from ros_road_depth.arrays import Array
from ros_road_depth.evaluation.measures import birds_eye_pixels
from ros_road_depth.fusion.stage import FusionStage
from ros_road_depth.recordings.labels import kitti_road_label
from ros_road_depth.road.evidence import EVIDENCE_SIZE, curve_terms, gather_evidence, log_colour
from ros_road_depth.road.scene import build_scene
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.stage import StereoStage
from ros_road_depth.training.frames import Source


def fit_weights(folder: Path) -> tuple[float, dict[str, tuple[float, ...]]]:
    """Each pixel counts by the ground that it covers, seen from above."""
    stereo, fusion = StereoStage(Settings()), FusionStage(Settings())
    names, tables = [], []
    for frame in Source(str(folder)).frames():
        cells = birds_eye_pixels(folder / "calib" / f"{frame.name}.txt", frame.camera.shape)
        label = kitti_road_label(folder, frame.name)
        if frame.right is None or frame.rig is None or cells is None or label is None:
            continue
        scene = build_scene(
            fusion(frame.camera, None, stereo(frame.left, frame.right, frame.rig)), frame.camera, EVIDENCE_SIZE
        )
        if evidence := scene and gather_evidence(scene, log_colour(frame.left)):
            area = np.zeros(frame.camera.shape, np.float32)
            np.add.at(area, cells, label.valid[cells])
            seen, road = (cv2.resize(x, EVIDENCE_SIZE, interpolation=cv2.INTER_AREA) for x in (area, area * label.road))
            names = list(evidence)
            tables.append(np.dstack([seen, road, *evidence.values()])[seen > 0])
    seen, road, *kinds = np.concatenate(tables).T.astype(float)
    sample = np.random.default_rng(0).choice(len(seen), 200_000, p=seen / seen.sum(dtype=float))
    caps = [float(f"{np.quantile(kind[sample], 0.95):.2g}") for kind in kinds]
    terms = [term for kind, cap in zip(kinds, caps, strict=True) for term in curve_terms(kind[sample], cap)]
    prior, *weights = (
        _logistic(np.column_stack([np.ones(len(sample)), *terms]), (road / seen)[sample]).round(2).tolist()
    )
    return prior, {
        name: (cap, *weights[3 * i : 3 * i + 3]) for i, (name, cap) in enumerate(zip(names, caps, strict=True))
    }


def _logistic(features: Array, positive: Array) -> Array:
    weights, ridge = np.zeros(features.shape[1]), 3e-5 * len(features)
    for _ in range(12):
        probability = 0.5 + 0.5 * np.tanh(features @ weights / 2)
        curvature = (features.T * (probability * (1 - probability))) @ features + ridge * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, features.T @ (probability - positive) + ridge * weights)
    return weights


if __name__ == "__main__":
    print("PRIOR = {}\nWEIGHTS = {}".format(*fit_weights(Path(sys.argv[1]))))
