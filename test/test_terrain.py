"""The ground all round, from any LiDAR, and what stands on it."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import SMALL, configured, road_depth

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.polar import angle_of
from ros_road_depth.geometry.scan import Scan
from ros_road_depth.geometry.transforms import rigid, transformed
from ros_road_depth.lidar.near import believed
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.recordings.simulation.world import Box, World
from ros_road_depth.terrain.mounting import Mounting
from ros_road_depth.terrain.split import IS_GROUND
from ros_road_depth.terrain.stage import TerrainStage
from ros_road_depth.tools.evaluation.labelled_scans import score_scans

FLAT = ((0.0, 0.0),)
TINY = SMALL.resized(64, 32)
BEAMS = st.sampled_from([16, 32, 64])


def street(*boxes, profile=FLAT, **rig):
    return SimulatedDrive(camera=TINY, world=World(profile, boxes), speed=0, **rig)


def alone(drive, index=0):
    """The LiDAR's frame, with no camera and no odometry, and the way from its axes to the world."""
    frame = drive.frame(index)
    return Frame("", frame.stamp, scan=frame.scan), frame.pose @ frame.lidar_to_camera


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(sensors=["lidar"])


def obstacles_in_the_road(pipeline, frame, to_world):
    points = transformed(pipeline(frame).obstacles, to_world)
    return points[np.abs(points[:, 1]) < 3.3]


@given(st.floats(-100, 100, width=32), st.floats(-100, 100, width=32))
def test_the_quick_angle_is_atan2(x, y):
    if np.hypot(x, y) > 1e-3:
        assert abs(np.exp(1j * angle_of(y, x)) - np.exp(1j * np.arctan2(y, x))) < 3e-5


@given(BEAMS, st.floats(0.5, 2.6), st.floats(-0.25, 0.25), st.floats(-0.4, 0.4), st.floats(-3, 3), st.booleans())
def test_any_mounting_splits_the_sweep_in_any_order(beams, height, roll, pitch, yaw, upside_down):
    # Hung upside down, only the 16 beams still look at the ground.
    upside_down &= beams == 16
    turns = (
        cv2.Rodrigues(np.array(turn, float))[0] for turn in ((roll, pitch, 0), (0, 0, yaw), (np.pi * upside_down, 0, 0))
    )
    turn = tuple(cv2.Rodrigues(np.linalg.multi_dot(list(turns)))[0].ravel())
    car = Box(-9, -5, -3, -1.3, 0.2, 1.5)
    frame, to_world = alone(street(car, beams=beams, camera_height=height, lidar_turn=turn))
    points = np.random.default_rng(0).permutation(frame.scan.points)
    terrain = TerrainStage(configured())(replace(frame, scan=Scan(points)), Mounting())
    x, y, z = transformed(points[:, :3], to_world).T
    ground, near = terrain.labels == IS_GROUND, np.hypot(x, y) < 25
    assert len(terrain.ground) + len(terrain.nonground) == len(points)
    assert terrain.relief.height == pytest.approx(height + 0.08, abs=0.25)  # A high LiDAR may see mostly pavement.
    assert ground[near & (np.abs(z) < 0.01)].mean() > 0.97
    assert ground[near & (z > 0.6)].mean() < 0.01


@given(st.floats(-0.1, 0.2), st.floats(2, 12), st.sampled_from([32, 64]))
def test_the_ground_is_followed_over_slopes_and_crests(pipeline, slope, start, beams):
    frame, to_world = alone(street(profile=((start, 0.0), (start + 40, 40 * slope)), beams=beams))
    assert not np.any(np.abs(obstacles_in_the_road(pipeline, frame, to_world)[:, 0]) < 20)


@given(BEAMS, st.floats(2.5, 9), st.floats(0.7, 1.3), st.sampled_from([-1, 1]))
def test_a_deck_is_never_the_ground(pipeline, beams, near, top, way):
    frame, to_world = alone(street(Box(*sorted((way * near, way * (near + 25))), -4, 4, 0, top), beams=beams))
    terrain = pipeline(frame).terrain
    ground = transformed(terrain.ground, to_world)
    assert not np.any(ground[np.abs(ground[:, 1]) < 4.1, 2] > 0.6)
    assert np.abs(obstacles_in_the_road(pipeline, frame, to_world)[:, 0] - way * near).min() < 0.3


@given(st.sampled_from([32, 64]), st.floats(4.5, 11), st.floats(0.35, 2), st.sampled_from([-1, 1]))
def test_a_drop_has_a_lip(pipeline, beams, edge, depth, way):
    frame, to_world = alone(street(Box(*sorted((way * edge, way * 80)), -4, 4, -depth, 0), beams=beams))
    points = obstacles_in_the_road(pipeline, frame, to_world)
    assert -1.3 < np.min(way * points[np.abs(points[:, 1]) < 1, 0]) - edge < 0.8


@given(BEAMS, st.floats(0, 2 * np.pi), st.floats(5, 12))
def test_a_pole_that_two_rings_strike_is_an_obstacle(pipeline, beams, direction, distance):
    x, y = distance * np.cos(direction), 3 * np.sin(direction)
    frame, to_world = alone(street(Box(x, x + 0.06, y, y + 0.06, 0, 1.6), beams=beams))
    assert np.linalg.norm(obstacles_in_the_road(pipeline, frame, to_world)[:, :2] - (x, y), axis=1).min() < 0.2


@given(BEAMS, st.integers(0, 99))
def test_airborne_returns_block_nothing_at_any_range(pipeline, beams, seed):
    (frame, to_world), random = alone(street(beams=beams)), np.random.default_rng(seed)
    points = frame.scan.points.copy()
    hit = random.choice(np.flatnonzero(np.abs(points[:, 1]) < 3), 60, replace=False)
    points[hit, :3] *= random.uniform(0.1, 0.9, (60, 1))
    assert len(obstacles_in_the_road(pipeline, replace(frame, scan=Scan(points)), to_world)) == 0


@pytest.mark.parametrize("radius", [0.8, 1.3, 1.6])
def test_fog_hides_nothing_and_blocks_nothing_but_somebody_in_it_does(radius):
    drive = replace(street(Box(-0.4, -0.1, radius, radius + 0.3, 0, 1.8)), camera=SMALL)
    frame, random = drive.frame(0).only(["lidar"]), np.random.default_rng(0)
    points = frame.scan.points.copy()
    ranges = np.linalg.norm(points[:, :3], axis=1)
    hit = (random.random(len(points)) < 0.3) & (ranges > 2.5)
    points[hit, :3] *= (random.normal(radius, 0.04 * radius, hit.sum()) / ranges[hit])[:, None]
    clear, foggy = (Pipeline()(one) for one in (frame, replace(frame, scan=Scan(points))))
    assert np.isfinite(foggy.lidar.sparse).sum() > 0.65 * np.isfinite(clear.lidar.sparse).sum()
    near = transformed(foggy.obstacles, frame.pose)
    near = near[np.hypot(*near[:, :2].T) < 3]
    assert len(near) > 3
    assert np.linalg.norm(near[:, :2] - (-0.25, radius), axis=1).max() < 0.7


def test_rails_on_both_sides_are_no_fog():
    scan = street(*(Box(-20, 20, y, y + 0.05, 1.2, 1.6) for y in (-1.2, 1.15))).frame(0).scan
    assert believed(scan, 0.5).all()


def test_the_footprint_and_the_least_range_keep_the_vehicle_out():
    roof = Box(-1.6, -0.9, -0.7, 0.7, 1.0, 1.45)
    frame = street(roof, Box(-6, -5.5, -0.3, 0.3, 0, 1.7)).frame(0)
    for changes, nearest in [({}, 0.9), ({"vehicle__rear": 1.8}, 5.5), ({"lidar__min_range": 1.7}, 5.5)]:
        points = transformed(Pipeline(configured(**changes), sensors=["lidar"])(frame).grid.obstacles, frame.pose)
        assert -points[np.abs(points[:, 1]) < 1, 0].max() == pytest.approx(nearest, abs=0.1)


def test_a_cloud_in_the_vehicles_frame_has_the_same_ground(pipeline):
    frame, to_world = alone(street(Box(8, 9, -1, 1, 0, 0.6)))
    moved = replace(frame, scan=Scan.from_xyz(transformed(frame.scan.points[:, :3], to_world)))
    assert obstacles_in_the_road(pipeline, moved, rigid())[:, 0].min() == pytest.approx(8, abs=0.1)


@settings(max_examples=40)
@given(st.lists(st.tuples(*[st.floats(width=32)] * 4), max_size=40), st.booleans())
def test_no_values_break_the_kernels(pipeline, odd, among_real_ones):
    real = street(beams=16).frame(0).scan.points[:: 3 if among_real_ones else 10**6]
    points = np.concatenate([real, np.array(odd, np.float32).reshape(-1, 4)])
    result = pipeline(Frame("", 1, scan=Scan(points)))
    assert np.isfinite(result.grid.obstacles).all()
    assert np.isfinite(result.terrain.ground).all()


@pytest.mark.parametrize("known_from", ["earlier frames", "setting", "TF", "the road beside it"])
def test_stereo_alone_holds_the_ground_to_the_mounting(known_from):
    half_width = 1.25 if known_from == "the road beside it" else 11
    drive = replace(street(Box(3, 40, -half_width, half_width, 0, 0.8)), camera=SMALL)
    pipeline = Pipeline(configured(mono__camera_height=1.65 * (known_from == "setting")), sensors=["stereo"])
    if known_from == "earlier frames":
        pipeline(replace(drive, world=World(FLAT, ())).frame(0))
    frame = drive.frame(1)
    result = pipeline(replace(frame, mounting=frame.pose if known_from == "TF" else None))
    assert result.road.relief.height == pytest.approx(1.65, abs=0.1)
    deck = (np.abs(drive.truth(1).height - 0.8) < 0.01) & (result.fused.depth < 15)
    assert not result.road.mask[cv2.erode(deck.view(np.uint8), np.ones((5, 5), np.uint8)) > 0].any()
    assert np.any(np.linalg.norm(transformed(result.grid.obstacles, frame.pose) - (4, 0, 0.8), axis=1) < 0.4)


def test_eval_scores_labelled_scans_and_names_a_bad_one(tmp_path, capsys):
    frame, to_world = alone(street(Box(8, 12, -1, 1, 0, 1.5), beams=32))
    frame.scan.points.tofile(tmp_path / "0.bin")
    heights = transformed(frame.scan.points[:, :3], to_world)[:, 2]
    np.select([heights < 0.01, heights > 0.5], [1, 2]).astype(np.uint8).tofile(tmp_path / "0.label")
    assert road_depth("eval", tmp_path, "--json") == 0
    assert json.loads(capsys.readouterr().out)["ground"]["f1"] > 99.5
    (tmp_path / "0.label").write_bytes(b"\1")
    assert road_depth("eval", tmp_path) != 0
    assert "one byte for each" in capsys.readouterr().err


def test_the_split_on_labelled_sweeps(data):
    figures = score_scans(data / "labelled_scans", configured())
    assert figures["ground_semantic_kitti"]["f1"] > 98.7
    assert figures["ground_nuscenes"]["f1"] > 97
