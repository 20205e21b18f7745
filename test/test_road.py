from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import SMALL, configured, iou

from ros_road_depth.fusion.confidence import SIGMA_OF_CONFIDENCE
from ros_road_depth.fusion.stage import FusedDepth
from ros_road_depth.fusion.uncertainty import MEASURED_SIGMA
from ros_road_depth.geometry.normals import surface_normals
from ros_road_depth.grid.layout import BLOCKED, FREE
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.recordings.simulation.world import Box, World
from ros_road_depth.road.evidence import EVIDENCE_SIZE
from ros_road_depth.road.inverse_depth import histogram_logits
from ros_road_depth.road.network_input import geometry_input
from ros_road_depth.road.scene import SCENE_SIZE, build_scene
from ros_road_depth.road.views import FromAbove, Spherical
from ros_road_depth.tools.evaluation.grid_errors import cell_centres, grid_counts
from ros_road_depth.tools.methods import methods_of

METHODS = methods_of("road", configured())
FLAT = ((0.0, 0.0),)
# All in the road's own paint.
HAZARDS = {
    "box": Box(10, 10.6, -0.5, 0.5, 0, 0.4),
    "pole": Box(9, 9.2, 0.3, 0.5, 0, 1.5),
    "thin pole": Box(11, 11.08, 0.3, 0.38, 0, 1.5),
    "lying figure": Box(9.6, 10.05, -0.9, 0.9, 0, 0.35),
    "ditch": Box(8, 10.5, -4, 4, -0.8, 0),
}


def exact(drive):
    depth = drive.truth(0).depth
    return FusedDepth(depth, np.where(depth > 0, 235, 0).astype(np.uint8))


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline()


@pytest.fixture(scope="module")
def gullible():
    """A road method that calls everything road, so that only the obstacle rule is left."""
    pipeline = Pipeline()
    pipeline.road._method._logits = lambda *_: np.full(SCENE_SIZE[::-1], 9, np.float32)
    return pipeline


@given(st.floats(-0.5, 0.5), st.floats(-1, 1))
def test_the_normals_of_a_plane_are_its_normal(x, y):
    normal = np.array([x, y, -1]) / np.linalg.norm([x, y, 1])
    columns, rows = SMALL.rays()
    depth = -5 / (normal[0] * columns + normal[1] * rows[:, None] + normal[2])
    np.testing.assert_allclose(surface_normals(depth, SMALL)[:, 1:-1, 1:-1].transpose(1, 2, 0) - normal, 0, atol=2e-3)


@settings(max_examples=40)
@given(st.floats(0.4, 3), st.floats(0, 0.35), st.floats(-0.04, 0.15), st.floats(12, 20))
def test_the_ground_follows_slopes_from_any_mounting(height, pitch, slope, start):
    world = World(((start, 0.0), (start + 40, 40 * slope)), ())
    drive = SimulatedDrive(camera=SMALL, world=world, camera_height=height, pitch=min(pitch, 0.25 / height))
    truth, ground = drive.truth(0), build_scene(exact(drive), SMALL).ground
    assert ground.camera_height == pytest.approx(height, abs=0.1)
    heights = ground.locate(truth.depth, SMALL)[2][truth.road & (truth.depth < 30)]
    assert np.quantile(np.abs(heights), 0.98) < 0.12


def test_the_networks_geometry_does_not_depend_on_sensor_or_mounting(pipeline):
    other_lens = replace(SMALL, fx=600.0, fy=600.0)
    for drive, sensor in [
        (SimulatedDrive(camera=SMALL), "stereo"),
        (SimulatedDrive(camera=other_lens, camera_height=0.9, pitch=0.1, beams=32), "lidar"),
    ]:
        geometry = geometry_input(build_scene(pipeline(drive.frame(0).only([sensor])).fused, drive.camera))
        road = cv2.resize(drive.truth(0).road.view(np.uint8), SCENE_SIZE) > 0
        np.testing.assert_allclose(np.median(geometry[:, road], axis=1), [0, 0, 1, 0, 1], atol=0.06)


@pytest.mark.parametrize("hazard", HAZARDS)
@pytest.mark.parametrize(
    ("sensors", "beams"), [(["lidar"], 64), (["lidar"], 32), (["stereo"], 64), (["lidar", "stereo"], 32)]
)
def test_a_hazard_is_never_road_whatever_the_network_says(gullible, hazard, sensors, beams):
    if hazard == "thin pole" and "lidar" not in sensors:
        pytest.skip("five pixels wide is under what stereo resolves")
    drive = SimulatedDrive(world=World(FLAT, (HAZARDS[hazard],)), beams=beams)
    frame, truth = drive.frame(0).only(sensors), drive.truth(0)
    result = gullible(frame)
    lateral = np.abs(truth.depth * frame.camera.rays()[0])
    off_ground = (np.abs(truth.height) > 0.22) & (lateral < 3.5) & (truth.depth < 12) & np.isfinite(result.fused.depth)
    off_ground = cv2.erode(off_ground.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    # An outline is not measured: rings pass it by, and stereo blurs it.
    judged = off_ground & (np.abs(result.fused.depth - truth.depth) < 0.02 * truth.depth)
    judged &= SIGMA_OF_CONFIDENCE[result.fused.confidence] < MEASURED_SIGMA * truth.depth
    assert judged.sum() > 0.3 * off_ground.sum()
    assert not result.road.mask[judged].any()
    grid = result.grid
    x, y = cell_centres(grid, drive.camera_to_world(0))
    lane = np.abs(y) < 3
    assert np.any(grid.cells[lane & drive.world.blocked(x, y, 0.2, 2)] == BLOCKED)
    assert not np.any(grid.cells[lane & drive.world.blocked(x, y, -0.2, 2)] == FREE)
    assert np.mean(grid.cells[lane & (x > 6.8) & (x < 7.6)] == FREE) > 0.9


def test_the_obstacle_height_is_a_setting():
    drive = SimulatedDrive(camera=SMALL, world=World(FLAT, (Box(8, 9, -1, 1, 0, 0.11),)))
    top = np.abs(drive.truth(0).height - 0.11) < 1e-3
    road = Pipeline(configured(road__obstacle_height=0.07)).road(drive.frame(0).left, SMALL, exact(drive))
    assert top.any()
    assert not road.mask[top & (drive.truth(0).depth < 9.1) & (np.abs(SMALL.rays()[0]) < 0.1)].any()


@pytest.mark.parametrize("method", ["network", "geometric"])
def test_a_ramp_under_a_bridge_is_free(method):
    drive = SimulatedDrive(camera=SMALL, world=World(((14.0, 0.0), (54.0, 6.0)), (Box(18, 22, -11, 11, 4, 5),)))
    pipeline, frame = Pipeline(configured(road__method=method)), drive.frame(0)
    result = pipeline(frame)
    grid = result.grid
    x, y = cell_centres(grid, drive.camera_to_world(0))
    assert np.mean(grid.cells[(np.abs(y) < 2) & (x > 8) & (x < 26)] == FREE) > 0.95


def test_a_wall_that_hides_all_ground_is_an_obstacle(gullible):
    frame = SimulatedDrive(camera=SMALL, world=World(FLAT, (Box(3, 4, -10, 10, 0, 9),))).frame(0)
    result = gullible(frame)
    grid = result.grid
    assert not result.road.mask[np.isfinite(result.fused.depth)].any()
    ahead = grid.obstacles[(grid.obstacles[:, 2] > 0) & (np.abs(grid.obstacles[:, 0]) < 3)]
    assert np.median(ahead[:, 2]) == pytest.approx(3, abs=0.1)
    assert not np.any(grid.cells == FREE)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sensor", ["lidar", "stereo"])
def test_the_street_from_either_sensor(drive, frame, truth, method, sensor):
    pipeline = Pipeline(configured(road__method=method))
    result = pipeline(frame.only([sensor]))
    assert iou(result.road.mask, truth.road) > 0.85
    grid = result.grid
    free, falsely_free, _, _ = grid_counts(grid, drive.world, drive.camera_to_world(0), 2.5)[:2].sum(axis=0)
    assert free > 1500
    assert falsely_free < 0.01 * free


@pytest.mark.parametrize("method", METHODS)
def test_every_method_obeys_the_obstacle_rule_and_works_or_says_why_without_depth(method):
    pipeline, drive = Pipeline(METHODS[method]), SimulatedDrive(camera=SMALL, world=World(FLAT, (HAZARDS["box"],)))
    frame, truth = drive.frame(0), drive.truth(0)
    box = (truth.height > 0.2) & (truth.depth < 11) & (np.abs(SMALL.rays()[0]) < 0.1)
    assert box.any()
    assert not pipeline.road(frame.left, SMALL, exact(drive)).mask[box].any()
    alone = pipeline(frame.only([]))
    assert iou(alone.road.mask, truth.road) > 0.7 if alone.road else "needs depth" in alone.problems[0]


def test_the_histograms_alone_tell_road_from_what_stands_on_it(drive, truth):
    logits = cv2.resize(histogram_logits(build_scene(exact(drive), SMALL, EVIDENCE_SIZE)), SMALL.size)
    assert np.mean(logits[truth.road & (truth.depth < 30)] > 0) > 0.95
    assert np.mean(logits[truth.height > 0.3] < 0) > 0.95


@given(st.floats(-0.8, 0.8), st.floats(0.05, 0.3))
def test_a_view_gives_back_the_ray_that_it_was_given(drive, x, y):
    for view in (Spherical(SMALL), FromAbove(SMALL, build_scene(exact(drive), SMALL).ground)):
        np.testing.assert_allclose(view.rays_at(*view.places_of(np.array(x), np.array(y))), (x, y), atol=1e-5)
