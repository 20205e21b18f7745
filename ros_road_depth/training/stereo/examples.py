"""Pairs prepared for training the compact GA-Net, at its own half size."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.lidar.stage import LidarStage
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.stereo.holes import occluded, seen_from_left
from ros_road_depth.stereo.network_input import hint_input
from ros_road_depth.stereo.sgm import SemiGlobalMatcher, grey, reduced, reduction_for
from ros_road_depth.stereo.stage import aligned_right
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.files import read_fixed_point
from ros_road_depth.training.frames import Source
from ros_road_depth.training.stereo.synthetic import synthetic_pair

# The loss weight of one pixel of each kind of label.
TRUTH, LIDAR, SYNTHETIC, MATCHED = 1.0, 0.8, 0.2, 0.02
SYNTHETIC_PAIRS = 600
# Real truth is scarce, so it is used at several sizes.
TRUTH_ZOOMS = [0.7, 0.85, 1.0, 1.15, 1.35]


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
        pairs = (synthetic_pair(pictures, random) for _ in range(SYNTHETIC_PAIRS))
        return [_example(*pair[:3], SYNTHETIC, 128, matcher, covered=pair[3]) for pair in pairs]
    examples = []
    for frame in source.frames():
        if frame.right is not None and frame.rig is not None:
            right, disparities = aligned_right(frame.right, frame.rig), pipeline.stereo.search_range(frame.rig)
            truth, weight = _truth(frame, source.folder, pipeline.lidar)
            zooms = TRUTH_ZOOMS if weight == TRUTH else [1.0]
            examples += [_example(frame.left, right, truth, weight, disparities, matcher, zoom) for zoom in zooms]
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
    left: Array,
    right: Array,
    truth: Array | None,
    weight: float,
    disparities: int,
    matcher: SemiGlobalMatcher,
    zoom: float = 1.0,
    covered: Array | None = None,
) -> StereoExample:
    reduction = reduction_for(left.shape[0] * left.shape[1], disparities)
    left, right = (reduced(cv2.resize(image, None, fx=zoom, fy=zoom), reduction) for image in (left, right))
    hint = matcher.match(grey(left), grey(right), disparities / reduction).pixels
    if truth is None:
        mirrored = matcher.match(grey(right[:, ::-1]), grey(left[:, ::-1]), disparities / reduction).pixels[:, ::-1]
        labels = np.where(np.abs(seen_from_left(mirrored, hint) - hint) < 0.3, hint, np.nan)
    else:
        labels = _scattered(truth, hint.shape, zoom / reduction)
    visible = ~occluded(labels, 1.0)
    if covered is not None:
        visible &= ~seen_from_left(covered[::reduction, ::reduction], labels)
    label = np.stack([np.nan_to_num(labels), weight * np.isfinite(labels), visible])
    return StereoExample(left, right, hint_input(hint).astype(np.float16), label.astype(np.float16))


def _scattered(truth: Array, shape: tuple[int, ...], scale: float) -> Array:
    """Each pixel of the smaller image takes one of the labels that fall in it, at random."""
    places = np.random.default_rng(0).permutation(np.argwhere(np.isfinite(truth)))
    labels = np.full(shape, np.nan, np.float32)
    labels[tuple(np.minimum(((places + 0.5) * scale).astype(int), np.subtract(shape, 1)).T)] = (
        truth[tuple(places.T)] * scale
    )
    return labels
