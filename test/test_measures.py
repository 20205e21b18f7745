import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from ros_road_depth.tools.evaluation import measures


@given(arrays(np.uint8, 30), arrays(bool, 30).filter(np.any))
def test_max_f_is_the_best_f_of_any_threshold(probability, road):
    scores = [200 * np.sum((probability >= t) & road) / (np.sum(probability >= t) + road.sum()) for t in range(256)]
    assert measures.max_f(measures.road_counts(probability, road, np.ones(30, bool))) == pytest.approx(max(scores))


@given(arrays(bool, 30), arrays(bool, 30), arrays(bool, 30))
def test_overlap_is_that_of_the_sets_of_valid_pixels(mask, road, valid):
    marked, true = (set(np.flatnonzero(plane & valid)) for plane in (mask, road))
    figures = measures.overlap(measures.overlap_counts(255 * mask.astype(np.uint8), road, valid))
    for name, whole in {"iou": marked | true, "precision": marked, "recall": true}.items():
        assert figures[f"{name}_percent"] * len(whole) == pytest.approx(100 * len(marked & true))


def test_d1_needs_both_three_pixels_and_five_percent():
    truth = np.array([[10, 10, 100, 100, 20, np.nan]], np.float32)
    disparity = np.array([[12.9, 13.5, 104, 106, np.nan, 21]], np.float32)
    assert measures.stereo_counts(disparity, truth).tolist() == [2, 4, 5]


def test_depth_holes_take_the_nearest_value_and_far_truth_is_left_out():
    errors = measures.depth_errors(
        np.array([[11, np.nan, np.nan, 20, 5]], np.float32), np.array([[10, 10, 20, 20, 90.0]])
    )
    assert (errors["mae_mm"], errors["density_percent"], errors["abs_rel"]) == pytest.approx((500, 50, 0.05))
