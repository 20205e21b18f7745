"""What the grid remembers and forgets, over drives in the simulated street."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import configured
from street import RIG

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.transforms import rigid, transformed
from ros_road_depth.grid.layout import BLOCKED, FREE, UNSEEN
from ros_road_depth.grid.world import clearing_points
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.simulation.world import Box, Paint, World
from ros_road_depth.recordings.sources import open_recording
from ros_road_depth.tools.doctor.own_body import OwnBody
from ros_road_depth.tools.evaluation.drive import DriveScores
from ros_road_depth.tools.evaluation.grid_errors import cell_centres

LIDAR, STEREO = ("camera", "lidar"), ("camera", "stereo")
UNDER = Box(-1.5, 1.5, -0.8, 0.8, 0, 0)


def street(*boxes, **rig):
    return replace(RIG, world=World(((0.0, 0.0),), boxes), **{"speed": 10.0} | rig)


def cells(result, box, ahead=0.0):
    """Those whose centres lie in the box, moved `ahead`."""
    x, y = cell_centres(result.grid, result.frame.pose)
    return result.grid.cells[(box.near < x - ahead) & (x - ahead < box.far) & (box.right < y) & (y < box.left)]


def points(result, box, margin=0.3):
    x, y, _ = transformed(result.obstacles, result.frame.pose).T
    return np.sum((box.near - margin < x) & (x < box.far + margin) & (box.right - margin < y) & (y < box.left + margin))


def last_of(pipeline, frames):
    return [pipeline(frame) for frame in frames][-1]


@pytest.fixture(scope="module")
def empty_drive():
    return [street().frame(index) for index in range(13)]


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(sensors=LIDAR)


@pytest.mark.parametrize("sensors", [LIDAR, STEREO])
def test_the_road_reaches_under_and_behind_the_vehicle(empty_drive, sensors):
    result = last_of(Pipeline(sensors=sensors), empty_drive)
    assert np.mean(cells(result, Box(7, 20, -2.5, 2.5, 0, 0)) == FREE) > 0.99
    assert not np.any(cells(result, Box(-10, 30, 4.3, 11, 0, 0)) == FREE)


def test_without_a_pose_it_is_one_frame_all_round(pipeline):
    behind = Box(-9, -8, -1, 1, 0, 1)
    frames = [street(behind).frame(index) for index in range(8)]
    result = last_of(pipeline, [replace(frame, pose=None) for frame in frames])
    result.frame = frames[-1]
    assert np.all(cells(result, UNDER, 7) == UNSEEN)
    assert points(result, behind)


@settings(max_examples=4)
@given(st.floats(-3.2, 3.2), st.floats(-4e6, 4e6), st.floats(-4e6, 4e6))
def test_the_memory_is_the_same_anywhere_in_the_world(pipeline, empty_drive, yaw, x, y):
    elsewhere = rigid([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]], (x, y, 300))
    here = last_of(pipeline, empty_drive[:8]).grid.cells
    there = last_of(pipeline, [replace(frame, pose=elsewhere @ frame.pose) for frame in empty_drive[:8]]).grid.cells
    assert np.sum((here == FREE) != (there == FREE)) < 0.02 * np.sum(here == FREE)


@settings(max_examples=6)
@given(st.floats(0.25, 0.7), st.floats(0, 1), st.sampled_from([(LIDAR, 16), (LIDAR, 32), (LIDAR, 64), (STEREO, 16)]))
def test_what_passed_under_every_sensor_stays(top, offset, rig):
    box = Box(11 + offset, 11.4 + offset, -0.3, 0.3, 0, top, Paint.CRATE)
    drive, pipeline = street(box, beams=rig[1], speed=8.0), Pipeline(sensors=rig[0])
    result = last_of(pipeline, map(drive.frame, range(14)))
    assert points(result, box)
    assert np.any(cells(result, box._replace(near=box.near - 0.3)) == BLOCKED)
    assert not np.any(cells(result, box) == FREE)


def test_it_stays_through_a_changed_setting_a_late_pose_and_a_lost_camera(pipeline):
    box = Box(9, 9.4, -0.3, 0.3, 0, 0.3)
    frames = [street(box).frame(index) for index in range(9)]
    last_of(pipeline, frames[:7])
    pipeline.surroundings.configure(configured(grid__resolution=0.25))
    pipeline(replace(frames[7], pose=None))
    result = pipeline(frames[8].without("camera", "it fell off"))
    pipeline.surroundings.configure(configured())
    assert result.status == "degraded"
    assert points(result, box)


@pytest.mark.parametrize(("sensors", "distance"), [(LIDAR, 2.0), (LIDAR, 7.0), (LIDAR, 14.0), (STEREO, 8.0)])
def test_a_pedestrian_leaves_no_trail(sensors, distance):
    pipeline, path = Pipeline(sensors=sensors), Box(distance - 0.3, distance + 0.6, -1.5, 0, 0, 0)
    pipeline.surroundings.vouch(6)
    pipeline(street(speed=0).frame(0))
    for index in range(1, 13):
        walker = Box(distance, distance + 0.3, -1.75 + 0.3 * index, -1.25 + 0.3 * index, 0, 1.7, Paint.BRICK)
        result = pipeline(street(walker, speed=0).frame(index))
        assert points(result, walker)
    assert np.all(cells(result, path) == FREE)
    assert not points(result, path, 0)


@settings(max_examples=10)
@given(st.floats(5, 16), st.floats(0.3, 0.6), st.floats(0.9, 1.9), st.sampled_from([32, 64]))
def test_a_dark_figure_is_unknown_even_on_remembered_road(pipeline, near, width, top, beams):
    figure = Box(near, near + 0.4, 0, width, 0, top, Paint.DARK)
    inside = Box(near + 0.05, near + 0.4, 0.05, width - 0.05, 0, 0)
    pipeline(street(beams=beams, speed=0).frame(0))
    assert np.all(cells(pipeline(street(figure, beams=beams, speed=0).frame(1)), inside) != FREE)


def test_stereo_adds_what_lies_between_rings():
    box = Box(11, 11.2, -0.6, 0.6, 0, 0.3, Paint.CRATE)
    frame = street(box, beams=16, camera=RIG.camera.resized(1040, 400), speed=0).frame(0)
    assert [bool(points(Pipeline(sensors=one)(frame), box)) for one in (LIDAR, (*LIDAR, "stereo"))] == [False, True]


def test_free_ground_fades_once_it_is_hidden():
    pipeline, hidden = Pipeline(configured(grid__memory=0.45), sensors=LIDAR), Box(10, 14, -1, 1, 0, 0)
    screen = street(Box(7, 7.2, -2, 2, 0, 2.2), speed=0)
    results = [pipeline((screen if index else street(speed=0)).frame(index)) for index in range(6)]
    assert [set(cells(results[index], hidden)) for index in (0, 4, 5)] == [{FREE}, {FREE}, {UNSEEN}]


@pytest.mark.parametrize("fault", ["jump", "turn", "gap", "back in time"])
def test_a_break_clears_the_memory(pipeline, empty_drive, fault):
    assert np.all(cells(last_of(pipeline, empty_drive[:-1]), UNDER, 11) == FREE)
    last, turn = empty_drive[-1], rigid([[0.96, 0, 0.28], [0, 1, 0], [-0.28, 0, 0.96]])
    changes = {
        "jump": {"pose": rigid(translation=(0, 1, 0)) @ last.pose},
        "turn": {"pose": last.pose @ turn},
        "gap": {"stamp": last.stamp + 500_000_000},
        "back in time": {"stamp": empty_drive[0].stamp},
    }
    assert np.all(cells(pipeline(replace(last, **changes[fault])), UNDER, 12) == UNSEEN)


def test_a_pose_that_is_no_number_is_named(pipeline, empty_drive):
    result = pipeline(replace(empty_drive[0], pose=np.full((4, 4), np.nan)))
    assert "pose holds a value that is not a finite number" in result.problems[0]
    assert result.status == "blind"


def test_vouching_frees_only_blind_ground_and_lasts_while_the_lidar_watches():
    pipeline, post = Pipeline(configured(grid__memory=0.25), sensors=LIDAR), Box(1.5, 1.8, 1.2, 1.5, 0, 1.6)
    drive, shadow = street(post, speed=0), Box(2.9, 3.2, 2.2, 2.4, 0, 0)
    assert len(clearing_points(pipeline(drive.frame(0)).grid)) == 0
    pipeline.surroundings.vouch(6)
    result = last_of(pipeline, map(drive.frame, range(1, 6)))
    assert np.all(cells(result, UNDER) == FREE)
    assert points(result, post)
    assert set(cells(result, shadow)) == {UNSEEN}
    with pytest.raises(InputError, match="vouch"):
        pipeline.surroundings.vouch(float("nan"))


def test_no_clearing_ray_crosses_a_cell_that_is_not_free(pipeline):
    grid = last_of(pipeline, map(street(Box(17, 18, 0, 1, 0, 0.5)).frame, range(10))).grid
    rays = np.linspace(0, 1, 400)[:, None, None] * clearing_points(grid)
    i, j, _ = (transformed(rays.reshape(-1, 3), np.linalg.inv(grid.corner_to_camera)) / grid.resolution).astype(int).T
    assert i.max() > 200
    assert np.all(grid.cells[j, i] == FREE)


def test_nothing_remembered_is_free_while_no_sensor_measures(pipeline, empty_drive):
    last_of(pipeline, empty_drive[:-1])
    assert not np.any(pipeline(empty_drive[-1].only([])).grid.cells == FREE)


def test_the_drive_figures_notice_a_spoiled_grid(pipeline):
    honest, spoiled = DriveScores(), DriveScores()
    for frame in map(street(Box(16, 17, 1.8, 3, 0, 1.2)).frame, range(13)):
        grid = pipeline(frame).grid
        honest.add(frame, grid)
        phantom = np.vstack([grid.obstacles, [0, 1, 8]])
        spoiled.add(frame, replace(grid, cells=np.where(grid.cells == FREE, UNSEEN, FREE), obstacles=phantom))
    good, bad = honest.summary(), spoiled.summary()
    assert good["returns_in_the_way"]["blocked_percent"] > 99 > 1 > bad["returns_in_the_way"]["blocked_percent"]
    assert (good["cells_under_and_ahead"]["free_percent"], bad["cells_under_and_ahead"]["free_percent"]) == (100, 0)
    assert (good["frames_with_a_phantom"]["percent"], bad["frames_with_a_phantom"]["percent"]) == (0, 100)
    assert good["free_goals_with_a_path"]["percent"] == 100


def test_a_real_drive(data):
    pipeline, scores = Pipeline(), DriveScores()
    for entry in open_recording(str(data / "kitti_raw/2011_09_26/2011_09_26_drive_0009_sync")):
        result = pipeline(frame := entry.load())
        scores.add(frame, result.grid)
        assert not np.any((np.abs(result.obstacles[:, [0, 2]]) < (1.2, 3)).all(axis=1))
    figures = scores.summary()
    assert figures["returns_in_the_way"]["blocked_percent"] > 95
    assert figures["returns_in_the_way"]["free_percent"] < 0.05
    assert figures["cells_under_and_ahead"]["free_percent"] > 99


def test_doctor_proposes_a_footprint_and_a_mask_that_remove_the_vehicle(tmp_path, empty_drive):
    bonnets = [Box(index + 0.5, index + 2.6, -0.9, 0.9, 0, 1.1, Paint.CRATE) for index in range(8)]
    frames = [
        replace(street(bonnet, speed=0, start=(index, 0, 0)).frame(index), motion=None)
        for index, bonnet in enumerate(bonnets)
    ]

    def proposed(frames, **changes):
        pipeline, body = Pipeline(configured(**changes), sensors=LIDAR), OwnBody()
        for frame in frames:
            body.add(pipeline(frame))
        words = " ".join(one.text for one in body.proposals(pipeline.settings.vehicle, tmp_path / "mask.png")).split()
        return dict(word.replace(".", "__", 1).split("=") for word in words if "=" in word)

    changes = proposed(frames)
    assert (float(changes["vehicle__front"]), float(changes["vehicle__width"])) == pytest.approx((2.7, 2.1), abs=0.35)
    mask, bonnet = cv2.imread(changes["vehicle__mask"], 0) > 0, street(bonnets[0]).truth(0).depth < 2.7
    assert mask[bonnet].mean() > 0.9
    assert mask.mean() < 0.35
    assert proposed(frames, **changes) == proposed(empty_drive) == {}
    too_near_for_depth = (np.arange(RIG.camera.height) < 135)[:, None, None]
    shaded = [replace(frame, left=np.where(too_near_for_depth, frame.left, frame.left // 2)) for frame in empty_drive]
    assert 128 < cv2.imread(proposed(shaded)["vehicle__mask"], 0)[:, 200].argmax() <= 135
