from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scenes import SMALL, configured, relative_error

from ros_road_depth.errors import InputError
from ros_road_depth.fusion.confidence import SIGMA_OF_CONFIDENCE
from ros_road_depth.fusion.stage import FusionStage
from ros_road_depth.geometry.scan import AT_REST, Motion, Scan
from ros_road_depth.geometry.transforms import rigid, transformed
from ros_road_depth.lidar.projection import project, z_buffer
from ros_road_depth.lidar.stage import LidarStage
from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.recordings.simulation.world import Box, World

FLAT = ((0.0, 0.0),)


def depth_of(frame, **changes):
    return LidarStage(configured(**changes))(frame.scan, frame.lidar_to_camera, frame.camera, frame.motion)


@pytest.mark.parametrize("beams", [16, 32, 64, 128])
def test_the_road_stays_flat_at_any_beam_count(drive, beams):
    drive = replace(drive, beams=beams, world=World(FLAT, ()))
    truth, depth = drive.truth(0), depth_of(drive.frame(0)).dense
    road = truth.road & (truth.depth > 7) & (truth.depth < 25)
    assert np.isfinite(depth[road]).mean() > 0.97
    assert np.nanquantile(np.abs(depth / truth.depth - 1)[road], 0.9) * drive.camera_height < 0.02


@pytest.mark.parametrize("completion", ["planar", "bilateral", "ip_basic"])
def test_nothing_is_invented_above_the_top_ring(frame, truth, completion):
    lidar = depth_of(frame, lidar__completion=completion)
    top = np.isfinite(lidar.sparse).any(axis=1).argmax()
    assert top > 30
    assert np.isnan(lidar.dense[: top - 6]).all()
    assert relative_error(lidar.dense, truth.depth) < 0.03


def test_rings_that_widen_towards_the_vehicle_are_bridged():
    degrees = -np.cumsum([2, *[0.2] * 30, 0.4, 0.8, 1.6, 3.2, 5])
    azimuth, elevation = np.radians(np.meshgrid(np.arange(-45, 45, 0.2), degrees))
    ground = 1.6 / np.tan(-elevation)
    scan = Scan.from_xyz(
        np.stack([ground * np.sin(azimuth), 1.6 + 0 * ground, ground * np.cos(azimuth)], -1).reshape(-1, 3)
    )
    camera = replace(SMALL, cy=20.0)
    lidar = LidarStage(configured())(scan, np.eye(4), camera)
    fused = FusionStage(configured())(camera, lidar, None)
    np.testing.assert_allclose(fused.depth[40:148, 320], 1.6 / camera.rays()[1][40:148], rtol=0.03)
    assert np.all(SIGMA_OF_CONFIDENCE[fused.confidence[40:148, 320]] < 0.15 * fused.depth[40:148, 320])


def test_returns_hidden_from_the_camera_are_dropped():
    drive = SimulatedDrive(world=World(FLAT, (Box(4, 5, -3, -1, 0, 1.2),)), speed=0)
    frame = drive.frame(0)
    box = cv2.erode((drive.truth(0).depth < 5).view(np.uint8), np.ones((7, 7), np.uint8)) > 0
    raw = z_buffer(project(frame.scan, AT_REST, frame.lidar_to_camera, frame.camera), *frame.camera.shape)
    assert np.count_nonzero(raw[box] > 7) > 50
    assert np.count_nonzero(depth_of(frame).sparse[box] > 7) < 0.02 * np.count_nonzero(raw[box] > 7)


def test_deskewing_undoes_the_vehicles_travel(drive):
    drive = replace(drive, speed=30, world=World(FLAT, (Box(10, 11, 3, 8, 0, 3),)))
    wall = (np.abs(drive.truth(0).depth - 10) < 1e-3) & (drive.truth(0).height > 0.3)
    on, off = (np.nanmedian(depth_of(drive.frame(0), lidar__deskew=deskew).sparse[wall]) for deskew in (True, False))
    assert on == pytest.approx(10, abs=0.005)
    assert off > 10.15


def test_deskewing_undoes_a_turn():
    # 20 ms after the image, a sensor turning right about the optical y axis sees a point ahead to its left.
    scan = Scan.from_xyz(np.array([[-10 * np.sin(0.02), 0, 10 * np.cos(0.02)]]), 0.02)
    returns = project(scan, Motion(np.zeros(3), np.array([0, 1.0, 0])), np.eye(4), SMALL)
    assert returns[0, 0] == pytest.approx(SMALL.cx, abs=0.01)


def test_motion_gains_the_lever_arm_of_a_turn():
    ahead = Motion(np.array([5.0, 0, 0]), np.array([0, 0, 0.5])).seen_from(rigid(translation=(-2, 0, 0)))
    np.testing.assert_allclose(ahead.linear, [5, 1, 0])


@given(st.tuples(*[st.floats(-2, 2)] * 3), st.integers(0, 99))
def test_point_order_missing_returns_and_the_lidars_own_axes_do_not_matter(frame, rotation, seed):
    turn = rigid(cv2.Rodrigues(np.array(rotation))[0])
    xyz = np.concatenate(
        [transformed(frame.scan.points[:, :3].astype(float), turn), np.zeros((50, 3)), np.full((50, 3), np.nan)]
    )
    scan = Scan.from_xyz(np.random.default_rng(seed).permutation(xyz))
    other = depth_of(replace(frame, scan=scan, lidar_to_camera=frame.lidar_to_camera @ turn.T, motion=None)).dense
    assert relative_error(other, depth_of(replace(frame, motion=None)).dense) < 1e-3


@given(
    arrays(
        np.float32, st.tuples(st.integers(0, 60), st.just(3)), elements=st.floats(width=32) | st.floats(-4, 4, width=32)
    ),
    st.sampled_from(["planar", "bilateral", "ip_basic"]),
)
def test_any_points_give_positive_depth_or_unknown(xyz, completion):
    scan = Scan.from_xyz(np.vstack([xyz, [0, 0, 50]]))
    dense = LidarStage(configured(lidar__completion=completion))(scan, np.eye(4), SMALL).dense
    assert np.all(np.isnan(dense) | ((dense > 0) & (dense < 1001)))


def test_a_transform_to_the_wrong_axes_is_named(frame):
    with pytest.raises(InputError, match="optical frame"):
        depth_of(replace(frame, lidar_to_camera=np.eye(4)))
