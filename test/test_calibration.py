import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration import Calibration, load_calibration, save_calibration
from ros_road_depth.geometry.transforms import rigid
from ros_road_depth.messages.poses import decode_transform, static_transform
from ros_road_depth.recordings.kitti_writer import kitti_calibration

vectors = st.tuples(*[st.floats(-3, 3)] * 3).map(np.array)


@given(vectors, vectors, st.text(min_size=1, max_size=8))
def test_a_calibration_survives_yaml_and_tf(tmp_path, rotation, translation, name):
    calibration = Calibration(rigid(cv2.Rodrigues(rotation)[0], translation), lidar_frame=name)
    save_calibration(calibration, tmp_path / "rig.yaml")
    loaded = load_calibration(tmp_path / "rig.yaml")
    assert loaded.lidar_frame == name
    np.testing.assert_array_equal(loaded.lidar_to_camera, calibration.lidar_to_camera)
    np.testing.assert_allclose(
        decode_transform(static_transform(loaded, 0)) @ loaded.lidar_to_camera, np.eye(4), atol=1e-7
    )


@pytest.mark.parametrize(
    "resave",
    [
        lambda t: t.replace("\n", "\r\n"),
        lambda t: "\ufeff" + t,
        lambda t: t.replace("\n", " \n\n"),
        lambda t: t.replace(" ", "\t"),
        lambda t: t.replace(":", ""),
    ],
)
def test_a_kitti_file_reads_the_same_however_it_was_saved(tmp_path, frame, resave):
    (tmp_path / "calib.txt").write_bytes(resave(kitti_calibration(frame)).encode())
    np.testing.assert_allclose(load_calibration(tmp_path).lidar_to_camera, frame.lidar_to_camera)


def test_a_days_folder_and_a_benchmark_file_agree(data):
    day, single = (
        load_calibration(data / "kitti_raw/2011_09_26"),
        load_calibration(data / "kitti_road/val/calib/um_000061.txt"),
    )
    np.testing.assert_allclose(day.lidar_to_camera, single.lidar_to_camera, atol=1e-6)
    np.testing.assert_allclose(day.odometry_to_lidar, single.odometry_to_lidar, atol=1e-6)
    # The left colour camera sits 6 cm left of the grey one that KITTI's transform ends in.
    assert day.lidar_to_camera[0, 3] == pytest.approx(0.057, abs=0.002)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("c.txt", "", "no P2"),
        ("c.txt", "P2: 1 2 3", "has 3 values, not 12"),
        ("c.txt", "P2: 7,2 0 0 0 0 1 0 0 0 0 1 0", "not a number"),
        ("c.txt", "P2:" + " 0" * 12, "uncalibrated"),
        ("c.txt", "#" * 1_100_000, "limit of 1 MB"),
        ("c.yaml", "lidar_to_camera: {translation: [0, 80, 270], rotation: [0, 0, 0, 1]}", "in metres"),
        (
            "c.yaml",
            "lidar_to_camera: {translation: [0, 0, 0], rotation: [1, 0, 0, 0, 1, 0, 0, 0, -1]}",
            "not a rotation",
        ),
        ("c.yaml", "lidar_to_camera: 1\nlidar_frme: a", "no key 'lidar_frme'"),
        ("c.yaml", "lidar_to_camera: [", "c.yaml"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_names_its_fault(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        load_calibration(tmp_path / name)
