"""What needs a ROS install: the launch file, TF, and the stand-ins agreeing with upstream."""

import importlib.util
import os
import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from probe import DRIVERS, LAUNCH, Probe, launched
from scenes import iou, relative_error, road_depth, write_benchmark_folder

import ros_road_depth
from ros_road_depth.errors import InputError
from ros_road_depth.fusion.flying import flying
from ros_road_depth.geometry.calibration import CAMERA_FRAME, LIDAR_FRAME
from ros_road_depth.geometry.transforms import rigid, transformed
from ros_road_depth.messages.clouds import scan_message
from ros_road_depth.messages.headers import header_at, stamp_of
from ros_road_depth.messages.images import decode_plane, image_message
from ros_road_depth.messages.poses import transform_message
from ros_road_depth.messages.topics import viewpoint_of
from ros_road_depth.recordings.recording import PERIOD, START
from ros_road_depth.settings import SENSORS

pytestmark = pytest.mark.ros_install


@pytest.fixture(scope="module")
def folder(drive, tmp_path_factory):
    return write_benchmark_folder(tmp_path_factory.mktemp("launch") / "frames", drive)


@pytest.mark.parametrize("single_process", ["false", "true"])
def test_a_bag_replays_through_launch_with_extrinsics_from_its_tf(ros, drive, folder, tmp_path, single_process):
    assert road_depth("convert", folder, tmp_path / "my bag") == 0
    wanted = ["lidar/depth", "stereo/depth", "road/mask"]
    arguments = {"bag": tmp_path / "my bag", "use_sim_time": "true", "single_process": single_process}
    with Probe(wanted, inputs=()) as probe, launched(namespace=probe.namespace, **arguments):
        assert probe.spin(lambda: len(probe.received[START + 3 * PERIOD]) == len(wanted), 300)
    # Later frames may give way to the newest on a busy machine, but the first is never lost.
    for index in (0, 3):
        got, truth = probe.received[START + index * PERIOD], drive.truth(index)
        assert relative_error(decode_plane(got["lidar/depth"], "32FC1"), truth.depth) < 0.01
        assert relative_error(decode_plane(got["stereo/depth"], "32FC1"), truth.depth) < 0.02
        assert iou(decode_plane(got["road/mask"], "mono8"), truth.road) > 0.9
        assert got["road/mask"].header.frame_id == CAMERA_FRAME


def test_launch_takes_its_arguments_and_publishes_tf_that_fits_the_outputs(ros, frame, truth, folder, tmp_path):
    from ros_road_depth.ros.tf import TfLookup

    (tmp_path / "params.yaml").write_text("/**:\n  ros__parameters:\n    fusion:\n      max_depth: 20\n")
    arguments = {"calibration": folder / "calib/000000.txt", "params_file": tmp_path / "params.yaml"}
    turn = rigid(cv2.Rodrigues(np.radians([0, 2.0, 0]))[0])

    def rectified(messages):
        messages["left_info"].r = turn[:3, :3].flatten()

    with (
        Probe(["fused/depth", "fused/points"]) as probe,
        launched(namespace=probe.namespace, sensors="camera,lidar", **probe.topics, **arguments),
    ):
        lookup = TfLookup(probe.node)
        probe.connect(["lidar"])
        got = probe.ask(frame, rectified)
        assert "stereo_depth" not in probe.statuses
        assert probe.spin(lambda: lookup.latest(LIDAR_FRAME, viewpoint_of(probe.namespace)) == 0)
        with pytest.raises(InputError, match="waiting for the transform from 'ouster'"):
            lookup("ouster", CAMERA_FRAME)
    depth = decode_plane(got["fused/depth"], "32FC1")
    assert relative_error(depth, truth.depth, within=19) < 0.005
    assert 19 < np.nanmax(depth) <= 20
    points = np.frombuffer(got["fused/points"].data, np.float32).reshape(-1, 4)[:, :3]
    expected = transformed(
        frame.camera.unproject(depth, (depth > 0) & ~flying(depth)), np.linalg.inv(frame.lidar_to_camera)
    )
    np.testing.assert_allclose(transformed(points, lookup(CAMERA_FRAME, LIDAR_FRAME)), expected, atol=1e-3)


def test_the_grid_follows_late_tf_through_a_loop_and_a_killed_node(ros, drive, frame, folder, tmp_path):
    from ros_road_depth.ros.tf import broadcaster

    assert road_depth("convert", folder, tmp_path / "bag") == 0
    with (
        Probe(["road/grid"], inputs=set(DRIVERS) - {"odom"}) as probe,
        launched(
            namespace=probe.namespace, calibration=tmp_path / "bag", **probe.topics, **{"grid.frame": "odom"}
        ) as process,
    ):
        send_tf = broadcaster(probe.node, static=False)

        def cells_beside(second, x):
            """The vehicle faces along y, and passes (x, 5) at that second. TF tells so only after the frame."""
            stamp = probe.send(replace(frame, motion=None), stamp=second * 10**9)
            probe.spin(lambda: False, 0.1)
            for step in (-1, 1):
                place = rigid([[0, -1, 0], [1, 0, 0], [0, 0, 1]], (x + 3 * step, 5, 0))
                pose = place @ drive.camera_to_world(0) @ frame.lidar_to_camera
                send_tf([transform_message(pose, LIDAR_FRAME, "odom", stamp + step * PERIOD)])
            assert probe.spin(lambda: probe.received[stamp])
            grid = probe.received.pop(stamp)["road/grid"]
            assert grid.header.frame_id == "odom"
            cells, corner = np.reshape(grid.data, (grid.info.height, -1)), grid.info.origin.position
            row = cells[int((17 - corner.y) / grid.info.resolution)]
            return [row[int((x + aside - corner.x) / grid.info.resolution)] for aside in (0, 5)]

        probe.connect(SENSORS)
        assert [cells_beside(*place) for place in [(100, 10), (130, 40), (100, -70), (101, 0)]] == [[0, 100]] * 4
        next(
            child for child in psutil.Process(process.pid).children() if "road_fusion" in " ".join(child.cmdline())
        ).kill()
        probe.connect()
        assert cells_beside(102, 10) == [0, 100]


@pytest.mark.parametrize(
    ("argument", "content", "cause"),
    [
        ("params_file", "/**:\n  ros__parameters:\n    road.treshold: 0.4\n", "the nearest is road.threshold"),
        ("params_file", "/**:\n\tros__parameters:\n", "YAML takes no tabs"),
        ("bag", "junk" * 99, "the replay failed"),
        ("PYTHONPATH", "raise ImportError('a broken Numba')", "died at each of 3 starts, with status 1"),
    ],
)
def test_what_cannot_start_ends_the_launch_with_the_cause(tmp_path, argument, content, cause):
    (path := tmp_path / {"bag": "junk.mcap", "PYTHONPATH": "numba.py"}.get(argument, "params.yaml")).write_text(content)
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}:{os.environ['PYTHONPATH']}"}
    command = [*LAUNCH, "single_process:=true", f"{argument}:={path}"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment)
    assert result.returncode == 1
    assert cause in result.stdout + result.stderr
    assert argument == "PYTHONPATH" or "Traceback" not in result.stdout + result.stderr


def both(name):
    path = Path(ros_road_depth.__file__).parent / "standalone" / f"{name.replace('.', '/')}.py"
    specification = importlib.util.spec_from_file_location("stand_in", path)
    stand_in, upstream = importlib.util.module_from_spec(specification), importlib.import_module(name)
    specification.loader.exec_module(stand_in)
    assert Path(upstream.__file__) != path
    return stand_in, upstream


@given(st.lists(st.integers(0, 40), max_size=20), st.integers(1, 9))
def test_the_cache_stand_in_keeps_what_upstream_does(ticks, size):
    def kept(module):
        source, passed = module.SimpleFilter(), []
        cache = module.Cache(source, size)
        cache.registerCallback(lambda message: passed.append([stamp_of(m) for m in cache.cache_msgs]))
        for tick in ticks:
            source.signalMessage(SimpleNamespace(header=header_at(START + tick, "")))
        return passed, len(cache.cache_times)

    stand_in, upstream = both("message_filters")
    assert kept(stand_in) == kept(upstream)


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
