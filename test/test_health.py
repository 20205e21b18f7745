"""The status, for sensors that send messages and measure nothing."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import SMALL, configured

from ros_road_depth import Motion, Pipeline, Scan, open_recording
from ros_road_depth.health.lenses import Lens
from ros_road_depth.health.stage import InputWatch
from ros_road_depth.recordings.recording import PERIOD, START
from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.recordings.simulation.world import Box, World
from ros_road_depth.support.files import read_image

AT_REST = Motion(np.zeros(3), np.zeros(3))
STEREO, LIDAR, BOTH = ("stereo",), ("lidar",), ("lidar", "stereo")


@pytest.fixture(scope="module")
def judge():
    pipelines = {sensors: Pipeline(sensors=sensors) for sensors in (STEREO, LIDAR, BOTH)}

    def judged(frame, sensors):
        result = pipelines[sensors](replace(frame, isolated=True))
        assert (result.obstacles is None) == (result.status == "blind")
        assert bool(result.status.reason) == (result.status != "full")
        return result

    return judged


def noisy(image, sigma, seed=0):
    return (image + np.random.default_rng(seed).normal(0, sigma, image.shape)).clip(0, 255).astype(np.uint8)


def covered(image, grey, part=np.s_[:]):
    image = image.copy()
    image[part] = noisy(np.full_like(image, grey), 3)[part]
    return image


@pytest.mark.parametrize("sensors", [STEREO, LIDAR, BOTH])
def test_healthy_sensors_are_full(judge, frame, sensors):
    assert judge(frame, sensors).status == "full"


@given(st.integers(0, 255), st.sampled_from([np.s_[:], np.s_[:, 260:], np.s_[:, :330], np.s_[100:]]))
def test_a_covered_right_lens_leaves_stereo_blind_and_the_lidar_working(judge, frame, grey, part):
    spoilt = replace(frame, right=covered(frame.right, grey, part))
    assert judge(spoilt, STEREO).status == "blind"
    both = judge(spoilt, BOTH)
    assert (both.status, both.status.missing, both.stereo) == ("degraded", ("stereo",), None)
    assert "right image is" in both.status.reason


@given(st.integers(0, 255), st.sampled_from([np.s_[:], np.s_[:, 260:], np.s_[:, :330], np.s_[100:]]))
def test_a_covered_left_lens_frees_no_cell(judge, frame, grey, part):
    result = judge(replace(frame, left=covered(frame.left, grey, part)), LIDAR)
    assert result.status != "full"
    assert "left image is" in result.status.reason
    assert result.road is None
    assert result.grid is None or 0 not in result.grid.cells


@given(st.floats(0.25, 2), st.sampled_from(["no returns", "returns from the window"]))
def test_a_lidar_that_is_covered_ahead_does_not_measure_the_lane(judge, frame, width, kind):
    points = frame.scan.points.copy()
    ahead = np.abs(points[:, 1]) < width * points[:, 0]
    points[ahead, :3] *= np.nan if kind == "no returns" else 0.2 / np.linalg.norm(points[ahead, :3], axis=1)[:, None]
    assert judge(replace(frame, scan=Scan(points)), LIDAR).status == "blind"
    assert judge(replace(frame, scan=Scan(points)), BOTH).status == "degraded"


@pytest.mark.parametrize("rise", [-12, -3, 3, 6])
def test_a_pair_out_of_vertical_alignment_is_blind(judge, frame, rise):
    result = judge(replace(frame, right=np.roll(frame.right, rise, axis=0)), STEREO)
    assert result.status == "blind"
    assert abs(rise) > 3 or "3 px out of vertical alignment" in result.status.reason


def test_swapped_images_are_named(judge, frame):
    assert "swapped" in judge(replace(frame, left=frame.right, right=frame.left), STEREO).status.reason


@pytest.mark.parametrize("backend", ["sgm", "sgbm", "cost_filter", "ganet", "psmnet"])
def test_stereo_is_full_by_day_and_blind_in_the_dark_with_any_backend(frame, backend):
    pipeline = Pipeline(configured(stereo__backend=backend), sensors=STEREO)
    dark = {side: noisy(8 + 0.04 * getattr(frame, side), 2, len(side)) for side in ("left", "right")}
    assert [pipeline(one).status for one in (frame, replace(frame, **dark))] == ["full", "blind"]


@pytest.mark.parametrize(("near", "half_width"), [(0.5, 1.3), (1.0, 1.3), (1.6, 1.3), (1.4, 0.3)])
def test_something_nearer_than_stereo_searches_is_blind(judge, near, half_width):
    world = World(((0.0, 0.0),), (Box(near, 9, -half_width, half_width, 0.4, 3.8),))
    assert judge(SimulatedDrive(camera=SMALL, world=world).frame(0), STEREO).status == "blind"


def test_ground_that_is_too_near_for_a_low_camera_is_no_fault(judge):
    low = SimulatedDrive(camera=SMALL, baseline=0.12, camera_height=0.4, pitch=0.15)
    assert judge(low.frame(0), STEREO).status == "full"


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_a_depth_camera_that_measures_nothing_is_blind(judge, frame, truth, value):
    assert judge(replace(frame, right=None, depth=truth.depth), STEREO).status == "full"
    assert judge(replace(frame, right=None, depth=np.full_like(truth.depth, value)), STEREO).status == "blind"


def test_a_frame_recorded_seconds_late_is_not_full_unless_its_clock_is_another(judge, frame):
    assert [judge(replace(frame, age=age), BOTH).status for age in (1.0, 3.0, 4e8)] == ["full", "degraded", "full"]


def left_after(frame, count, lively, motion, sensors=BOTH, period=PERIOD, lively_until=999):
    """The sensors that still count, when only the fields in `lively` have new noise in each frame."""
    watch = InputWatch(configured())
    for index in range(count):
        fresh = {
            side: noisy(getattr(frame, side), 1, min(index, lively_until)) for side in {"left", "right"} & {*lively}
        }
        if "scan" in lively:
            fresh["scan"] = Scan(frame.scan.points + np.float32(1e-4 * index))
        judged, _ = watch(replace(frame, stamp=START + index * period, motion=motion, **fresh).only(sensors))
    return "".join(sorted(sensor[0] for sensor in judged.sensors))


def test_a_sensor_is_frozen_only_when_it_should_have_changed(frame):
    moving = frame.motion
    assert left_after(frame, 5, ["left", "right"], moving) == "cs"
    assert left_after(frame, 5, ["left", "scan"], AT_REST) == "cl"
    assert left_after(frame, 5, ["left", "right"], None) == "cs"
    assert left_after(frame, 5, [], moving, STEREO) == ""
    assert left_after(frame, 8, ["left", "right"], None, STEREO, lively_until=2) == ""
    assert left_after(frame, 15, [], None, (), 4 * PERIOD) == ""
    # A simulator at a standstill, and a frame that has nothing to do with the last.
    assert left_after(frame, 15, [], AT_REST, STEREO, 4 * PERIOD) == "cs"
    assert left_after(frame, 5, ["left", "right"], AT_REST) == "cls"
    assert left_after(frame, 15, [], None, BOTH, 4 * PERIOD) == "cls"
    assert left_after(frame, 5, [], moving, BOTH, 6 * PERIOD) == "cls"


def test_a_sweep_that_repeats_at_rest_is_frozen_once_the_camera_sees_something_move(frame):
    watch, walker = InputWatch(configured()), frame.left.copy()
    cv2.rectangle(walker, (300, 60), (340, 160), (20, 20, 20), -1)
    for index, left in enumerate([frame.left] * 4 + [walker]):
        judged, _ = watch(replace(frame.only(LIDAR), stamp=START + index * PERIOD, left=left, motion=AT_REST))
        assert (judged.scan is None) == (left is walker)


def test_no_real_camera_in_any_weather_counts_as_covered(data):
    images = sorted(data.glob("roads/*/image_2/*"))
    assert len(images) > 100
    assert [path.name for path in images if Lens(read_image(path)).fault()] == []


@pytest.mark.parametrize("sensors", [STEREO, BOTH])
def test_a_real_drive_is_full_throughout(data, sensors):
    pipeline, drive = (
        Pipeline(sensors=sensors),
        open_recording(str(data / "kitti_raw/2011_09_26/2011_09_26_drive_0009_sync")),
    )
    assert {pipeline(entry.load()).status.reason for entry in drive} == {""}
