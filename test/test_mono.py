from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import SMALL, configured, iou, relative_error

from ros_road_depth.grid.layout import BLOCKED, FREE
from ros_road_depth.mono.stage import MonoStage
from ros_road_depth.pipeline import Pipeline


@pytest.fixture(scope="module")
def stage():
    return MonoStage(configured())


def test_the_sky_is_unknown_and_the_street_is_not(stage, frame, truth):
    depth = stage(frame.left, frame.camera)
    assert np.isnan(depth[np.isnan(truth.depth)]).mean() > 0.8
    assert np.isfinite(depth[truth.depth < 40]).mean() > 0.98


def test_metres_do_not_depend_on_resolution_or_crop(stage, frame):
    depth = stage(frame.left, SMALL)
    large = stage(cv2.resize(frame.left, (1600, 624)), SMALL.resized(1600, 624))
    assert relative_error(cv2.resize(large, SMALL.size), depth) < 0.03
    cropped = replace(SMALL, width=480, height=178, cx=SMALL.cx - 80, cy=SMALL.cy - 30)
    assert relative_error(stage(frame.left[30:, 80:560], cropped), depth[30:, 80:560]) < 0.08


@pytest.mark.parametrize("height", [0.8, 2.6])
def test_a_known_camera_height_fixes_the_scale(stage, drive, height):
    drive = replace(drive, camera_height=height)
    image, truth = drive.frame(0).left, drive.truth(0)
    road = np.where(truth.road, truth.depth, np.nan)
    assert relative_error(MonoStage(configured(mono__camera_height=height))(image, SMALL), road, 20) < 0.15


@pytest.mark.parametrize("trusted", [False, True])
def test_an_estimate_frees_no_cell_unless_trusted(frame, truth, trusted):
    pipeline = Pipeline(configured(grid__trust_mono=trusted))
    result = pipeline(frame.only([]))
    cells = result.grid.cells
    assert iou(result.road.mask, truth.road) > 0.85
    assert np.any(cells == BLOCKED)
    assert np.any(cells == FREE) == trusted


def test_it_is_not_computed_while_another_sensor_gives_depth(frame):
    assert Pipeline()(frame.only(["lidar"])).mono is None
