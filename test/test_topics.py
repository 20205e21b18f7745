"""The real node processes, through real topics."""

import signal
import subprocess
import sys
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from probe import Probe, pipeline_for
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from scenes import configured, iou, relative_error
from sensor_msgs.msg import CameraInfo, CompressedImage
from std_msgs.msg import Float32

from ros_road_depth.fusion.flying import flying
from ros_road_depth.geometry.calibration import (
    CAMERA_FRAME,
    LIDAR_FRAME,
    Calibration,
    quaternion_rotation,
    save_calibration,
)
from ros_road_depth.geometry.scan import AT_REST
from ros_road_depth.geometry.transforms import transformed
from ros_road_depth.messages.frames import input_messages
from ros_road_depth.messages.headers import header_at, payload, stamp_of
from ros_road_depth.messages.images import decode_picture, decode_plane
from ros_road_depth.messages.outputs import OUTPUTS
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.tools.methods import methods_of

MAIN = ["fused/depth", "road/mask", "road/grid", "road/status"]
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def plane(outputs, topic):
    return decode_plane(outputs[topic], "32FC1" if topic.endswith("depth") else "mono8")


def equal(outputs, topic, expected):
    return topic in outputs and np.array_equal(plane(outputs, topic), expected, equal_nan=True)


def assert_like(outputs, result):
    np.testing.assert_array_equal(plane(outputs, "fused/depth"), result.fused.depth)
    np.testing.assert_array_equal(plane(outputs, "road/mask"), result.road.mask)


def status(outputs):
    (entry,) = outputs["road/status"].status
    return entry.message, {value.key: value.value for value in entry.values}["reason"]


@pytest.fixture(scope="module")
def offline(frame):
    return Pipeline(always_mono=True)(frame)


@pytest.fixture(scope="module")
def running(ros, frame, tmp_path_factory):
    with Probe() as probe, pipeline_for(probe, frame, tmp_path_factory.mktemp("rig")) as processes:
        yield probe, processes


@pytest.fixture
def probe(running):
    yield running[0]
    running[1].check()


@pytest.fixture(scope="module")
def outputs(running, frame):
    return running[0].ask(frame)


def test_depth_is_in_metres(outputs, truth):
    for topic, limit in {"lidar/depth": 0.005, "stereo/depth": 0.02, "fused/depth": 0.005, "mono/depth": 0.35}.items():
        assert relative_error(plane(outputs, topic), truth.depth) < limit, topic
    disparity = outputs["stereo/disparity"]
    pixels = decode_plane(disparity.image, "32FC1")
    depth = disparity.f * disparity.t / np.where(pixels >= disparity.min_disparity, pixels, np.nan)
    assert relative_error(depth, truth.depth) < 0.02


def test_the_status_is_full_and_the_preview_is_a_small_jpeg_of_the_overlay(outputs):
    assert outputs["road/status"].status[0].message == "full"
    preview, overlay = outputs["road/overlay/compressed"], outputs["road/overlay"]
    assert len(preview.data) < 0.1 * len(overlay.data)
    assert np.abs(decode_picture(preview).astype(int) - decode_picture(overlay)).mean() < 5


def test_mask_is_the_road(outputs, truth):
    assert iou(plane(outputs, "road/mask"), truth.road) > 0.9
    assert set(np.unique(plane(outputs, "road/mask"))) == {0, 255}


def test_every_output_has_the_left_images_stamp_frame_and_size(outputs, frame):
    assert len({stamp_of(message) for message in outputs.values()}) == 1
    for topic, message in outputs.items():
        assert message.header.frame_id == (LIDAR_FRAME if topic.startswith("terrain/") else CAMERA_FRAME)
        if hasattr(message, "encoding") or topic.endswith("camera_info"):
            assert (message.width, message.height) == frame.camera.size
    assert outputs["road/camera_info"].p[0] == frame.camera.fx


def test_nodes_and_offline_pipeline_give_the_same_pixels(outputs, offline):
    assert_like(outputs, offline)
    np.testing.assert_array_equal(outputs["road/grid"].data, offline.grid.cells.ravel())
    expected = {
        "lidar/sparse_depth": offline.lidar.sparse,
        "lidar/depth": offline.lidar.dense,
        "stereo/depth": offline.stereo.depth,
        "stereo/confidence": offline.stereo.confidence,
        "mono/depth": offline.mono,
        "fused/confidence": offline.fused.confidence,
        "road/probability": offline.road.probability,
    }
    assert [topic for topic, pixels in expected.items() if not equal(outputs, topic, pixels)] == []


def test_terrain_splits_the_whole_cloud_under_its_own_stamp(probe, frame, offline):
    def early(messages):
        messages["points"].header.stamp = header_at(stamp_of(messages["points"]) - 7_000_000, "").stamp

    got = probe.received[probe.send(frame, early) - 7_000_000]
    assert probe.spin(lambda: len(got) == 2)
    ground, others = (
        np.frombuffer(got[f"terrain/{name}"].data, np.float32).reshape(-1, 3) for name in ("ground", "nonground")
    )
    assert len(ground) + len(others) == len(frame.scan.points)
    assert len(ground) == pytest.approx(len(offline.terrain.ground), rel=0.01)
    assert np.median(ground[:, 2]) == pytest.approx(-1.7, abs=0.2)


def test_vouching_frees_the_blind_ground_until_the_memory_is_dropped(probe, frame):
    def under_the_camera(stamp=None):
        grid = probe.ask(replace(frame, motion=AT_REST), stamp=stamp)["road/grid"]
        return stamp_of(grid), np.reshape(grid.data, (grid.info.height, -1))[75, 100]

    voucher = probe.node.create_publisher(Float32, "road/vouch", 2)
    assert probe.spin(voucher.get_subscription_count)
    stamp, before = under_the_camera()
    voucher.publish(Float32(data=5.0))
    voucher.publish(Float32(data=-1.0))
    probe.hears("road_fusion", "one can vouch for")
    after = [under_the_camera(stamp + step * 100_000_000)[1] for step in (1, 2)]
    assert [before, *after, under_the_camera()[1]] == [-1, 0, 0, -1]


def test_cloud_has_the_depth_and_colour_of_its_pixels(outputs, frame):
    depth, points = (
        plane(outputs, "fused/depth"),
        np.frombuffer(outputs["fused/points"].data, np.float32).reshape(-1, 4),
    )
    kept = (depth > 0) & ~flying(depth)
    assert kept.sum() > 0.97 * np.isfinite(depth).sum()
    np.testing.assert_allclose(points[:, :3], frame.camera.unproject(depth, kept), atol=1e-4)
    np.testing.assert_array_equal(points.view(np.uint8)[:, 12:15], frame.left[kept])


def test_grid_and_obstacles_put_the_crate_where_it_is(outputs, drive):
    info, to_camera = outputs["road/grid"].info, np.linalg.inv(drive.camera_to_world(0))
    cells, q, p = (
        np.reshape(outputs["road/grid"].data, (info.height, info.width)),
        info.origin.orientation,
        info.origin.position,
    )
    rotation = quaternion_rotation(np.array([q.x, q.y, q.z, q.w]), "grid")

    def cell(x, y):
        i, j, _ = (transformed(np.array([x, y, 0.0]), to_camera) - (p.x, p.y, p.z)) @ rotation / info.resolution
        return cells[int(j), int(i)]

    assert [cell(12, 0), cell(12, 5), cell(22, -2.8), cell(1, 0)] == [0, 100, -1, -1]
    assert 100 in (cell(18.95, -2.4), cell(19.05, -2.4))
    obstacles = transformed(
        np.frombuffer(outputs["road/obstacles"].data, np.float32).reshape(-1, 3), drive.camera_to_world(0)
    )
    assert np.any(np.linalg.norm(obstacles - (19, -2.4, 0.6), axis=1) < 0.3)
    assert not np.any((np.abs(obstacles[:, 1]) < 3.5) & (obstacles[:, 0] < 17))


@pytest.mark.parametrize(
    ("node", "name", "value", "topic"),
    [
        ("lidar_depth", "lidar.completion", "bilateral", "lidar/depth"),
        ("lidar_depth", "lidar.completion", "ip_basic", "lidar/depth"),
        *(
            ("stereo_depth", "stereo.backend", name, "stereo/depth")
            for name in methods_of("stereo", configured())
            if " " not in name
        ),
        *(("road_fusion", "road.method", name, "road/mask") for name in methods_of("road", configured())),
    ],
)
def test_each_backend_runs_in_its_node(probe, frame, truth, node, name, value, topic):
    result = Pipeline(configured(**{name: value}))(frame)
    expected = {"lidar/depth": result.lidar.dense, "stereo/depth": result.stereo.depth, "road/mask": result.road.mask}[
        topic
    ]
    assert probe.set(node, name, value).successful
    try:
        got = probe.ask(frame, topics=[topic, "road/status"])
        assert equal(got, topic, expected)
        probe.hears(node, value)
    finally:
        probe.set(node, name, next(default for key, default, _ in configured().entries() if key == name))
    assert (
        iou(plane(got, topic), truth.road) > 0.85
        if node == "road_fusion"
        else relative_error(expected, truth.depth) < 0.03
    )


def test_a_bad_parameter_is_refused_and_changes_nothing(probe, frame, offline):
    assert "planar, bilateral, ip_basic" in probe.set("lidar_depth", "lidar.completion", "magic").reason
    for path in ("/no/such.onnx", "~models/x.onnx"):
        assert f"{path} does not exist" in probe.set("road_fusion", "road.model", path).reason
    assert_like(probe.ask(frame, topics=MAIN), offline)
    probe.hears("road_fusion", "on cpu")
    probe.hears("stereo_depth", "sgm, because no GPU")


@pytest.mark.parametrize("left_over", [["stereo"], ["lidar"]])
def test_it_goes_on_with_the_sensors_that_are_left_and_recovers(probe, frame, offline, left_over):
    degraded = probe.ask(frame.only(left_over), topics=MAIN)
    assert_like(degraded, Pipeline()(frame.only(left_over)))
    assert 0 in degraded["road/grid"].data
    assert status(degraded) == ("degraded", f"this frame lacks {({'lidar', 'stereo'} - {*left_over}).pop()}")
    # The next frame is not kept waiting, so the camera is not yet reported as silent.
    assert (
        status(probe.ask(frame.only(left_over), topics=MAIN, stamp=stamp_of(degraded["road/status"]) + 10**8))[0]
        == "degraded"
    )
    probe.hears("frame_sync", "going on without")
    assert_like(got := probe.ask(frame, topics=MAIN), offline)
    assert status(got) == ("full", "")


def test_the_camera_alone_is_blind_and_wakes_monocular_depth(probe, frame, offline):
    alone, expected = frame.only([]), Pipeline()(frame.only([]))
    first = probe.ask(alone, topics=["road/mask", "road/status"])
    assert equal(first, "road/mask", expected.road.mask)
    # The frame that wakes monocular depth has none, and the next is not kept waiting for it.
    probe.connect()
    probe.ask(alone, topics=["mono/depth", "road/status"])
    probe.connect()
    assert_like(got := probe.ask(alone, topics=MAIN), expected)
    assert (status(first)[0], status(got)[0]) == ("blind", "blind")
    assert 0 not in got["road/grid"].data
    assert_like(probe.ask(frame, topics=MAIN), offline)
    assert "road/obstacles" not in first | got


def test_stamps_that_jump_back_start_afresh(probe, frame, offline):
    for stamp in [5, 6, 7, 2, 3, 4]:
        assert_like(probe.ask(frame, topics=MAIN, stamp=stamp * 10**9), offline)


def test_a_lidar_on_its_own_clock_is_named_and_can_be_corrected(probe, frame, offline):
    def own_clock(messages):
        messages["points"].header.stamp.sec += 37_000

    for _ in range(20):
        stamp = probe.send(frame, own_clock)
        assert probe.spin(lambda stamp=stamp: "road/status" in probe.received[stamp])
        assert status(probe.received[stamp])[0] == "degraded"
        if probe.says("frame_sync", "velodyne_points, whose stamps are +3"):
            break
    probe.hears("frame_sync", "velodyne_points, whose stamps are +3")
    assert probe.set("frame_sync", "sync.lidar_offset", -37_000).successful
    try:
        assert_like(probe.ask(frame, own_clock, MAIN), offline)
    finally:
        probe.set("frame_sync", "sync.lidar_offset", 0.0)


def test_a_stale_grid_turns_unknown(probe, frame):
    grids = []
    subscription = probe.node.create_subscription(OUTPUTS["road/grid"], "road/grid", grids.append, 10)
    probe.connect()
    probe.ask(frame, topics=MAIN)
    assert probe.set("road_fusion", "grid.lifetime", 0.3).successful
    assert probe.spin(lambda: len(grids) == 2)
    probe.set("road_fusion", "grid.lifetime", 60.0)
    probe.node.destroy_subscription(subscription)
    assert [set(grid.data) for grid in grids] == [{-1, 0, 100}, {-1}]


def test_a_grid_that_cannot_be_placed_turns_unknown_and_is_never_full(probe, frame):
    assert 0 in probe.ask(frame, topics=MAIN)["road/grid"].data
    assert probe.set("road_fusion", "grid.frame", "map").successful
    try:
        got = probe.ask(frame, topics=MAIN)
    finally:
        probe.set("road_fusion", "grid.frame", "")
    probe.connect()
    assert set(got["road/grid"].data) == {-1}
    assert status(got)[0] == "degraded"
    assert "pose in 'map'" in status(got)[1]


def test_a_frame_that_is_seconds_old_is_blind(probe, frame):
    probe.ask(frame, topics=MAIN)
    got = probe.ask(frame, topics=MAIN, stamp=time.time_ns() - 3 * 10**9)
    probe.ask(frame, topics=MAIN)
    assert status(got)[0] == "blind"
    assert "s old" in status(got)[1]
    assert "road/obstacles" not in got
    assert set(got["road/grid"].data) == {-1}


def test_a_frozen_right_camera_is_lost_until_it_moves(probe, drive, frame):
    frames = [replace(drive.frame(index), right=frame.right) for index in range(4)] + [drive.frame(3)]
    answers = [probe.ask(one, topics=MAIN, stamp=10**11 + index * 10**8) for index, one in enumerate(frames)]
    assert "right image is frozen" in status(answers[3])[1]
    assert "stereo/depth" not in answers[3]
    assert "stereo/depth" in answers[4]


def test_messages_without_stamps_are_matched_by_arrival(probe, frame, offline):
    def unstamped(messages):
        for message in messages.values():
            message.header = header_at(0, message.header.frame_id)

    def answers():
        return [got for stamp, got in probe.received.items() if stamp > start and "stereo/depth" in got]

    assert probe.set("frame_sync", "sync.stereo_tolerance", 0.1).successful
    start = time.time_ns()
    probe.send(frame, unstamped)
    assert probe.spin(answers)
    probe.set("frame_sync", "sync.stereo_tolerance", 0.01)
    assert equal(answers()[0], "stereo/depth", offline.stereo.depth)


def test_a_killed_node_is_bridged_and_restarted(running, frame, offline):
    probe, processes = running
    processes["lidar_depth"].send_signal(signal.SIGKILL)
    processes["lidar_depth"].wait()
    got = probe.ask(frame, topics=MAIN)
    assert equal(got, "fused/depth", Pipeline()(frame.only(["stereo"])).fused.depth)
    assert status(got)[0] == "degraded"
    processes.restart_crashed()
    probe.connect()
    assert_like(probe.ask(frame, topics=MAIN), offline)


def test_one_process_gives_the_same_pixels_and_goes_on_without_a_sensor(ros, frame, truth, offline, tmp_path):
    own = replace(frame.only([]), depth=truth.depth)
    with Probe(MAIN, inputs=INPUTS) as probe, pipeline_for(probe, frame, tmp_path, single_process=True) as processes:
        assert len(processes) == 1
        assert_like(probe.ask(frame), offline)
        assert probe.node.count_subscribers(f"/{probe.namespace}/lidar/depth") == 0
        assert_like(got := probe.ask(own), Pipeline()(own))
        assert relative_error(plane(got, "fused/depth"), truth.depth) < 1e-5
        zeros = probe.ask(replace(own, depth=0 * truth.depth), topics=["road/status"])
        assert status(zeros)[0] == "blind"
        assert probe.set("road_fusion", "road.method", "geometric").successful
        assert_like(probe.ask(frame), Pipeline(configured(road__method="geometric"))(frame))


def test_idle_nodes_drop_their_inputs_and_a_best_effort_driver_connects(ros, frame, offline, tmp_path):
    with Probe([], qos_profile_sensor_data) as probe, pipeline_for(probe, frame, tmp_path):
        probe.hears("frame_sync", "idle")
        assert probe.publishers["left_image"].get_subscription_count() == 0
        subscription = probe.listen("fused/depth")
        probe.connect()
        assert equal(probe.ask(frame), "fused/depth", offline.fused.depth)
        probe.hears("depth_fusion", "lidar,stereo")
        assert probe.says("mono_depth", "idle")
        assert probe.says("road_fusion", "idle")
        probe.node.destroy_subscription(subscription)
        assert probe.spin(lambda: probe.publishers["left_image"].get_subscription_count() == 0)


def test_compressed_images_and_a_latched_info_work(ros, frame, offline, tmp_path):
    with Probe(MAIN, inputs=["points", "odom"]) as probe:
        for side in ("left", "right"):
            probe.topics[f"{side}_image"] += "/compressed"
            probe.publishers[f"{side}_image"] = probe.node.create_publisher(
                CompressedImage, probe.topics[f"{side}_image"], 10
            )
            latched = probe.node.create_publisher(CameraInfo, probe.topics[f"{side}_info"], LATCHED)
            latched.publish(input_messages(frame, Calibration())[f"{side}_info"])

        def compress(messages):
            for side in ("left", "right"):
                png, header = cv2.imencode(".png", getattr(frame, side))[1], messages.pop(f"{side}_info").header
                messages[f"{side}_image"] = CompressedImage(header=header, format="jpeg", data=payload(png))

        with pipeline_for(probe, frame, tmp_path, single_process=True):
            assert_like(probe.ask(frame, compress), offline)


def test_qos_overrides_apply_and_diagnostics_count_lost_frames(ros, frame, tmp_path):
    with Probe(["stereo/depth"]) as probe:
        left = probe.topics["left_image"]
        overrides = {
            f"qos_overrides.{left}.subscription.reliability": "best_effort",
            f"qos_overrides./{probe.namespace}/road/grid.publisher.durability": "transient_local",
        }
        with pipeline_for(probe, frame, tmp_path, ["stereo"], True, **overrides):
            assert probe.node.get_subscriptions_info_by_topic(left)[0].qos_profile.reliability.name == "BEST_EFFORT"
            assert (
                probe.node.get_publishers_info_by_topic("road/grid")[0].qos_profile.durability.name == "TRANSIENT_LOCAL"
            )
            for tick in [*range(10), *range(60, 64)]:
                probe.send(frame, stamp=10**9 + tick * 10**7)
                probe.spin(lambda: False, 0.1)

            def lost():
                return int(next((v.value for v in probe.statuses["frame_sync"].values if v.key == f"{left} lost"), 0))

            assert probe.spin(lambda: lost() >= 50)
            assert lost() < 60


def test_a_bad_calibration_is_named_and_can_be_mended_while_running(ros, frame, truth, tmp_path):
    (tmp_path / "bad.yaml").write_text("lidar_to_camera: {translation: [0, 0, 0], rotation: [0, 0, 0, 2]}")
    with (
        Probe(["lidar/depth"]) as probe,
        pipeline_for(probe, frame, tmp_path, ["lidar"], True, calibration=str(tmp_path / "bad.yaml")),
    ):
        probe.send(frame)
        probe.hears("frame_sync", "has length 2")
        (tmp_path / "rig.yaml").replace(tmp_path / "bad.yaml")
        assert relative_error(plane(probe.ask(frame), "lidar/depth"), truth.depth) < 0.005


def test_a_node_runs_alone_with_its_frame_topics_remapped(ros, frame, offline, tmp_path):
    save_calibration(Calibration(frame.lidar_to_camera), tmp_path / "rig.yaml")
    with Probe(["lidar/depth"]) as probe:
        remapped = {"frame/left/camera_info": "left_info", "frame/points": "points", "/odom": "odom"}
        arguments = [f"__ns:=/{probe.namespace}", *(f"{old}:={probe.topics[new]}" for old, new in remapped.items())]
        command = [sys.executable, "-m", "ros_road_depth.ros.nodes.lidar_depth", "--ros-args"]
        command += [word for remapping in arguments for word in ("-r", remapping)]
        with subprocess.Popen([*command, "-p", f"calibration:={tmp_path / 'rig.yaml'}"]) as node:
            try:
                probe.names = ["lidar_depth"]
                probe.connect()
                assert equal(probe.ask(frame), "lidar/depth", offline.lidar.dense)
            finally:
                node.terminate()


def test_monocular_depth_keeps_the_measured_height_when_the_other_sensors_are_lost(ros, drive, tmp_path):
    high, pipeline = replace(drive, camera_height=2.4), Pipeline()
    frames, truth = [high.frame(0), high.frame(1).only([])], high.truth(1)
    expected = [pipeline(frame) for frame in frames][1].mono
    road = np.where(truth.road, truth.depth, np.nan)
    assert relative_error(expected, road, 15) < 0.1 < relative_error(Pipeline()(frames[1]).mono, road, 15)
    with Probe(["mono/depth", "road/mask"]) as probe, pipeline_for(probe, frames[0], tmp_path, single_process=True):
        answers = [probe.ask(frame, stamp=frame.stamp) for frame in frames]
    assert equal(answers[1], "mono/depth", expected)
