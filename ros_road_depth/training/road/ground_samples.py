"""Labelled pixels for fitting the methods that have no network."""

from collections.abc import Callable

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.fusion.stage import FusionStage
from ros_road_depth.recordings.labels import birds_eye_pixels, kitti_road_label
from ros_road_depth.road.evidence import EVIDENCE_SIZE, log_colour
from ros_road_depth.road.scene import Scene, build_scene
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.stage import StereoStage
from ros_road_depth.support.arrays import Array
from ros_road_depth.training.frames import Source

SAMPLES = 200_000


def sample_ground(
    source: Source, settings: Settings, describe: Callable[[Scene, Array], dict[str, Array] | None]
) -> tuple[dict[str, Array], Array]:
    """Features, and the share that is road, of pixels drawn by the ground that they cover, seen from above."""
    stereo, fusion, folder = StereoStage(settings), FusionStage(settings), source.folder
    names, tables = [], []
    for frame in source.frames():
        calibration = folder / "calib" / f"{frame.name}.txt"
        cells = birds_eye_pixels(calibration, frame.camera.shape) if calibration.exists() else None
        label = kitti_road_label(folder, frame.name)
        if frame.right is None or frame.rig is None or cells is None or label is None:
            continue
        fused = fusion(frame.camera, None, stereo(frame.left, frame.right, frame.rig))
        scene = build_scene(fused, frame.camera, EVIDENCE_SIZE)
        if features := scene and describe(scene, log_colour(frame.left)):
            area = np.zeros(frame.camera.shape, np.float32)
            np.add.at(area, cells, label.valid[cells])
            seen, road = (cv2.resize(x, EVIDENCE_SIZE, interpolation=cv2.INTER_AREA) for x in (area, area * label.road))
            names = list(features)
            tables.append(np.dstack([seen, road, *features.values()])[seen > 0])
    if not tables:
        raise InputError(f"{folder} holds no labelled stereo frame whose calibration has Tr_cam_to_road")
    table = np.concatenate(tables).astype(float)
    seen, road, *kinds = table[
        np.random.default_rng(0).choice(len(table), SAMPLES, p=table[:, 0] / table[:, 0].sum())
    ].T
    return dict(zip(names, kinds, strict=True)), road / seen
