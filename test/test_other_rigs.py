"""Other drivers and rigs, each through the live nodes and through `run`."""

import re
import subprocess
import sys
from dataclasses import replace

import cv2
import drivers
import numpy as np
import pytest
from probe import Probe, hung_viewer, pipeline_for, record
from scenes import SMALL, configured, iou, relative_error, road_depth, write_benchmark_folder

from ros_road_depth.geometry.calibration import Calibration
from ros_road_depth.health.agreement import FRAMES
from ros_road_depth.messages.cameras import decode_info
from ros_road_depth.messages.frames import input_messages
from ros_road_depth.messages.images import decode_plane
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.recording import PERIOD, START
from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.support.files import read_fixed_point

WATCHED = ["lidar/depth", "stereo/depth", "road/mask", "road/status"]


@pytest.fixture(scope="module")
def probe(ros, frame, tmp_path_factory):
    with Probe(WATCHED) as probe, pipeline_for(probe, frame, tmp_path_factory.mktemp("rig")):
        yield probe


def live(probe, frame, change=lambda messages: None):
    got = probe.ask(frame, change)
    assert got["road/status"].status[0].message == "full", got["road/status"].status[0].values
    return *(decode_plane(got[topic], "32FC1") for topic in WATCHED[:2]), decode_plane(got["road/mask"], "mono8")


def offline(folder, frame, change=lambda messages: None):
    assert road_depth("run", record(folder / "a.mcap", frame, change, [0]), "--out", folder) == 0
    lidar, pixels = (read_fixed_point(folder / name / f"{START}.png") for name in ("lidar_depth", "stereo_disparity"))
    return lidar, frame.rig.focal_baseline / pixels, cv2.imread(str(folder / f"road_mask/{START}.png"), 0)


@pytest.fixture(params=["topics", "run"])
def process(request, probe, tmp_path):
    return lambda *arguments: live(probe, *arguments) if request.param == "topics" else offline(tmp_path, *arguments)


@pytest.fixture(scope="module")
def plain(frame):
    return Pipeline()(frame).lidar.dense


@pytest.mark.parametrize(
    "change", [*map(drivers.laid_out, drivers.LAYOUTS), drivers.partial_sweep], ids=[*drivers.LAYOUTS, "partial"]
)
def test_any_cloud_gives_the_same_depth(process, frame, plain, change):
    errors = np.abs(process(frame, change)[0] - plain)[plain > 0]
    assert np.mean(errors < 0.005) > 0.995


CHANGES = {
    **{encoding: drivers.encoded(encoding) for encoding in drivers.ENCODERS},
    "dual returns": drivers.dual_returns,
    "binning and ROI": drivers.binned_and_cropped,
    "own right camera": drivers.own_right_camera,
}


@pytest.mark.parametrize("name", CHANGES)
def test_another_driver_gives_the_right_depth_and_road(process, frame, truth, name):
    lidar, stereo, mask = process(frame, CHANGES[name])
    assert relative_error(lidar, truth.depth) < 0.005
    assert np.mean(np.abs(lidar / truth.depth - 1)[truth.road & (lidar < 25)] > 0.1) < 0.002
    assert relative_error(stereo, truth.depth) < 0.02
    assert iou(mask, truth.road) > 0.85


@pytest.mark.parametrize(
    ("beams", "camera"), [(16, SMALL), (32, SMALL.resized(480, 160)), (128, replace(SMALL, fx=500.0, fy=500.0))]
)
def test_other_beams_and_a_camera_info_that_changes(process, beams, camera):
    drive = SimulatedDrive(camera=camera, beams=beams)
    lidar, stereo, mask = process(drive.frame(0))
    assert relative_error(lidar, drive.truth(0).depth) < 0.01
    assert relative_error(stereo, drive.truth(0).depth) < 0.025
    assert iou(mask, drive.truth(0).road) > 0.85


@pytest.mark.parametrize("degrees", [(0, 15, 0), (10, 0, 0), (3, 8, 90)])
def test_a_tilted_or_turned_lidar(ros, degrees, tmp_path):
    class Tilted(SimulatedDrive):
        @property
        def _lidar_to_body(self):
            mounting = super()._lidar_to_body
            mounting[:3, :3] = cv2.Rodrigues(np.radians(degrees))[0]
            return mounting

    drive = Tilted(camera=SMALL, beams=128, speed=0)
    frame, truth = drive.frame(0), drive.truth(0)
    with Probe(WATCHED) as probe, pipeline_for(probe, frame, tmp_path, single_process=True):
        both = live(probe, frame), offline(tmp_path, frame)
    for lidar, _, mask in both:
        assert relative_error(lidar, truth.depth, within=15) < 0.005
        assert iou(mask, truth.road) > 0.9


@pytest.mark.parametrize(
    ("spoil", "node", "cause"),
    [
        (lambda m: m["left_image"].data.pop(), "frame_sync", "header claims"),
        (lambda m: setattr(m["right_image"], "encoding", "hsv"), "frame_sync", "encoding 'hsv'"),
        (lambda m: m["points"].fields.pop(0), "frame_sync", "x, y and z"),
        (lambda m: setattr(m["points"], "width", 6_000_000), "frame_sync", "limit of 5 million"),
        (lambda m: setattr(m["left_image"], "height", 30_000), "frame_sync", "limit of 16 megapixels"),
        (lambda m: setattr(m["left_info"], "width", 100), "frame_sync", "calibration is for 100x"),
        (drivers.uncalibrated, "frame_sync", "uncalibrated"),
        (drivers.black_right_image, "frame_sync", "black"),
        (drivers.baseline_times(-1), "frame_sync", "swapped"),
        (drivers.baseline_times(0), "frame_sync", "baseline is zero"),
        (drivers.baseline_times(1000), "frame_sync", "not millimetres"),
        (lambda m: setattr(m["points"], "width", 0), "lidar_depth", "empty"),
        (drivers.looking_backwards, "lidar_depth", "lands in the image"),
    ],
)
def test_a_bad_message_is_named_and_the_next_frame_is_right(probe, frame, plain, spoil, node, cause, tmp_path, capsys):
    assert probe.ask(frame, spoil, ["road/status"])["road/status"].status[0].message != "full"
    probe.hears(node, cause)
    np.testing.assert_array_equal(live(probe, frame)[0], plain)
    assert road_depth("run", record(tmp_path / "a.mcap", frame, spoil, [0]), "--out", tmp_path) == 1
    assert cause in capsys.readouterr().err


def test_a_knocked_sensor_is_never_full_until_it_is_back(probe, drive):
    frames, statuses = [drive.frame(index) for index in range(2)], []
    for index in range(2 * FRAMES):
        change = drivers.turned((0, 1, 0)) if index < FRAMES else lambda _: None
        statuses += probe.ask(frames[index % 2], change, stamp=START + index * PERIOD)["road/status"].status
        if index == FRAMES - 1:
            probe.hears("depth_fusion", "of pitch: calibrate again")
    assert (statuses[FRAMES - 1].message, statuses[-1].message) == ("degraded", "full")
    assert "of pitch: calibrate again" in statuses[FRAMES - 1].values[1].value


def test_a_viewer_that_hangs_costs_no_mask(ros, frame, tmp_path):
    with Probe(["road/mask"]) as probe, pipeline_for(probe, frame, tmp_path, single_process=True), hung_viewer(probe):
        masks = [probe.ask(frame)["road/mask"].data for _ in range(30)]
    assert masks == [masks[0]] * 30


@pytest.mark.parametrize("own_depth", [False, True])
def test_a_cap_on_resolution_gives_the_same_smaller_result_everywhere(ros, drive, own_depth, tmp_path):
    large = replace(drive, frames=1, camera=SMALL.resized(1281, 417))
    frame, cap = large.frame(0), {"camera.max_megapixels": 0.2}
    frame = replace(frame, right=None, depth=large.truth(0).depth) if own_depth else frame
    small = frame.reduced(configured(**cap).camera)
    expected, truth = Pipeline()(small).fused.depth, replace(large, camera=small.camera).truth(0)
    assert relative_error(expected, truth.depth) < 0.005

    with (
        Probe(["fused/depth", "fused/camera_info"], inputs=input_messages(frame, Calibration())) as probe,
        pipeline_for(probe, frame, tmp_path, single_process=True, **cap),
    ):
        got = probe.ask(frame)
    assert decode_info(got["fused/camera_info"]).camera == small.camera
    np.testing.assert_array_equal(decode_plane(got["fused/depth"], "32FC1"), expected)
    source = (
        record(tmp_path / "a.mcap", frame, indices=[0]) if own_depth else write_benchmark_folder(tmp_path / "in", large)
    )
    assert road_depth("run", source, "--out", tmp_path, "--set", "camera.max_megapixels=0.2") == 0
    written = read_fixed_point(next(tmp_path.glob("fused_depth/*.png")))
    assert written.shape == (208, 640)
    assert relative_error(written, expected) < 0.002


def test_doctor_reads_a_live_rig(probe, frame, tmp_path):
    (tmp_path / "rig.yaml").write_text(
        "lidar_to_camera: {translation: [0, -0.08, -0.27], rotation: [0.5, -0.5, 0.5, 0.5]}"
    )
    topics = [f"--{name.replace('_', '-')}={topic}" for name, topic in probe.topics.items() if name != "depth"]
    command = [sys.executable, "-m", "ros_road_depth", "doctor", "--live", "--calibration=rig.yaml", *topics]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as doctor:
        while not probe.spin(lambda: doctor.poll() is not None, 0.3):
            probe.send(frame)
        said = doctor.stdout.read()
    assert re.search(f"points:?={probe.topics['points']}", said)
    assert cv2.imread(str(tmp_path / "doctor.png")).shape == frame.left.shape
