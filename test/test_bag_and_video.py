from dataclasses import replace

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from scenes import road_depth, write_plain_folder

from ros_road_depth.frame import Axes
from ros_road_depth.geometry.transforms import rigid
from ros_road_depth.grid.layout import FREE, UNSEEN, Grid
from ros_road_depth.messages.poses import decode_pose, decode_transform
from ros_road_depth.recordings.recording import Entry
from ros_road_depth.recordings.result_picture import (
    BAR,
    CELL_COLOURS,
    OBSTACLE_COLOUR,
    STATUS_COLOURS,
    VIEW,
    picture_of,
)
from ros_road_depth.recordings.result_video import new_video


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    """A whole frame, one that cannot be read, and a scan alone."""
    folder = write_plain_folder(tmp_path_factory.mktemp("video") / "rig", dict.fromkeys("123", frame))
    for name in ("images/2.png", "clouds/2.npy", "images/3.png"):
        (folder / name).write_bytes(b"junk")
    return folder


def messages_in(bag):
    with AnyReader([bag]) as reader:
        return {
            name: [reader.deserialize(raw, one.msgtype) for one, _, raw in reader.messages(topic.connections)]
            for name, topic in reader.topics.items()
        }


def pictures_in(path):
    video = cv2.VideoCapture(str(path))
    while (picture := video.read()[1]) is not None:
        yield picture


def where(picture, colour):
    return np.abs(picture.astype(int) - colour).max(axis=-1) < 25


def test_a_result_bag_has_the_inputs_frame_names_and_the_tf_that_places_its_grid(drive, folder, tmp_path, monkeypatch):
    axes, turn = Axes("zed_optical", "os_lidar", "map"), rigid(cv2.Rodrigues(np.array([0, 0, 0.5]))[0], (30, 4, 0))
    frames = [replace(one, axes=axes, pose=turn @ one.pose) for one in map(drive.frame, range(2))]

    class Frames(list):
        sequential = True

    recording = Frames(Entry(one.name, lambda one=one: one) for one in frames)
    monkeypatch.setattr("ros_road_depth.tools.offline.open_recording", lambda *_: recording)
    options = "--topics", "road/mask,road/grid,road/obstacles", "--set", "grid.frame=map"
    assert road_depth("run", folder, "--out", tmp_path / "out.mcap", *options) == 0
    bag = messages_in(tmp_path / "out.mcap")
    names = {topic: one[1].header.frame_id for topic, one in bag.items() if topic not in ("/tf", "/tf_static")}
    assert names == {
        "/road_depth/road/mask": "zed_optical",
        "/road_depth/road/grid": "map",
        "/road_depth/road/obstacles": "zed_optical",
    }
    links = {one.child_frame_id: one for topic in ("/tf", "/tf_static") for one in bag[topic][-1].transforms}
    assert [links[child].header.frame_id for child in ("zed_optical", "os_lidar")] == ["os_lidar", "map"]
    camera_to_map = decode_transform(links["os_lidar"]) @ decode_transform(links["zed_optical"])
    np.testing.assert_allclose(camera_to_map, frames[1].pose, atol=1e-6)
    grid = bag["/road_depth/road/grid"][1]
    ahead = np.linalg.inv(decode_pose(grid.info.origin)) @ camera_to_map @ (0, 0, 8, 1)
    column, row = (ahead[:2] / grid.info.resolution).astype(int)
    assert grid.data.reshape(grid.info.height, -1)[row, column] == FREE


def test_a_result_bag_is_compressed_and_never_replaced(folder, tmp_path):
    assert road_depth("run", folder, "--out", tmp_path / "out.mcap") == 1
    with AnyReader([tmp_path / "out.mcap"]) as reader:
        assert (tmp_path / "out.mcap").stat().st_size < 0.7 * sum(len(raw) for *_, raw in reader.messages())
        assert reader.topics["/road_depth/road/obstacles"].msgcount == 2
    assert road_depth("run", folder, "--out", tmp_path / "out.mcap", "--overwrite") == 2


def test_the_video_has_a_picture_for_every_frame_whatever_became_of_it(folder, tmp_path):
    assert road_depth("run", folder, "--out", tmp_path / "out.mp4") == 1
    pictures = list(pictures_in(tmp_path / "out.mp4"))
    for picture, status in zip(pictures, ["full", "failed", "degraded"], strict=True):
        assert where(picture[:BAR], STATUS_COLOURS[status]).mean() > 0.6
        assert where(picture[BAR:, VIEW[0] :], OBSTACLE_COLOUR).any() == (status != "failed")
        for view in np.vsplit(picture[BAR:, : VIEW[0]], 2):
            assert (view.mean() > 30) == (status == "full")
    assert where(pictures[0][BAR:, VIEW[0] :], CELL_COLOURS[FREE]).mean() > 0.02
    assert [path.name for path in tmp_path.iterdir()] == ["out.mp4"]


def test_only_a_video_of_ours_is_replaced(folder, tmp_path):
    with new_video(path := tmp_path / "out.mp4") as video:
        for index in range(10):
            video.add(picture_of("", "full", ""), index * 40_000_000)
    assert cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FPS) == 25
    assert [road_depth("run", folder, "--out", path, *more) for more in ([], ["--overwrite"])] == [2, 1]
    path.write_bytes(edited := b"\1" + path.read_bytes()[1:])
    assert road_depth("run", folder, "--out", path, "--overwrite") == 2
    assert path.read_bytes() == edited


@pytest.mark.parametrize(("ahead", "left"), [(30, 10), (-10, -10)])
def test_the_map_has_ahead_up_and_left_left(ahead, left):
    grid = Grid(np.full((30, 60), UNSEEN, np.int8), 1.0, rigid(translation=(-20, -15, 0)), np.empty((0, 3)))
    above = picture_of("", "full", "", grid=grid, obstacles=np.array([[ahead, left, 1.0]]))[BAR:, VIEW[0] :]
    place = np.argwhere(where(above, OBSTACLE_COLOUR)).mean(axis=0) / above.shape[:2] * (60, 30)
    assert place == pytest.approx((39.5 - ahead, 14.5 - left), abs=0.2)
