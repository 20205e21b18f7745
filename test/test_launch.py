"""What needs a ROS install: the launch file, TF, and the stand-ins agreeing with upstream."""

import importlib.util
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from probe import Probe
from scenes import iou, relative_error, road_depth, write_benchmark_folder

import ros_road_depth
from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration import CAMERA_FRAME, LIDAR_FRAME, Calibration
from ros_road_depth.geometry.transforms import rigid
from ros_road_depth.messages.clouds import scan_message
from ros_road_depth.messages.headers import header_at, stamp_of
from ros_road_depth.messages.images import decode_plane, image_message
from ros_road_depth.messages.poses import static_transform
from ros_road_depth.recordings.recording import PERIOD, START

pytestmark = pytest.mark.ros_install
LAUNCH = ["ros2", "launch", "ros_road_depth", "pipeline.launch.py"]


@contextmanager
def launched(**arguments):
    process = subprocess.Popen(
        [*LAUNCH, *(f"{name}:={value}" for name, value in arguments.items())], stdin=subprocess.DEVNULL
    )
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


@pytest.fixture(scope="module")
def folder(drive, tmp_path_factory):
    return write_benchmark_folder(tmp_path_factory.mktemp("launch") / "frames", drive)


@pytest.mark.parametrize("single_process", ["false", "true"])
def test_a_bag_replays_through_launch_with_extrinsics_from_its_tf(ros, drive, folder, tmp_path, single_process):
    assert road_depth("convert", folder, tmp_path / "my bag") == 0
    last, truth, wanted = START + 3 * PERIOD, drive.truth(3), ["lidar/depth", "stereo/depth", "road/mask"]
    with (
        Probe(wanted, publishing=False) as probe,
        launched(
            bag=tmp_path / "my bag", namespace=probe.namespace, use_sim_time="true", single_process=single_process
        ),
    ):
        assert probe.spin(lambda: len(probe.received[last]) == len(wanted))
    got = probe.received[last]
    assert relative_error(decode_plane(got["lidar/depth"], "32FC1"), truth.depth) < 0.01
    assert relative_error(decode_plane(got["stereo/depth"], "32FC1"), truth.depth) < 0.02
    assert iou(decode_plane(got["road/mask"], "mono8"), truth.road) > 0.9
    assert got["road/mask"].header.frame_id == CAMERA_FRAME


def test_launch_takes_topics_sensors_parameters_and_publishes_the_calibration(ros, frame, truth, folder, tmp_path):
    from ros_road_depth.ros.tf import TfLookup

    (tmp_path / "params.yaml").write_text("/**:\n  ros__parameters:\n    fusion:\n      max_depth: 20\n")
    arguments = {
        "sensors": "camera,lidar",
        "calibration": folder / "calib/000000.txt",
        "params_file": tmp_path / "params.yaml",
    }
    with Probe(["fused/depth"]) as probe, launched(namespace=probe.namespace, **probe.topics, **arguments):
        lookup = TfLookup(probe.node)
        got = probe.feed(frame, lambda got: "fused/depth" in got and probe.says("depth_fusion", "lidar"))
        assert "stereo_depth" not in probe.statuses
        assert probe.spin(lambda: lookup._buffer.all_frames_as_string())
        np.testing.assert_allclose(lookup(LIDAR_FRAME, CAMERA_FRAME), frame.lidar_to_camera, atol=1e-6)
        with pytest.raises(InputError, match="waiting for the transform from 'ouster'"):
            lookup("ouster", CAMERA_FRAME)
    depth = decode_plane(got["fused/depth"], "32FC1")
    assert relative_error(depth, truth.depth, within=19) < 0.005
    assert 19 < np.nanmax(depth) <= 20


def test_the_grid_in_odom_and_a_killed_node_coming_back(ros, drive, frame, folder, tmp_path):
    from ros_road_depth.ros.tf import broadcast

    (tmp_path / "params.yaml").write_text("/**:\n  ros__parameters:\n    grid.frame: odom\n")
    arguments = {"calibration": folder / "calib/000000.txt", "params_file": tmp_path / "params.yaml"}
    # The vehicle stands at (10, 5) in odom, facing along y.
    lidar_to_odom = (
        rigid([[0, -1, 0], [1, 0, 0], [0, 0, 1]], (10, 5, 0)) @ drive.camera_to_world(0) @ frame.lidar_to_camera
    )
    with Probe(["road/grid"]) as probe, launched(namespace=probe.namespace, **probe.topics, **arguments) as process:
        broadcast(
            probe.node,
            static_transform(Calibration(np.linalg.inv(lidar_to_odom), None, None, None, "odom", LIDAR_FRAME), 1),
        )

        def free_ahead(got):
            if (grid := got.get("road/grid")) is None:
                return False
            cells, corner = np.reshape(grid.data, (grid.info.height, -1)), grid.info.origin.position
            row = cells[int((17 - corner.y) / grid.info.resolution)]
            return [row[int((x - corner.x) / grid.info.resolution)] for x in (10, 15)] == [0, 100]

        assert probe.feed(frame, free_ahead)["road/grid"].header.frame_id == "odom"
        next(
            child for child in psutil.Process(process.pid).children() if "road_fusion" in " ".join(child.cmdline())
        ).kill()
        assert probe.feed(frame, free_ahead)


def test_a_misspelt_parameter_ends_the_launch_with_the_nearest_name(tmp_path):
    (tmp_path / "params.yaml").write_text("/**:\n  ros__parameters:\n    road.treshold: 0.4\n")
    result = subprocess.run(
        [*LAUNCH, f"params_file:={tmp_path / 'params.yaml'}"], capture_output=True, text=True, timeout=120
    )
    assert "the nearest is road.threshold" in result.stdout + result.stderr


def both(name):
    path = Path(ros_road_depth.__file__).parent / "standalone" / f"{name.replace('.', '/')}.py"
    specification = importlib.util.spec_from_file_location("stand_in", path)
    stand_in, upstream = importlib.util.module_from_spec(specification), importlib.import_module(name)
    specification.loader.exec_module(stand_in)
    assert Path(upstream.__file__) != path
    return stand_in, upstream


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 40)), max_size=40))
def test_the_synchroniser_stand_in_matches_as_upstream_does(arrivals):
    def matches(module):
        sources, matched = [module.SimpleFilter(), module.SimpleFilter()], []
        synchronizer = module.ApproximateTimeSynchronizer(sources, 50, 0.025)
        synchronizer.registerCallback(lambda *messages: matched.append([stamp_of(m) for m in messages]))
        for source, tick in arrivals:
            sources[source].signalMessage(SimpleNamespace(header=header_at(START + tick * 10**7, "")))
        return matched

    stand_in, upstream = both("message_filters")
    assert matches(stand_in) == matches(upstream)


def test_the_cloud_and_quaternion_stand_ins_agree_with_upstream(frame):
    cloud = scan_message(frame.scan, header_at(START, ""))
    np.testing.assert_array_equal(*(module.read_points(cloud) for module in both("sensor_msgs_py.point_cloud2")))
    matrix = rigid(cv2.Rodrigues(np.array([0.3, -2.0, 1.1]))[0])
    np.testing.assert_allclose(*(module.quaternion_from_matrix(matrix) for module in both("tf_transformations")))


def test_the_image_stand_in_agrees_with_upstream(frame, truth):
    pytest.importorskip("rosbags.image")
    for pixels in (frame.left, truth.depth):
        message = image_message(pixels, header_at(START, ""))
        np.testing.assert_array_equal(*(module.CvBridge().imgmsg_to_cv2(message) for module in both("cv_bridge")))
