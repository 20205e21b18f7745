"""Scores a pipeline's results against the truth."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.pipeline import Pipeline, Result
from ros_road_depth.support.arrays import Array
from ros_road_depth.tools.evaluation import measures
from ros_road_depth.tools.evaluation.truth import Truth


class Scores:
    """Counts are summed over frames, and depth errors averaged over frames, as KITTI does."""

    def __init__(self) -> None:
        self._counts: dict[str, list[Array]] = defaultdict(list)
        self._errors: dict[str, list[dict[str, float]]] = defaultdict(list)

    def add(self, frame: Frame, result: Result, truth: Truth) -> None:
        if truth.depth is not None:
            self.add_depth(result, truth.depth)
        if truth.disparity is not None and result.stereo:
            self._counts["stereo"].append(measures.stereo_counts(result.stereo.pixels, truth.disparity))
        if truth.disparity is not None and result.mono is not None and frame.rig:
            depth = frame.rig.focal_baseline / truth.disparity
            self._errors["mono_depth"].append(measures.depth_errors(result.mono, depth))
        if truth.label and result.road:
            images = result.road.probability, *truth.label
            self._counts["road_image"].append(measures.road_counts(*images))
            self._counts["road_mask"].append(measures.overlap_counts(result.road.mask, *truth.label))
            if truth.cells:
                self._counts["road_birds_eye"].append(measures.road_counts(*(image[truth.cells] for image in images)))

    def add_depth(self, result: Result, truth: Array, prefix: str = "") -> None:
        if not np.any(truth <= measures.MAX_DEPTH):
            return
        for name, depth in result.depths().items():
            self._errors[prefix + name].append(measures.depth_errors(depth, truth))
        if result.fused:
            curve = measures.errors_by_confidence(result.fused.depth, result.fused.confidence, truth)
            self._errors[prefix + "fused_rmse_mm_by_percent_kept"] += [curve] if curve else []

    def add_agreement(self, frame: Frame, pipeline: Pipeline) -> None:
        """Needs no truth: the mask from LiDAR against the mask from stereo."""
        one, other = (pipeline(frame.only([sensor])).road for sensor in ("lidar", "stereo"))
        if one and other:
            overlap = [np.count_nonzero(one.mask & other.mask), np.count_nonzero(one.mask | other.mask)]
            self._counts["lidar_against_stereo"].append(np.array(overlap))

    def summary(self, frames: slice = slice(None)) -> dict[str, dict[str, Any]]:
        summary: dict[str, dict[str, Any]] = {}
        for name, every in self._errors.items():
            if errors := every[frames]:
                means = {key: float(np.mean([frame[key] for frame in errors])) for key in errors[0]}
                summary[name] = {"frames": len(errors)} | means
        for name, counts in self._counts.items():
            total = np.sum(counts[frames], axis=0)
            if name == "stereo":
                figures = {"d1_percent": 100 * total[0] / total[2], "density_percent": 100 * total[1] / total[2]}
            elif name == "lidar_against_stereo":
                figures = {"mask_iou": total[0] / max(total[1], 1)}
            elif name == "road_mask":
                figures = measures.overlap(total)
            else:
                figures = {"max_f": measures.max_f(total)}
            summary[name] = {"frames": len(counts[frames])} | {key: float(value) for key, value in figures.items()}
        return summary


def has_sensors(frame: Frame, sensors: Collection[str]) -> bool:
    return ("lidar" not in sensors or frame.scan is not None) and (
        "stereo" not in sensors or frame.right is not None or frame.depth is not None
    )
