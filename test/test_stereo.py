from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import configured, relative_error, shifted, texture

from ros_road_depth.stereo.holes import filled_from_background, occluded
from ros_road_depth.stereo.sgm import SemiGlobalMatcher
from ros_road_depth.stereo.stage import StereoStage
from ros_road_depth.tools.methods import methods_of

OURS = ["sgm", "ganet", "cost_filter"]


@pytest.fixture(scope="module", params=OURS)
def stage(request):
    return StereoStage(configured(stereo__backend=request.param))


@settings(max_examples=10)
@given(st.integers(33, 300), st.integers(120, 700), st.floats(0.05, 0.8))
def test_a_shift_is_found_to_a_fraction_of_a_pixel_at_any_size(stage, height, width, share):
    left, disparities = texture(height, width), width // 3
    pixels = stage.matcher(left, shifted(left, share * disparities), disparities).pixels
    assert pixels.shape == (height, width)
    inside = pixels[:, disparities:]
    assert np.isfinite(inside).mean() > 0.9
    assert np.nanmedian(np.abs(inside - share * disparities)) < 0.4


def test_a_range_of_hundreds_of_pixels_works(stage):
    left = texture(300, 1500)
    assert np.nanmedian(stage.matcher(left, shifted(left, 410), 500).pixels[:, 500:]) == pytest.approx(410, abs=1)


def test_what_the_right_camera_cannot_see_is_invalid(stage):
    left, front = texture(240, 600), texture(120, 120, seed=1)
    right = shifted(left, 10)
    left[60:180, 300:420], right[60:180, 250:370] = front, front
    pixels = stage.matcher(left, right, 100).pixels
    assert np.nanmedian(pixels[70:170, 310:410]) == pytest.approx(50, abs=0.5)
    assert np.isnan(pixels[70:170, 266:294]).mean() > 0.8
    assert np.isnan(pixels[:, :6]).mean() > 0.9


def test_sky_and_unrelated_images_get_no_depth(stage, frame, truth):
    open_sky = cv2.erode(np.isnan(truth.depth).view(np.uint8), np.ones((9, 9), np.uint8)) > 0
    assert np.isfinite(stage(frame.left, frame.right, frame.rig).depth[open_sky]).mean() < 0.1
    assert np.isfinite(stage.matcher(texture(240, 600), texture(240, 600, seed=1), 128).pixels).mean() < 0.1


@pytest.mark.parametrize("offset", [-12.4, 9.0])
def test_differing_principal_points_give_the_same_depth(stage, frame, truth, offset):
    disparity = stage(frame.left, shifted(frame.right, offset), replace(frame.rig, principal_offset=offset))
    assert relative_error(disparity.depth, truth.depth) < 0.02


def test_threads_do_not_change_the_result(frame):
    np.testing.assert_array_equal(
        *(SemiGlobalMatcher(threads)(frame.left, frame.right, 96).pixels for threads in (1, 3))
    )


def test_confidence_ranks_the_errors(stage, frame, truth):
    disparity = stage(frame.left, frame.right, frame.rig)
    error = (disparity.pixels - frame.rig.focal_baseline / truth.depth) ** 2
    known = np.isfinite(error)
    doubtful = disparity.confidence[known] <= np.quantile(disparity.confidence[known], 0.1)
    assert error[known][doubtful].mean() > 2 * error[known][~doubtful].mean()
    assert not disparity.confidence[np.isnan(disparity.pixels)].any()


def test_holes_and_occlusions_on_one_row():
    row = np.array([[np.nan, 4, np.nan, np.nan, 2, np.nan]], np.float32)
    assert filled_from_background(row).tolist() == [[4, 4, 2, 2, 2, 2]]
    assert np.flatnonzero(occluded(np.array([[1, 1, 1, 1, 1, 1, 3, 3]], np.float32), 1.0)).tolist() == [0, 4, 5]


@pytest.mark.parametrize("method", methods_of("stereo", configured()))
def test_every_method_measures_the_street_and_a_wide_range(method, frame, truth):
    stage, left = StereoStage(methods_of("stereo", configured())[method]), texture(203, 1100)
    assert relative_error(stage(frame.left, frame.right, frame.rig).depth, truth.depth) < 0.03
    assert np.nanmedian(stage.matcher(left, shifted(left, 210), 300).pixels[:, 300:]) == pytest.approx(210, abs=2)
