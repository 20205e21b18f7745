import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ros_road_depth.geometry.transforms import rigid, transformed
from ros_road_depth.grid.layout import BLOCKED, FREE
from ros_road_depth.grid.world import aligned, clearing_points
from ros_road_depth.messages.outputs import OUTPUTS
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.support.resources import shipped
from ros_road_depth.tools.evaluation.grid_errors import cell_centres


@pytest.fixture(scope="module")
def grid(frame):
    pipeline = Pipeline()
    pipeline.surroundings.vouch(6)
    result = pipeline(frame)
    return result.grid


@given(st.floats(-3.2, 3.2), st.floats(-500, 500), st.floats(-500, 500))
def test_turning_the_grid_keeps_every_blocked_cell_and_the_free_area(drive, grid, yaw, x, y):
    pose = rigid(cv2.Rodrigues(np.array([0, 0, yaw]))[0], (x, y, 0)) @ drive.camera_to_world(0)
    cells, corner = aligned(grid, pose)
    columns, rows = ((np.moveaxis(cell_centres(grid, pose), 0, -1) - corner[:2, 3]) / grid.resolution).astype(int).T
    assert np.all(cells[rows, columns][grid.cells.T == BLOCKED] == BLOCKED)
    assert np.mean(cells[rows, columns][grid.cells.T == FREE] == FREE) > 0.93
    assert np.sum(cells == FREE) == pytest.approx(np.sum(grid.cells == FREE), rel=0.06)


def test_clearing_rays_end_on_the_road_past_where_a_pedestrian_stood(drive, grid):
    points = transformed(clearing_points(grid), drive.camera_to_world(0))
    assert np.all(np.abs(points[:, 1]) < 4.3)
    assert points[np.abs(points[:, 1]) < 0.02 * points[:, 0], 0].min() > 25


def test_the_nav2_example_uses_our_topics_and_keeps_off_unseen_ground():
    config = yaml.safe_load(shipped("config/nav2_costmap.yaml").read_text())
    local, wide = (config[name][name]["ros__parameters"] for name in ("local_costmap", "global_costmap"))
    monitor = config["collision_monitor"]["ros__parameters"]
    grids, clouds = (
        (local["road_layer"], wide["road_layer"]),
        (local["watchdog_layer"]["obstacles"], monitor["road_obstacles"]),
    )
    topics = [*(layer["map_topic"] for layer in grids), *(source["topic"] for source in clouds)]
    kinds = [OUTPUTS[topic.removeprefix("/road_depth/")].__name__ for topic in topics]
    assert kinds == ["OccupancyGrid"] * 2 + ["PointCloud2"] * 2
    assert local["track_unknown_space"]
    assert wide["track_unknown_space"]
    assert not config["planner_server"]["ros__parameters"]["GridBased"]["allow_unknown"]
    assert 0 < monitor["source_timeout"] <= 0.5
