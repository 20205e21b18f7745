"""What real rigs and weather do, through the stages."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import SMALL, configured, iou

from ros_road_depth.geometry.scan import Scan
from ros_road_depth.geometry.transforms import rigid
from ros_road_depth.grid.layout import BLOCKED, FREE, UNSEEN
from ros_road_depth.health.agreement import FRAMES, Agreement
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.recordings.simulation.world import Box, World
from ros_road_depth.recordings.sources import open_recording
from ros_road_depth.tools.evaluation.grid_errors import cell_centres

EMPTY = SimulatedDrive(world=World(((0.0, 0.0),), ()), speed=0)


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline()


def lane(pipeline, drive, frame):
    """The result, the cells of the lane with their world x, and the obstacle points in it."""
    result = pipeline(frame)
    grid = result.grid
    x, y = cell_centres(grid, drive.camera_to_world(0))
    return result, grid.cells[np.abs(y) < 1.5], x[np.abs(y) < 1.5], grid.obstacles[np.abs(grid.obstacles[:, 0]) < 2]


def with_points(change):
    frame = EMPTY.frame(0).only(["lidar"])
    points = frame.scan.points.copy()
    patch = (np.abs(points[:, 1]) < 2.5) & (np.abs(points[:, 0] - 10.3) < 2)
    change(points, patch)
    return replace(frame, scan=Scan(points))


def test_spray_is_no_obstacle(pipeline):
    def spray(points, _):
        random = np.random.default_rng(0)
        hit = (random.random(len(points)) < 0.01) & (points[:, 0] > 6)
        points[hit, :3] *= (random.uniform(2, 6, hit.sum()) / points[hit, 0])[:, None]

    _, cells, x, obstacles = lane(pipeline, EMPTY, with_points(spray))
    assert len(obstacles) == 0
    assert np.mean(cells[(x > 7) & (x < 20)] == FREE) > 0.97


def test_a_puddles_reflection_is_neither_obstacle_nor_sunken_ground(pipeline):
    def mirror(points, patch):
        points[patch, :3] *= (24 / points[patch, 0])[:, None]

    result, cells, x, obstacles = lane(pipeline, EMPTY, with_points(mirror))
    assert len(obstacles) == 0
    assert result.road.ground.camera_height == pytest.approx(1.65, abs=0.03)
    assert np.all(cells[np.abs(x - 10) < 1.5] == UNSEEN)
    assert np.mean(cells[(x > 15) & (x < 26)] == FREE) > 0.97


def test_a_wet_road_without_returns_is_unknown(pipeline):
    def absorb(points, patch):
        points[patch] = np.nan

    _, cells, x, _ = lane(pipeline, EMPTY, with_points(absorb))
    assert np.all(cells[np.abs(x - 9.7) < 0.8] == UNSEEN)
    assert not np.any(cells[x < 20] == BLOCKED)


def test_a_short_low_stereo_rig_frees_only_the_range_that_it_can_measure(pipeline):
    drive = replace(EMPTY, camera=SMALL, baseline=0.12, camera_height=0.5, pitch=0.15)
    result, cells, x, _ = lane(pipeline, drive, drive.frame(0).only(["stereo"]))
    assert result.road.ground.camera_height == pytest.approx(0.5, abs=0.04)
    assert np.mean(cells[(x > 2.5) & (x < 5)] == FREE) > 0.9
    assert not np.any(cells[x > 14] == FREE)


@pytest.mark.parametrize("by", ["mask", "footprint"])
def test_the_bonnet_is_kept_out(by, tmp_path):
    drive = replace(EMPTY, camera=SMALL, world=World(((0.0, 0.0),), (Box(0.5, 2.6, -0.9, 0.9, 0, 1.1),)))
    frame, bonnet = drive.frame(0), drive.truth(0).depth < 2.7
    cv2.imwrite(str(tmp_path / "bonnet.png"), 255 * cv2.dilate(bonnet.view(np.uint8), np.ones((15, 25), np.uint8)))
    assert len(lane(Pipeline(), drive, frame)[3]) > 0
    settings = configured(vehicle__mask=tmp_path / "bonnet.png") if by == "mask" else configured(vehicle__front=3)
    result, _, _, obstacles = lane(Pipeline(settings, always_mono=True), drive, frame)
    assert not np.any(obstacles[:, 2] < 5)
    assert result.road.ground.camera_height == pytest.approx(1.65, abs=0.05)
    if by == "mask":
        assert not result.road.mask[bonnet].any()
        assert all(np.isnan(depth[bonnet]).all() for depth in result.depths().values())


@pytest.mark.parametrize(("value", "fault"), [(1, "black"), (255, "saturated")])
def test_a_camera_that_sees_nothing_is_lost(pipeline, frame, truth, value, fault):
    result = pipeline(replace(frame, right=np.full_like(frame.right, value)))
    assert f"right image is {fault}" in result.problems[0]
    assert result.stereo is None
    assert iou(result.road.mask, truth.road) > 0.9
    assert pipeline(replace(frame, left=np.full_like(frame.left, value))).road is None


@pytest.mark.parametrize(
    ("turn", "warning"),
    [((0, 0, 0), None), ((1, 0, 0), "pitch"), ((-1, 0, 0), "pitch"), ((0, 1, 0), "yaw"), ((0, -1, 0), "yaw")],
)
def test_a_knock_of_one_degree_is_noticed_and_a_healthy_drive_is_not(data, pipeline, turn, warning):
    agreement, knock = Agreement(), rigid(cv2.Rodrigues(np.radians(turn))[0])
    for index, entry in enumerate(open_recording(str(data / "kitti_raw/2011_09_26/2011_09_26_drive_0009_sync"))):
        frame = entry.load()
        lidar = pipeline.lidar(frame.scan, knock @ frame.lidar_to_camera, frame.camera, frame.motion)
        agreement.add(frame, lidar, pipeline.stereo(frame.left, frame.right, frame.rig))
        if index >= FRAMES - 1:
            assert warning in agreement.warning if warning else agreement.warning is None
