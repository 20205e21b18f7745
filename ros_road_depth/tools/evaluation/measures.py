"""KITTI's measures of stereo, depth and road accuracy."""

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.stereo.holes import filled_from_background
from ros_road_depth.support.arrays import Array

MAX_DEPTH = 80.0
PERCENT_KEPT = (100, 99, 95, 90, 75, 50, 25)


def wrong_by_d1(disparity: Array, truth: Array) -> Array:
    error = np.abs(filled_from_background(disparity) - truth)
    return (error > 3) & (error > 0.05 * truth)


def stereo_counts(disparity: Array, truth: Array) -> Array:
    """Pixels with truth: those that are wrong by D1, those that were matched, and all."""
    known = np.isfinite(truth)
    return np.array([wrong_by_d1(disparity, truth).sum(), np.isfinite(disparity[known]).sum(), known.sum()])


def filled_from_nearest(depth: Array) -> Array:
    holes = np.isnan(depth)
    if holes.all():
        return np.zeros_like(depth)
    _, nearest = cv2.distanceTransformWithLabels(holes.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    return depth[~holes][nearest.astype(int) - 1]


def depth_errors(depth: Array, truth: Array) -> dict[str, float]:
    known = truth <= MAX_DEPTH
    filled = filled_from_nearest(depth)[known]
    error, ratio = np.abs(filled - truth[known]), filled / truth[known]
    return {
        "mae_mm": 1000 * float(error.mean()),
        "rmse_mm": 1000 * float(np.sqrt(np.mean(error**2))),
        "abs_rel": float(np.mean(error / truth[known])),
        "rms_rel": float(np.sqrt(np.mean((ratio - 1) ** 2))),
        "within_25_percent": 100 * float(np.mean((ratio < 1.25) & (ratio > 1 / 1.25))),
        "density_percent": 100 * float(np.isfinite(depth[known]).mean()),
    }


def errors_by_confidence(depth: Array, confidence: Array, truth: Array) -> dict[str, float]:
    """The RMSE in millimetres of the most confident pixels, by their percentage. Empty where too few are known."""
    known = (truth <= MAX_DEPTH) & (depth > 0)
    squares = ((depth - truth)[known] ** 2)[np.argsort(~confidence[known], kind="stable")]
    if len(squares) < 100:
        return {}
    return {str(kept): 1000 * float(np.sqrt(squares[: len(squares) * kept // 100].mean())) for kept in PERCENT_KEPT}


def road_counts(probability: Array, road: Array, valid: Array) -> Array:
    """For each 8-bit probability, how many valid pixels are not road (row 0) and road (row 1)."""
    return np.stack([np.bincount(probability[valid & kind], minlength=256) for kind in (~road, road)])


def overlap_counts(mask: Array, road: Array, valid: Array) -> Array:
    """Valid pixels that are rightly marked as road, that are marked, and that are road."""
    marked = valid & (mask > 0)
    return np.array([np.count_nonzero(plane) for plane in (marked & road, marked, valid & road)])


def overlap(counts: Array) -> dict[str, float]:
    right, marked, road = counts
    wholes = {"iou_percent": marked + road - right, "precision_percent": marked, "recall_percent": road}
    return {name: 100 * right / max(whole, 1) for name, whole in wholes.items()}


def max_f(counts: Array) -> float:
    false, true = np.cumsum(counts[:, ::-1], axis=1)
    if true[-1] == 0:
        raise InputError("the labels mark no road")
    return 100 * float(np.max(2 * true / (true + false + true[-1])))
