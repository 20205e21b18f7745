"""What real drivers and recorders do, through bags."""

import re
import shutil

import cv2
import numpy as np
import pytest
from probe import record
from scenes import SMALL, configured, relative_error, road_depth
from sensor_msgs.msg import CompressedImage

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.scan import Scan
from ros_road_depth.messages.cameras import decode_info, info_message
from ros_road_depth.messages.clouds import decode_cloud, scan_message
from ros_road_depth.messages.headers import header_at, payload, stamp_of
from ros_road_depth.messages.images import image_message
from ros_road_depth.messages.rectification import rectified
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.bag_repair import zstd
from ros_road_depth.recordings.bag_topics import Inputs
from ros_road_depth.recordings.recording import PERIOD, START
from ros_road_depth.recordings.sources import open_calibration, open_recording
from ros_road_depth.support.files import read_image
from ros_road_depth.tools.doctor.install import check_packages


def frames_of(path, **changes):
    return [entry.load() for entry in open_recording(str(path), settings=configured(**changes))]


def test_a_bag_cut_off_by_a_power_loss_gives_its_whole_frames(frame, tmp_path):
    path = record(tmp_path / "cut.mcap", frame, indices=range(6))
    content = path.read_bytes()[: path.stat().st_size * 6 // 10]
    path.write_bytes(content)
    frames = frames_of(path)
    assert 3 <= len(frames) < 6
    np.testing.assert_array_equal(frames[2].scan.points, frame.scan.points)
    assert path.read_bytes() == content


def test_split_and_compressed_files_without_metadata_are_one_recording(frame, tmp_path):
    record(tmp_path / "drive/part_0.mcap", frame, indices=range(2))
    plain = record(tmp_path / "part_1.mcap", frame, indices=range(2, 4))
    with plain.open("rb") as source, zstd.open(tmp_path / "drive/part_1.mcap.zstd", "wb") as target:
        shutil.copyfileobj(source, target)
    assert [one.stamp for one in frames_of(tmp_path / "drive")] == [START + index * PERIOD for index in range(4)]


def test_a_bag_serves_as_a_calibration(frame, tmp_path):
    np.testing.assert_allclose(
        open_calibration(record(tmp_path / "a.mcap", frame)).lidar_to_camera, frame.lidar_to_camera, atol=1e-9
    )


def test_compressed_images_and_a_depth_camera_in_millimetres(frame, truth, tmp_path):
    def change(messages):
        header = messages["left_image"].header
        messages["left_image"] = CompressedImage(
            header=header, format="jpeg", data=payload(cv2.imencode(".png", frame.left)[1])
        )
        messages["depth"] = image_message(frame.left[..., 0], header)
        messages["depth"].encoding, messages["depth"].step = "16UC1", 2 * SMALL.width
        messages["depth"].data = payload(np.where(truth.depth < 60, truth.depth * 1000, 0).astype(np.uint16))

    topics = INPUTS | {"left_image": "/left/image_rect/compressed"}
    loaded = frames_of(record(tmp_path / "a.mcap", frame.only([]), change, topics=topics))[0]
    np.testing.assert_array_equal(loaded.left, frame.left)
    assert relative_error(Pipeline()(loaded).fused.depth, truth.depth) < 1e-3


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("plumb_bob", [-0.2, 0.05, 0.001, 0, 0]),
        ("rational_polynomial", [0.1, 0, 0, 0, 0, 0.35, 0, 0]),
        ("equidistant", [0.02, 0, 0, 0]),
    ],
)
def test_raw_images_are_rectified(frame, tmp_path, model, distortion):
    pixels = np.indices(SMALL.size, np.float32).T.reshape(-1, 1, 2)
    undistort = cv2.fisheye.undistortPoints if model == "equidistant" else cv2.undistortPoints
    sources = undistort(pixels, SMALL.matrix, np.array(distortion, float), P=SMALL.matrix).reshape(*SMALL.shape, 2)
    raw = cv2.remap(frame.left, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def change(messages):
        messages["left_info"].distortion_model, messages["left_info"].d = model, [float(value) for value in distortion]
        messages["left_image"] = image_message(raw, messages["left_image"].header)

    loaded = frames_of(record(tmp_path / "raw.mcap", frame.only([]), change), camera__raw=True)[0]
    assert np.abs(loaded.left.astype(int) - frame.left).mean() < 0.35 * np.abs(raw.astype(int) - frame.left).mean()


def test_what_lies_outside_the_lens_does_not_fold_back_in():
    info = info_message(Camera(400, 100, 100, 100, 199.5, 49.5), header_at(START, ""))
    info.d = [-0.3, 0.0, 0.0, 0.0, 0.0]
    picture = rectified(np.full((100, 400, 3), 200, np.uint8), decode_info(info))
    assert (picture[50, 110:290].min(), picture[:, :80].max()) == (200, 0)


@pytest.mark.parametrize("stamped", [-0.05, 0.05])
def test_a_sweep_is_timed_by_when_it_faced_the_camera(frame, stamped):
    # This sweep starts just before it faces forward, so its middle is 35 ms later.
    times = (frame.scan.points[:, 3] + 0.015) % 0.1 - 0.015
    cloud = scan_message(
        Scan.from_xyz(frame.scan.points[:, :3], times - stamped), header_at(5 * START + round(stamped * 1e9), "")
    )
    assert stamp_of(decode_cloud(cloud).facing(frame.lidar_to_camera)) == pytest.approx(5 * START, abs=2e6)


def test_doctor_prints_the_launch_command_and_draws_the_returns(frame, tmp_path, capsys):
    bag = record(tmp_path / "my bag.mcap", frame.only(["lidar"]), topics=INPUTS | {"points": "/ouster/points"})
    assert road_depth("doctor", bag, "--out", tmp_path / "doctor.png") == 0
    said = capsys.readouterr().out
    assert re.search(r"sensors:?=camera,lidar .*my bag.mcap' .*points:?=/ouster/points", said)
    assert "/ouster/points, 10.0 Hz" in said
    assert 0.1 < np.any(read_image(tmp_path / "doctor.png") != frame.left, axis=2).mean() < 0.7


def test_doctor_names_a_clock_offset_and_the_setting_that_mends_it(frame, tmp_path, capsys):
    def own_clock(messages):
        messages["points"].header.stamp.sec += 37

    bag = record(tmp_path / "a.mcap", frame, own_clock)
    assert road_depth("doctor", bag, "--out", tmp_path / "doctor.png") == 1
    assert "set sync.lidar_offset to -37.000" in capsys.readouterr().out
    np.testing.assert_array_equal(frames_of(bag, sync__lidar_offset=-37)[0].scan.points, frame.scan.points)


def test_doctor_names_conflicting_packages():
    findings = check_packages({"onnxruntime": "1", "onnxruntime-gpu": "1", "numpy": "2.1"}, ros_install=True)
    assert [finding.text.split()[0] for finding in findings] == ["onnxruntime", "NumPy"]


def test_raw_velodyne_packets_get_the_command_that_decodes_them():
    types = {"/image": "sensor_msgs/msg/Image", "/camera_info": "sensor_msgs/msg/CameraInfo"}
    inputs = Inputs(types | {"/velodyne_packets": "velodyne_msgs/msg/VelodyneScan"}, {}, lambda _: None)
    assert "points" not in inputs.topics
    assert "velodyne_transform_node" in inputs.unread[0]


def test_a_stamp_that_comes_again_is_named_and_overwrites_nothing(frame, tmp_path, capsys):
    stamps = iter([START, 2 * START, START])

    def restamp(messages):
        messages["left_image"].header = header_at(next(stamps), "")

    assert road_depth("run", record(tmp_path / "a.mcap", frame.only([]), restamp), "--out", tmp_path) == 1
    assert "an earlier frame has the same stamp" in capsys.readouterr().err


@pytest.mark.parametrize("ros_install", [False, True])
def test_doctors_command_holds_the_settings_and_sensors_that_were_checked(
    frame, tmp_path, capsys, monkeypatch, ros_install
):
    monkeypatch.setattr("ros_road_depth.tools.cli.doctor.has_ros_install", lambda: ros_install)
    bag, options = record(tmp_path / "a.mcap", frame), ["--sensors", "lidar", "--set", "lidar.deskew=false"]
    assert road_depth("doctor", bag, "--out", tmp_path / "doctor.png", *options) == 0
    launch = f"pipeline.launch.py sensors:=camera,lidar bag:={bag} use_sim_time:=true lidar.deskew:=false"
    nodes = f"road-depth nodes --sensors=camera,lidar --calibration={bag} --set=lidar.deskew=false --use-sim-time"
    assert (launch if ros_install else f"{nodes} & road-depth play {bag} --clock --loop") in capsys.readouterr().out
