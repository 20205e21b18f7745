import resource
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from probe import Probe, pipeline_for
from rosbags.highlevel import AnyReader
from scenes import iou, road_depth, write_benchmark_folder

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration import Calibration
from ros_road_depth.messages.frames import input_messages
from ros_road_depth.messages.images import decode_plane
from ros_road_depth.recordings.bag_writer import new_bag
from ros_road_depth.recordings.recording import PERIOD, START
from ros_road_depth.recordings.sources import open_recording
from ros_road_depth.support.files import read_image


@pytest.fixture(scope="module")
def folder(drive, tmp_path_factory):
    return write_benchmark_folder(tmp_path_factory.mktemp("bags") / "frames", replace(drive, frames=2))


def assert_same_frames(bag, folder):
    for one, other in zip(open_recording(str(bag)), open_recording(str(folder)), strict=True):
        one, other = one.load(), other.load()
        assert (one.name, one.camera) == (str(other.stamp), other.camera)
        assert one.rig.baseline == pytest.approx(other.rig.baseline)
        np.testing.assert_array_equal(np.stack([one.left, one.right]), np.stack([other.left, other.right]))
        np.testing.assert_array_equal(one.scan.points, other.scan.points)
        np.testing.assert_allclose(one.lidar_to_camera, other.lidar_to_camera, atol=1e-9)


@pytest.mark.parametrize("name", ["drive", "drive.mcap"])
def test_a_converted_bag_holds_the_same_frames(folder, tmp_path, name):
    assert road_depth("convert", folder, tmp_path / name) == 0
    assert road_depth("convert", folder, tmp_path / name) == 2
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert_same_frames(tmp_path / name, folder)


def test_a_ros1_bag_and_a_bag_without_metadata_read_the_same(folder, tmp_path):
    road_depth("convert", folder, tmp_path / "drive")
    subprocess.run(
        [sys.executable, "-m", "rosbags.convert", "--src", tmp_path / "drive", "--dst", tmp_path / "old.bag"],
        check=True,
    )
    assert_same_frames(tmp_path / "old.bag", folder)
    (tmp_path / "drive/metadata.yaml").unlink()
    assert_same_frames(tmp_path / "drive", folder)


def test_other_topic_names_are_found_or_listed(frame, tmp_path):
    names = {"left_image": "/zed/left/image", "left_info": "/zed/left/info", "points": "/front/points"}
    messages = input_messages(frame, Calibration())
    with new_bag(tmp_path / "other.mcap") as bag:
        for name, topic in [*names.items(), ("points", "/rear/points")]:
            bag.write(topic, messages[name], frame.stamp)
    with pytest.raises(InputError, match=r"--points.*/front/points, /rear/points"):
        open_recording(str(tmp_path / "other.mcap"))
    (entry,) = open_recording(str(tmp_path / "other.mcap"), None, {"points": "/front/points"})
    assert "no transform from 'velodyne'" in entry.load().problems[0]
    (entry,) = open_recording(
        str(tmp_path / "other.mcap"), Calibration(frame.lidar_to_camera), {"points": "/front/points"}
    )
    np.testing.assert_array_equal(entry.load().scan.points, frame.scan.points)


def test_a_file_that_is_no_bag_is_named(tmp_path):
    (tmp_path / "junk.mcap").write_bytes(b"junk" * 99)
    with pytest.raises(InputError, match=r"junk\.mcap cannot be read"):
        open_recording(str(tmp_path / "junk.mcap"))


def test_run_writes_its_outputs_to_a_bag(folder, truth, tmp_path):
    assert road_depth("run", folder, "--out", tmp_path / "out.mcap") == 0
    with AnyReader([tmp_path / "out.mcap"]) as reader:
        connection, stamp, raw = next(reader.messages(reader.topics["/road_depth/road/mask"].connections))
        assert stamp == START
        assert iou(reader.deserialize(raw, connection.msgtype).data.reshape(truth.road.shape), truth.road) > 0.9
        assert reader.topics["/road_depth/road/grid"].msgcount == 2


def test_play_through_the_nodes_gives_the_pixels_of_run(ros, folder, frame, tmp_path):
    assert road_depth("run", folder, "--out", tmp_path / "out") == 0
    expected = read_image(tmp_path / "out/road_probability/000001.png", 0)

    with Probe(["road/probability"], inputs=()) as probe, pipeline_for(probe, frame, tmp_path):
        options = [f"--{name.replace('_', '-')}={topic}" for name, topic in probe.topics.items()]
        subprocess.run([sys.executable, "-m", "ros_road_depth", "play", folder, *options], check=True)
        assert probe.spin(lambda: probe.received[START + PERIOD])
    np.testing.assert_array_equal(decode_plane(probe.received[START + PERIOD]["road/probability"], "mono8"), expected)


@pytest.mark.parametrize("name", ["drive", "drive.mcap"])
def test_a_full_disk_is_named_and_leaves_nothing(folder, tmp_path, name):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    command = [sys.executable, "-m", "ros_road_depth", "convert", folder, tmp_path / name]
    done = subprocess.run(command, preexec_fn=small_files, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])
