"""The real node processes, through real topics."""

import signal
from dataclasses import replace
from itertools import cycle

import cv2
import numpy as np
import pytest
from probe import Probe, pipeline_for
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from scenes import configured, iou, relative_error
from sensor_msgs.msg import CameraInfo, CompressedImage

from ros_road_depth.fusion.flying import flying
from ros_road_depth.geometry.calibration import CAMERA_FRAME, Calibration, quaternion_rotation
from ros_road_depth.geometry.transforms import transformed
from ros_road_depth.messages.frames import input_messages
from ros_road_depth.messages.headers import header_at, payload, stamp_of
from ros_road_depth.messages.images import decode_picture, decode_plane
from ros_road_depth.messages.outputs import OUTPUTS
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.tools.methods import methods_of

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def plane(outputs, topic):
    return decode_plane(outputs[topic], "32FC1" if topic.endswith("depth") else "mono8")


def equal(outputs, topic, expected):
    return topic in outputs and np.array_equal(plane(outputs, topic), expected, equal_nan=True)


def like(result):
    return lambda outputs: (
        equal(outputs, "fused/depth", result.fused.depth) and equal(outputs, "road/mask", result.road.mask)
    )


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
def outputs(running, frame, offline):
    return running[0].feed(frame, lambda got: set(OUTPUTS) <= set(got) and like(offline)(got))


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
        assert message.header.frame_id == CAMERA_FRAME
        if hasattr(message, "encoding") or topic.endswith("camera_info"):
            assert (message.width, message.height) == frame.camera.size
    assert outputs["road/camera_info"].p[0] == frame.camera.fx


def test_nodes_and_offline_pipeline_give_the_same_pixels(outputs, offline):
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
        got = probe.feed(frame, lambda got: equal(got, topic, expected))
        assert probe.spin(lambda: probe.says(node, value))
    finally:
        probe.set(node, name, next(default for key, default, _ in configured().entries() if key == name))
    assert (
        iou(plane(got, topic), truth.road) > 0.85
        if node == "road_fusion"
        else relative_error(expected, truth.depth) < 0.03
    )


def test_a_bad_parameter_is_refused_and_changes_nothing(probe, frame, offline):
    assert "planar, bilateral, ip_basic" in probe.set("lidar_depth", "lidar.completion", "magic").reason
    assert "does not exist" in probe.set("road_fusion", "road.model", "/no/such.onnx").reason
    assert probe.feed(frame, like(offline))
    assert probe.spin(lambda: probe.says("road_fusion", "on cpu") and probe.says("stereo_depth", "sgm, because no GPU"))


@pytest.mark.parametrize("left_over", [["stereo"], ["lidar"], []])
def test_it_goes_on_with_the_sensors_that_are_left_and_recovers(probe, frame, offline, left_over):
    expected = Pipeline()(frame.only(left_over))
    degraded = probe.feed(
        frame.only(left_over), lambda got: {"road/grid", "road/status"} <= set(got) and like(expected)(got)
    )
    assert (0 in degraded["road/grid"].data) == bool(left_over)
    assert degraded["road/status"].status[0].message == ("degraded" if left_over else "blind")
    probe.feed(frame.only(left_over), lambda _: probe.says("frame_sync", "going on without"))
    assert probe.feed(frame, like(offline))


def test_stamps_that_jump_back_start_afresh(probe, frame, offline):
    for _ in range(15):
        probe.feed(frame, lambda got: "road/mask" in got)
    stamps = []
    for stamp in range(10**9, 5 * 10**9, 10**8):
        stamps.append(probe.send(frame, stamp=stamp))
        if probe.spin(lambda: any(like(offline)(probe.received[s]) for s in stamps), 0.5):
            break
    assert any(like(offline)(probe.received[stamp]) for stamp in stamps)


def test_a_lidar_on_its_own_clock_is_named_and_can_be_corrected(probe, frame, offline):
    def own_clock(messages):
        messages["points"].header.stamp.sec += 37

    def offset_is_named(_):
        return probe.says("frame_sync", "velodyne_points, whose stamps are +3")

    probe.feed(frame, offset_is_named, own_clock)
    assert probe.set("frame_sync", "sync.lidar_offset", -37).successful
    try:
        assert probe.feed(frame, like(offline), own_clock)
    finally:
        probe.set("frame_sync", "sync.lidar_offset", 0.0)


def test_a_stale_grid_turns_unknown(probe, frame):
    got = probe.feed(frame, lambda got: "road/grid" in got)
    assert probe.spin(lambda: set(probe.received[max(probe.received)].get("road/grid", got["road/grid"]).data) == {-1})


def test_a_frozen_right_camera_is_lost_until_it_moves(probe, drive, frame):
    moving = cycle([drive.frame(1), drive.frame(2)])

    def freeze(messages):
        source = input_messages(next(moving), Calibration())
        messages["left_image"].data = source["left_image"].data

    probe.feed(frame, lambda got: probe.says("frame_sync", "right image is frozen") and "road/mask" in got, freeze)
    assert probe.feed(drive.frame(3), lambda got: "stereo/depth" in got)


def test_a_cameras_own_depth_stands_in_for_stereo(probe, frame, truth):
    own = replace(frame.only([]), depth=truth.depth)
    got = probe.feed(own, like(Pipeline()(own)))
    assert relative_error(plane(got, "fused/depth"), truth.depth) < 1e-5


def test_messages_without_stamps_are_matched_by_arrival(probe, frame, offline):
    def unstamped(messages):
        for message in messages.values():
            message.header = header_at(0, message.header.frame_id)

    def answered(_):
        return any(
            stamp > 10**18 and "lidar/depth" in got and "stereo/depth" in got for stamp, got in probe.received.items()
        )

    probe.feed(frame, answered, unstamped)
    arrived = [stamp for stamp in probe.received if stamp > 10**18]
    assert any(equal(probe.received[stamp], "stereo/depth", offline.stereo.depth) for stamp in arrived)


def test_a_killed_node_is_bridged_and_restarted(running, frame, offline):
    probe, processes = running
    processes["lidar_depth"].send_signal(signal.SIGKILL)
    processes["lidar_depth"].wait()
    assert probe.feed(frame, like(Pipeline()(frame.only(["stereo"]))))
    processes.restart_crashed()
    assert probe.feed(frame, like(offline))


def test_one_process_gives_the_same_pixels_and_goes_on_without_a_sensor(ros, frame, offline, tmp_path):
    with (
        Probe(["fused/depth", "road/mask"]) as probe,
        pipeline_for(probe, frame, tmp_path, single_process=True) as processes,
    ):
        assert len(processes) == 1
        assert probe.feed(frame, like(offline))
        assert probe.node.count_subscribers(f"/{probe.namespace}/lidar/depth") == 0
        assert probe.feed(frame.only([]), like(Pipeline()(frame.only([]))))
        assert probe.set("road_fusion", "road.method", "geometric").successful
        assert probe.feed(frame, like(Pipeline(configured(road__method="geometric"))(frame)))


def test_idle_nodes_drop_their_inputs_and_a_best_effort_driver_connects(ros, frame, truth, tmp_path):
    with Probe([], qos_profile_sensor_data) as probe, pipeline_for(probe, frame, tmp_path):
        assert probe.spin(lambda: probe.says("frame_sync", "idle") and probe.says("road_fusion", "idle"))
        assert probe.publishers["left_image"].get_subscription_count() == 0
        subscription = probe.listen("fused/depth")
        got = probe.feed(frame, lambda got: "fused/depth" in got and probe.says("depth_fusion", "lidar,stereo"))
        assert relative_error(plane(got, "fused/depth"), truth.depth) < 0.02
        assert probe.spin(lambda: probe.says("mono_depth", "idle") and probe.says("road_fusion", "idle"))
        assert probe.feed(frame.only([]), like_mono(frame))
        probe.node.destroy_subscription(subscription)
        assert probe.spin(lambda: probe.publishers["left_image"].get_subscription_count() == 0)


def test_compressed_images_and_a_latched_info_work(ros, frame, offline, tmp_path):
    with Probe(["road/mask", "fused/depth"]) as probe:
        for side in ("left", "right"):
            probe.topics[f"{side}_image"] += "/compressed"
            probe.publishers[f"{side}_image"] = probe.node.create_publisher(
                CompressedImage, probe.topics[f"{side}_image"], 10
            )
            probe.node.destroy_publisher(probe.publishers[f"{side}_info"])
            latched = probe.node.create_publisher(CameraInfo, probe.topics[f"{side}_info"], LATCHED)
            latched.publish(input_messages(frame, Calibration())[f"{side}_info"])

        def compress(messages):
            for side in ("left", "right"):
                png, header = cv2.imencode(".png", getattr(frame, side))[1], messages.pop(f"{side}_info").header
                messages[f"{side}_image"] = CompressedImage(header=header, format="jpeg", data=payload(png))

        with pipeline_for(probe, frame, tmp_path):
            assert probe.feed(frame, like(offline), compress)


def like_mono(frame):
    expected = Pipeline()(frame.only([])).fused.depth
    return lambda got: equal(got, "fused/depth", expected)


def test_qos_overrides_apply_and_diagnostics_count_lost_frames(ros, frame, tmp_path):
    with Probe(["stereo/depth"]) as probe:
        left = probe.topics["left_image"]
        overrides = {
            f"qos_overrides.{left}.subscription.reliability": "best_effort",
            f"qos_overrides./{probe.namespace}/road/grid.publisher.durability": "transient_local",
        }
        with pipeline_for(probe, frame, tmp_path, ["stereo"], **overrides):
            probe.feed(frame, lambda got: "stereo/depth" in got)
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
        pipeline_for(probe, frame, tmp_path, ["lidar"], calibration=str(tmp_path / "bad.yaml")),
    ):
        probe.feed(replace(frame, right=None), lambda _: probe.says("lidar_depth", "has length 2"))
        (tmp_path / "rig.yaml").replace(tmp_path / "bad.yaml")
        got = probe.feed(frame, lambda got: "lidar/depth" in got)
        assert relative_error(plane(got, "lidar/depth"), truth.depth) < 0.005
