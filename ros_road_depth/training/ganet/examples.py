"""Pairs prepared for training the compact GA-Net, at its own half size."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ros_road_depth.arrays import Array
from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.lidar.stage import LidarStage
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.files import read_fixed_point
from ros_road_depth.stereo.holes import occluded
from ros_road_depth.stereo.network_input import hint_input
from ros_road_depth.stereo.sgm import SemiGlobalMatcher, grey, reduced, reduction_for
from ros_road_depth.stereo.stage import aligned_right
from ros_road_depth.training.frames import Source
from ros_road_depth.training.ganet.synthetic import synthetic_pair

# The loss weight of one pixel of each kind of label.
TRUTH, LIDAR, SYNTHETIC, MATCHED = 1.0, 1.0, 0.2, 0.02
SYNTHETIC_PAIRS = 400


@dataclass(frozen=True)
class StereoExample:
    """`label` has the channels disparity, loss weight, and 1 where the right camera sees the pixel."""

    left: Array
    right: Array
    hint: Array
    label: Array


def load_stereo_examples(source: Source, pipeline: Pipeline, random: np.random.Generator) -> list[StereoExample]:
    """Labels are `disp_noc_0` where it exists, else projected LiDAR, else the matches that both views agree on.

    The input `synthetic:INPUT` stands for synthetic pairs with textures from INPUT.
    """
    matcher = SemiGlobalMatcher()
    if source.name.startswith("synthetic:"):
        pictures = [reduced(frame.left, 2) for frame in replace(source, name=source.name.partition(":")[2]).frames()]
        return [_example(*synthetic_pair(pictures, random), SYNTHETIC, 128, matcher) for _ in range(SYNTHETIC_PAIRS)]
    examples = []
    for frame in source.frames():
        if frame.right is not None and frame.rig is not None:
            right, disparities = aligned_right(frame.right, frame.rig), pipeline.stereo.search_range(frame.rig)
            truth, weight = _truth(frame, source.folder, pipeline.lidar)
            examples.append(_example(frame.left, right, truth, weight, disparities, matcher))
    if not examples:
        raise InputError(f"{source.name} holds no stereo pair")
    return examples


def _truth(frame: Frame, folder: Path, lidar: LidarStage) -> tuple[Array | None, float]:
    if (path := folder / "disp_noc_0" / f"{frame.name}.png").exists():
        return read_fixed_point(path), TRUTH
    if frame.scan and frame.rig and frame.lidar_to_camera is not None:
        depth = lidar(frame.scan, frame.lidar_to_camera, frame.camera, frame.motion).sparse
        return frame.rig.focal_baseline / depth + (
            frame.rig.principal_offset - round(frame.rig.principal_offset)
        ), LIDAR
    return None, MATCHED


def _example(
    left: Array, right: Array, truth: Array | None, weight: float, disparities: int, matcher: SemiGlobalMatcher
) -> StereoExample:
    reduction = reduction_for(left.shape[0] * left.shape[1], disparities)
    left, right = reduced(left, reduction), reduced(right, reduction)
    hint = matcher.match(grey(left), grey(right), disparities / reduction)
    if truth is None:
        mirrored = matcher.match(grey(right[:, ::-1]), grey(left[:, ::-1]), disparities / reduction)[:, ::-1]
        columns = (np.arange(hint.shape[1]) - np.nan_to_num(hint)).round().astype(int).clip(0)
        labels = np.where(np.abs(np.take_along_axis(mirrored, columns, 1) - hint) < 0.3, hint, np.nan)
    else:
        labels = np.full(hint.shape, np.nan, np.float32)
        rows, columns = np.nonzero(np.isfinite(truth))
        # Shuffled, so that no corner of a block of pixels always wins.
        order = np.random.default_rng(0).permutation(len(rows))
        labels[rows[order] // reduction, columns[order] // reduction] = truth[rows, columns][order] / reduction
    label = np.stack([np.nan_to_num(labels), weight * np.isfinite(labels), ~occluded(labels, 1.0)])
    return StereoExample(left, right, hint_input(hint).astype(np.float16), label.astype(np.float16))
