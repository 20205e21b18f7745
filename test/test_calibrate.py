"""`calibrate`, and the warning that asks for it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from probe import Probe, pipeline_for
from scenes import SMALL, road_depth

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration import Calibration, load_calibration, save_calibration
from ros_road_depth.geometry.scan import Scan
from ros_road_depth.geometry.transforms import degrees_of, turned
from ros_road_depth.health.agreement import Agreement
from ros_road_depth.lidar.stage import LidarStage
from ros_road_depth.messages.frames import input_messages
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.recordings.bag_writer import new_bag
from ros_road_depth.recordings.recording import Entry
from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.recordings.simulation.world import Box, Paint, World
from ros_road_depth.settings import SENSORS, Settings
from ros_road_depth.tools.calibrate.climb import Estimate, climb, fused
from ros_road_depth.tools.calibrate.corrections import DOWN, FORWARD, TIME, TURN, YAW
from ros_road_depth.tools.calibrate.fit import Fit, fit
from ros_road_depth.tools.calibrate.footage import gather
from ros_road_depth.tools.calibrate.report import axis_lines
from ros_road_depth.tools.calibrate.scene import shots_of

SETTINGS = Settings()
PARKED = World(
    obstacles=tuple(
        Box(near, near + 1.5, side - 0.5, side + 0.5, 0, 0.7 + 0.1 * (near % 7), Paint.CRATE)
        for near, side in zip(range(7, 47, 3), [3, -3.2, 5, -6, 2.6, -2.4, 7] * 2, strict=True)
    )
)


@pytest.fixture(scope="module")
def frames():
    return [SimulatedDrive(camera=SMALL, world=PARKED).frame(index) for index in range(12)]


@pytest.fixture(scope="module")
def shots(frames):
    return shots_of(frames, SETTINGS)


def knocked(frame, degrees, shift=(0, 0, 0)):
    pose = turned(degrees) @ frame.lidar_to_camera
    pose[:3, 3] = frame.lidar_to_camera[:3, 3] + shift
    return pose


def degrees_between(one, other):
    return np.linalg.norm(degrees_of(one @ np.linalg.inv(other)))


def with_scans(shots, change):
    return [replace(shot, frame=replace(shot.frame, scan=Scan(change(shot.frame.scan.points)))) for shot in shots]


@pytest.mark.parametrize(("stereo", "limit"), [(True, 0.3), (False, 0.5)])
@pytest.mark.parametrize("degrees", [(3, -3, 3), (-2, 1, -3)])
def test_a_rough_turn_is_mended_and_a_right_translation_stays(shots, frames, stereo, limit, degrees):
    shots = shots if stereo else [replace(shot, stereo=None) for shot in shots]
    result = fit(shots, knocked(frames[0], degrees), SETTINGS)
    assert result.improves
    assert degrees_between(result.pose, frames[0].lidar_to_camera) < min(limit, 3 * np.linalg.norm(result.spread[TURN]))
    np.testing.assert_allclose(result.pose[:3, 3], frames[0].lidar_to_camera[:3, 3], atol=1e-9)


def test_a_wrong_height_and_a_late_clock_are_measured(shots, frames):
    early = with_scans(shots, lambda points: points - np.float32([0, 0, 0, 0.04]))
    result = fit(early, knocked(frames[0], (1, 1, 0), (0, 0.1, 0)), SETTINGS)
    assert result.applied[DOWN] == pytest.approx(-0.1, abs=0.025)
    assert result.applied[TIME] == pytest.approx(0.04, abs=0.01)
    lines = list(axis_lines(result, SETTINGS))
    assert "not determined" in lines[FORWARD]
    assert "set sync.lidar_offset to 0.0" in lines[TIME]


def test_sweeps_of_another_street_are_refused(shots, frames):
    elsewhere = with_scans(shots, lambda points: points * np.float32([1, -0.6, 1.4, 1]))
    with pytest.raises(InputError, match="no turn within"):
        fit(elsewhere, frames[0].lidar_to_camera, SETTINGS)


def test_an_axis_that_is_not_determined_stays_as_given():
    spread = np.full(9, 0.01)
    spread[YAW] = 2
    np.testing.assert_allclose(degrees_of(Fit(np.eye(4), np.r_[1, 3, 0, np.zeros(6)], spread, ()).pose), [1, 0, 0])


@given(st.lists(st.floats(-3, 3), min_size=3, max_size=3), st.floats(-0.9, 0.9))
def test_climbing_finds_a_peak_in_a_valley_and_tells_a_flat_direction(peak, skew):
    def score(values):
        x, y = (values - peak)[:, :2].T
        return -np.outer(x * x + y * y + 2 * skew * x * y, np.ones(4))

    estimate = climb(score, np.zeros(3), [0, 1, 2], np.ones(3))
    np.testing.assert_allclose(estimate.values, [*peak[:2], 0], atol=0.1)
    assert estimate.spread[2] > 3 > 30 * estimate.spread[:2].max()


@given(st.floats(2, 50))
def test_one_cue_that_has_strayed_does_not_pull_the_others(stray):
    estimates = [Estimate(np.array([value]), np.array([[0.01]])) for value in (0, 0, stray)]
    assert abs(fused(estimates, [0]).values[0]) < 0.05


@pytest.mark.parametrize("rise", [0, 1.2, -3])
def test_the_pairs_vertical_misalignment_is_measured(frames, rise):
    move = np.array([[1, 0, 0], [0, 1, rise]], float)
    moved = [replace(frame, right=cv2.warpAffine(frame.right, move, SMALL.size)) for frame in frames[:3]]
    footage = gather([Entry("", lambda frame=frame: frame) for frame in moved], 3, SENSORS, SETTINGS)
    assert footage.misalignment() == pytest.approx((rise, rise), abs=0.3)


def test_the_command_writes_a_calibration_once_and_then_finds_nothing_to_mend(frames, tmp_path, capsys):
    with new_bag(bag := tmp_path / "drive.mcap") as writer:
        for frame in frames[:8]:
            for name, message in input_messages(frame, Calibration(lidar_frame="os_sensor")).items():
                writer.write(INPUTS[name], message, frame.stamp)
    rough, out = tmp_path / "rough.yaml", tmp_path / "rig.yaml"
    save_calibration(Calibration(knocked(frames[0], (2, 2, -2)), np.eye(4), lidar_frame="os_sensor"), rough)
    assert road_depth("doctor", bag, "--calibration", rough, "--sensors=lidar", "--out", tmp_path / "doctor.png") == 1
    assert "road-depth calibrate" in capsys.readouterr().out

    assert road_depth("calibrate", bag, "--calibration", rough, "--out", out) == 0
    refined, written = load_calibration(out), out.read_bytes()
    assert degrees_between(refined.lidar_to_camera, frames[0].lidar_to_camera) < 0.3
    assert (refined.lidar_frame, refined.odometry_to_lidar.tolist()) == ("os_sensor", np.eye(4).tolist())
    assert cv2.imread(str(tmp_path / "rig.png")).shape[:2] == (2 * SMALL.height, SMALL.width)

    assert road_depth("calibrate", bag, "--calibration", rough, "--out", out) == 2
    assert road_depth("calibrate", bag, "--calibration", out, "--out", tmp_path / "again.yaml") == 1
    assert (out.read_bytes(), list(tmp_path.glob("again*"))) == (written, [])


def test_a_plain_folder_is_judged_as_one_rig_and_keeps_its_camera(frames, tmp_path, capsys):
    for frame in frames:
        for folder in ("images", "clouds"):
            (tmp_path / folder).mkdir(exist_ok=True)
        cv2.imwrite(str(tmp_path / f"images/{frame.name}.png"), frame.left)
        frame.scan.points.tofile(tmp_path / f"clouds/{frame.name}.bin")
    save_calibration(Calibration(knocked(frames[0], (0, 3, 0))), rig := tmp_path / "rig.yaml")
    rig.write_text(f"{rig.read_text()}camera: {{matrix: {SMALL.matrix.tolist()}}}")
    assert road_depth("doctor", tmp_path, "--out", tmp_path / "doctor.png") == 1
    assert "3° of yaw" in capsys.readouterr().out
    assert road_depth("calibrate", tmp_path, "--out", rig, "--overwrite") == 0
    assert degrees_between(load_calibration(rig).lidar_to_camera, frames[0].lidar_to_camera) < 0.5
    assert road_depth("doctor", tmp_path, "--out", tmp_path / "doctor.png") == 0


@pytest.mark.parametrize(("stereo", "size"), [(True, 1), (False, 2)])
@pytest.mark.parametrize(("axis", "name"), [(None, None), (0, "pitch"), (1, "yaw"), (2, "roll")])
def test_a_knock_on_any_axis_is_named_and_a_sound_rig_is_not(shots, stereo, size, axis, name):
    agreement, stage, warnings = Agreement(period=0), LidarStage(SETTINGS), []
    for shot in shots:
        frame = shot.frame
        pose = knocked(frame, size * (np.arange(3) == axis))
        agreement.add(frame, stage(frame.scan, pose, frame.camera, frame.motion), shot.stereo if stereo else None)
        warnings.append(agreement.warning)
    assert name in warnings[-1] if name else not any(warnings)


def test_nodes_without_stereo_are_not_full_after_a_knock(ros, frames, tmp_path):
    wrong, sensors = replace(frames[0], lidar_to_camera=knocked(frames[0], (0, 3, 0))), ("camera", "lidar")
    inputs = ("left_image", "left_info", "points", "odom")
    with Probe(["road/status"], inputs=inputs) as probe, pipeline_for(probe, wrong, tmp_path, sensors, True):
        answers = [probe.ask(frame.only(sensors), stamp=frame.stamp)["road/status"].status[0] for frame in frames]
        probe.hears("depth_fusion", "of yaw")
    assert [answers[0].message, answers[-1].message] == ["full", "degraded"]
