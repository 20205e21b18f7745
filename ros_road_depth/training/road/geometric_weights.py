"""Fits the weights of road/geometric.py: python -m ros_road_depth.training.road.geometric_weights KITTI_ROAD_TRAIN"""

import sys
from pathlib import Path

import cv2
import numpy as np

from ros_road_depth.arrays import Array
from ros_road_depth.evaluation.measures import birds_eye_pixels
from ros_road_depth.fusion.stage import FusionStage
from ros_road_depth.recordings.labels import kitti_road_label
from ros_road_depth.road.evidence import gather_evidence, log_colour
from ros_road_depth.road.scene import SCENE_SIZE, build_scene
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.stage import StereoStage
from ros_road_depth.training.frames import Source


def fit_weights(folder: Path) -> dict[str, float]:
    """Each pixel counts by the ground that it covers, seen from above."""
    stereo, fusion = StereoStage(Settings()), FusionStage(Settings())
    names, tables = [], []
    for frame in Source(str(folder)).frames():
        cells = birds_eye_pixels(folder / "calib" / f"{frame.name}.txt", frame.camera.shape)
        label = kitti_road_label(folder, frame.name)
        if frame.right is None or frame.rig is None or cells is None or label is None:
            continue
        scene = build_scene(fusion(frame.camera, None, stereo(frame.left, frame.right, frame.rig)), frame.camera)
        if evidence := scene and gather_evidence(scene, log_colour(frame.left)):
            area = np.zeros(frame.camera.shape, np.float32)
            np.add.at(area, cells, label.valid[cells])
            seen, road = (cv2.resize(x, SCENE_SIZE, interpolation=cv2.INTER_AREA) for x in (area, area * label.road))
            names = ["prior", *evidence]
            tables.append(np.dstack([seen, road, np.ones(seen.shape), *evidence.values()])[seen > 0])
    table = np.concatenate(tables)
    return dict(zip(names, _logistic(table[:, 2:], table[:, 1], table[:, 0]).round(2).tolist(), strict=True))


def _logistic(features: Array, positive: Array, total: Array) -> Array:
    weights = np.zeros(features.shape[1])
    for _ in range(12):
        probability = 0.5 + 0.5 * np.tanh(features @ weights / 2)
        curvature = (features.T * (total * probability * (1 - probability))) @ features
        weights -= np.linalg.solve(curvature, features.T @ (total * probability - positive))
    return weights


if __name__ == "__main__":
    print(fit_weights(Path(sys.argv[1])))
