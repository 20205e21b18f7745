"""Scores a pipeline against whatever truth a recording holds."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from ros_road_depth.arrays import Array
from ros_road_depth.evaluation import measures
from ros_road_depth.frame import Frame
from ros_road_depth.pipeline import Pipeline, Result
from ros_road_depth.recordings.files import read_fixed_point
from ros_road_depth.recordings.labels import RoadLabel, kitti_road_label


class Scores:
    """Counts are summed over frames, and depth errors averaged over frames, as KITTI does."""

    def __init__(self) -> None:
        self._counts: dict[str, list[Array]] = defaultdict(list)
        self._errors: dict[str, list[dict[str, float]]] = defaultdict(list)

    def add_depth(self, result: Result, truth: Array) -> None:
        for name, depth in result.depths().items():
            self._errors[name].append(measures.depth_errors(depth, truth))

    def add_disparity(self, result: Result, truth: Array) -> None:
        if result.stereo:
            self._counts["stereo"].append(measures.stereo_counts(result.stereo.pixels, truth))

    def add_road(self, result: Result, label: RoadLabel, cells: tuple[Array, Array] | None) -> None:
        if result.road:
            images = result.road.probability, label.road, label.valid
            self._counts["road_image"].append(measures.road_counts(*images))
            if cells is not None:
                self._counts["road_birds_eye"].append(measures.road_counts(*(image[cells] for image in images)))

    def add_agreement(self, frame: Frame, pipeline: Pipeline) -> None:
        """Needs no truth: the mask from LiDAR against the mask from stereo."""
        one, other = (pipeline(frame.only([sensor])).road for sensor in ("lidar", "stereo"))
        if one and other:
            overlap = [np.count_nonzero(one.mask & other.mask), np.count_nonzero(one.mask | other.mask)]
            self._counts["lidar_against_stereo"].append(np.array(overlap))

    def add_kitti_truth(self, folder: Path, frame: Frame, result: Result) -> None:
        if (path := folder / "proj_depth/groundtruth/image_02" / f"{frame.name}.png").exists():
            self.add_depth(result, _truth_image(path, frame))
        if (path := folder / "disp_noc_0" / f"{frame.name}.png").exists():
            truth = _truth_image(path, frame)
            self.add_disparity(result, truth)
            if result.mono is not None and frame.rig:
                self._errors["mono_depth"].append(measures.depth_errors(result.mono, frame.rig.focal_baseline / truth))
        if label := kitti_road_label(folder, frame.name):
            frame.camera.check_fits(label.road, f"label of {frame.name}")
            calibration = folder / "calib" / f"{frame.name}.txt"
            cells = measures.birds_eye_pixels(calibration, frame.camera.shape) if calibration.exists() else None
            self.add_road(result, label, cells)

    def summary(self) -> dict[str, dict[str, Any]]:
        summary: dict[str, dict[str, Any]] = {}
        for name, frames in self._errors.items():
            summary[name] = {"frames": len(frames)} | {
                key: float(np.mean([f[key] for f in frames])) for key in frames[0]
            }
        for name, counts in self._counts.items():
            total = np.sum(counts, axis=0)
            if name == "stereo":
                figures = {"d1_percent": 100 * total[0] / total[2], "density_percent": 100 * total[1] / total[2]}
            elif name == "lidar_against_stereo":
                figures = {"mask_iou": total[0] / max(total[1], 1)}
            else:
                figures = {"max_f": measures.max_f(total)}
            summary[name] = {"frames": len(counts)} | {key: float(value) for key, value in figures.items()}
        return summary


def has_sensors(frame: Frame, sensors: Collection[str]) -> bool:
    return ("lidar" not in sensors or frame.scan is not None) and (
        "stereo" not in sensors or frame.right is not None or frame.depth is not None
    )


def _truth_image(path: Path, frame: Frame) -> Array:
    truth = read_fixed_point(path)
    frame.camera.check_fits(truth, f"truth image {path}")
    return truth
