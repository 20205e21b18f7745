from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import SMALL, configured, relative_error

from ros_road_depth.fusion.confidence import SIGMA_OF_CONFIDENCE
from ros_road_depth.fusion.flying import flying
from ros_road_depth.fusion.stage import FusionStage
from ros_road_depth.fusion.uncertainty import MONO_SIGMA
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.scan import Scan
from ros_road_depth.lidar.stage import LidarDepth
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.recordings.simulation.world import Box, World
from ros_road_depth.stereo.match import FINEST_SIGMA
from ros_road_depth.stereo.stage import Disparity
from ros_road_depth.tools.evaluation.held_out import hold_out_rings
from ros_road_depth.tools.evaluation.measures import errors_by_confidence

CAMERA = Camera(32, 32, 700, 700, 16, 16)
fuse = FusionStage(configured())
depths = st.floats(2, 80)


def wall(depth):
    return np.full(CAMERA.shape, depth, np.float32)


def lidar(depth):
    sparse = wall(np.nan)
    sparse[0] = depth
    return LidarDepth(sparse, wall(depth))


def stereo(depth, confidence=255):
    return Disparity(wall(380 / depth), 380, np.full(CAMERA.shape, confidence, np.uint8))


@given(depths, depths)
def test_fused_depth_lies_between_the_sensors_and_a_return_is_never_overruled(one, other):
    fused = fuse(CAMERA, lidar(one), stereo(other))
    assert np.all((0.99 * min(one, other) <= fused.depth) & (fused.depth <= 1.01 * max(one, other)))
    assert fused.depth[0, 0] == pytest.approx(one, rel=0.05)
    assert not fused.estimated


@given(depths)
def test_confidence_decodes_to_the_sensors_uncertainty(depth):
    sigma = SIGMA_OF_CONFIDENCE[fuse(CAMERA, None, stereo(depth, 128)).confidence]
    np.testing.assert_allclose(sigma, max(depth**2 * 2 * FINEST_SIGMA / 380, 0.01), rtol=0.06)
    estimate = fuse(CAMERA, None, None, wall(depth))
    np.testing.assert_allclose(SIGMA_OF_CONFIDENCE[estimate.confidence], MONO_SIGMA * depth, rtol=0.06)
    assert estimate.estimated


def test_stereo_keeps_an_obstacle_between_distant_rings():
    assert fuse(CAMERA, lidar(12), stereo(8)).depth[20, 0] == pytest.approx(8, rel=0.02)


def test_what_nothing_measured_is_unknown_even_with_an_estimate_at_hand():
    fused = fuse(CAMERA, lidar(np.nan), stereo(np.nan), wall(10))
    assert np.isnan(fused.depth).all()
    assert not fused.confidence.any()


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline()


@pytest.mark.parametrize("beams", [16, 32, 64])
@pytest.mark.parametrize("pole", [Box(11, 11.08, 0.3, 0.38, 0, 1.5), Box(14, 14.12, 0.3, 0.42, 0, 0.9)])
def test_a_thin_object_that_only_the_lidar_saw_survives(pipeline, pole, beams):
    drive = SimulatedDrive(world=World(((0.0, 0.0),), (pole,)), beams=beams)
    result, truth = pipeline(drive.frame(0)), drive.truth(0)
    seen = (truth.height > 0.22) & (truth.depth < 15) & (np.abs(drive.camera.rays()[0]) < 0.1)
    seen &= np.abs(result.lidar.dense - truth.depth) < 0.3
    assert np.mean(np.abs(result.stereo.depth - truth.depth)[seen] < 0.3) < 0.5
    assert np.mean(np.abs(result.fused.depth - truth.depth)[seen] < 0.5) > 0.75


def test_lidar_corrects_stereos_bias_above_its_top_ring(pipeline, frame, truth):
    result = pipeline(frame)
    biased = replace(result.stereo, pixels=result.stereo.pixels + np.float32(0.8))
    above = np.where(np.isnan(result.lidar.dense) & (truth.height > 2), truth.depth, np.nan)
    fused = fuse(frame.camera, result.lidar, biased, None, frame.left)
    assert relative_error(fused.depth, above) < 0.4 * relative_error(biased.depth, above)


def test_confidence_ranks_the_errors(pipeline, frame, truth):
    fused = pipeline(frame).fused
    curve = errors_by_confidence(fused.depth, fused.confidence, truth.depth)
    assert curve["100"] > 1.5 * curve["90"] > 3 * curve["50"]


@given(st.floats(3, 20), st.floats(1.3, 4), st.floats(0.1, 0.9), st.booleans())
def test_a_pixel_between_two_objects_flies_and_no_other_does(near, ratio, share, upright):
    depth = wall(near)
    depth[16], depth[17:] = near * ratio**share, near * ratio
    floats = flying(depth.T.copy()).T if upright else flying(depth)
    assert floats[16].all()
    assert floats.sum() == 32


@given(st.floats(0.001, 0.05), st.floats(0, 0.05), st.floats(0, 0.05))
def test_no_pixel_of_a_plane_flies(nearness, across, down):
    assert not flying(
        (1 / (nearness + across * np.arange(32) + down * np.arange(32)[:, None])).astype(np.float32)
    ).any()


@pytest.mark.parametrize("shuffled", [False, True])
def test_held_out_rings_are_whole_rings_that_the_pipeline_never_sees(pipeline, shuffled):
    frame = SimulatedDrive(camera=SMALL, beams=32, speed=0).frame(0)
    if shuffled:
        frame = replace(frame, scan=Scan(np.random.default_rng(0).permutation(frame.scan.points)))
    thinned, held_out = hold_out_rings(frame, 2, pipeline.lidar)
    x, y, z, _ = thinned.scan.points.T
    assert len(np.unique(np.degrees(np.arctan2(z, np.hypot(x, y))).round())) == 16
    sparse = pipeline(thinned).lidar.sparse
    assert not np.isfinite(sparse + held_out).any()
    assert np.isfinite(held_out).sum() == pytest.approx(np.isfinite(sparse).sum(), rel=0.2)
