"""What real drivers and converters send gives the same frames as a plain recording, or is named."""

import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest
from drivers import points_of, set_points
from hypothesis import given
from hypothesis import strategies as st
from probe import UNHURRIED, Probe, pipeline_for
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, Writer
from scenes import SMALL, configured, road_depth, texture
from sensor_msgs.msg import CompressedImage, Image

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration import Calibration, load_calibration, save_calibration
from ros_road_depth.geometry.scan import Scan
from ros_road_depth.geometry.transforms import LEVEL_TO_OPTICAL, rigid, transformed, turned
from ros_road_depth.health.upright import fault_of_mounting
from ros_road_depth.messages.clouds import Sweep, scan_message
from ros_road_depth.messages.frames import input_messages
from ros_road_depth.messages.headers import header_at, payload
from ros_road_depth.messages.images import decode_depth, decode_picture, decode_plane
from ros_road_depth.messages.poses import transform_message
from ros_road_depth.messages.sectors import SectorJoiner
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.bag_file import _ROS2_TYPES as TYPES
from ros_road_depth.recordings.bag_topics import Inputs
from ros_road_depth.recordings.bag_writer import new_bag
from ros_road_depth.recordings.kitti import read_velodyne
from ros_road_depth.recordings.recording import PERIOD, START
from ros_road_depth.recordings.sources import open_calibration, open_recording
from ros_road_depth.ros.processes import running_nodes
from ros_road_depth.support.bit_depth import BitDepth

CAMERA = Calibration().camera_frame
MOUNT = rigid(turned((0, 2, 30))[:3, :3], (0.8, -0.3, 1.7))
PICTURE = texture(40, 48)


def bag_of(path, frame, change=lambda messages: None, links=None, moving=(), topics=INPUTS, late=0):
    """Two frames. `links` and `moving` hold (child, parent, transform); the moving ones come 100 ms late."""
    links = [("velodyne", CAMERA, frame.lidar_to_camera)] if links is None else links
    with new_bag(path) as bag:
        bag.write_static([transform_message(pose, child, parent, 0) for child, parent, pose in links], START)
        for stamp in (START, START + PERIOD):
            messages = input_messages(replace(frame, stamp=stamp, motion=None), Calibration())
            change(messages)
            for name, message in messages.items():
                bag.write(topics[name], message, stamp + late * (name == "points"))
            for child, parent, pose in moving:
                bag.write_moving(transform_message(pose, child, parent, stamp), stamp + PERIOD)
    return path


def frames_of(bag, calibration=None, **changes):
    return [entry.load() for entry in open_recording(str(bag), calibration, settings=configured(**changes))]


def in_frame(name, pose):
    def change(messages):
        points = points_of(messages).copy()
        points[:, :3] = transformed(points[:, :3], pose)
        set_points(messages, points)
        messages["points"].header.frame_id = name

    return change


def assert_same_lidar(frames, frame):
    assert len(frames) == 2
    for got in frames:
        np.testing.assert_allclose(got.scan.points, frame.scan.points, atol=1e-3)
        np.testing.assert_allclose(got.lidar_to_camera, frame.lidar_to_camera, atol=1e-6)


@pytest.mark.parametrize("name", ["base_link", "odom", "sensor_kit"])
@pytest.mark.parametrize("by_file", [False, True])
def test_a_cloud_in_another_frame_goes_back_to_its_own_lidar(frame, tmp_path, name, by_file):
    own, other = ("velodyne", name, MOUNT), ("a_rear_lidar", "velodyne", rigid(translation=(-2, 0, -1)))
    links = [other, (CAMERA, "velodyne", np.linalg.inv(frame.lidar_to_camera)), *[own] * (name != "odom")]
    bag = bag_of(tmp_path / "a.mcap", frame, in_frame(name, MOUNT), links, [own] * (name == "odom"))
    save_calibration(Calibration(frame.lidar_to_camera), tmp_path / "rig.yaml")
    assert_same_lidar(frames_of(bag, load_calibration(tmp_path / "rig.yaml") if by_file else None), frame)


def test_without_a_lidar_frame_the_returns_still_land_right(frame, tmp_path, caplog):
    links = [(CAMERA, "base_link", MOUNT @ np.linalg.inv(frame.lidar_to_camera))]
    got = frames_of(bag_of(tmp_path / "a.mcap", frame, in_frame("base_link", MOUNT), links))[0]
    result, expected = Pipeline()(got), Pipeline()(replace(frame, motion=None))
    assert np.nanmean(np.abs(result.lidar.sparse / expected.lidar.sparse - 1)) < 0.01
    assert (result.status, "named like a LiDAR" in caplog.text) == ("full", True)


@pytest.mark.parametrize(
    ("names", "cloud", "cause"),
    [
        ("lidar_frame: rear_lidar", "velodyne", "is for the frame 'rear_lidar'"),
        ("", "base_link", "say in lidar_frame"),
        ("camera_frame: rear_camera", "velodyne", "is for the camera 'rear_camera'"),
    ],
)
def test_a_file_is_not_applied_to_a_frame_that_it_does_not_name(frame, tmp_path, names, cloud, cause):
    (tmp_path / "rig.yaml").write_text(f"{names}\nlidar_to_camera: {{translation: [0, 0, 0], rotation: [0, 0, 0, 1]}}")
    bag = bag_of(tmp_path / "a.mcap", frame, in_frame(cloud, rigid()), [("rear_camera", CAMERA, MOUNT)])
    got = frames_of(bag, load_calibration(tmp_path / "rig.yaml"))[0]
    assert got.scan is None
    assert cause in got.problems[0]


def test_extrinsics_that_come_late_on_tf_lose_no_frame(frame, tmp_path):
    bag = bag_of(tmp_path / "a.mcap", frame, links=[], moving=[("velodyne", CAMERA, frame.lidar_to_camera)])
    assert_same_lidar(frames_of(bag), frame)
    np.testing.assert_allclose(open_calibration(bag).lidar_to_camera, frame.lidar_to_camera, atol=1e-6)


@pytest.mark.ros_install
def test_the_nodes_take_a_cloud_in_odom_back_by_tf(ros, frame):
    from ros_road_depth.ros.tf import broadcaster

    sensors, inputs, stamp = ("camera", "lidar"), ("left_image", "left_info", "points"), 10**12
    plain = replace(frame.only(sensors), motion=None)
    with (
        Probe(["lidar/sparse_depth"], inputs=inputs) as probe,
        running_nodes(sensors, probe.namespace, probe.topics, UNHURRIED, None, True) as nodes,
    ):
        mount, place = broadcaster(probe.node), broadcaster(probe.node, static=False)
        mount([transform_message(np.linalg.inv(frame.lidar_to_camera), CAMERA, "velodyne", 0)])
        probe.connect(sensors, nodes.check)
        assert probe.spin(lambda: probe.node.count_subscribers("/tf"))
        got = probe.received[probe.send(plain, in_frame("odom", MOUNT), stamp)]
        assert not probe.spin(lambda: got, 0.1)
        place([transform_message(MOUNT, "velodyne", "odom", stamp)])
        assert probe.spin(lambda: got)
    depth, expected = decode_plane(got["lidar/sparse_depth"], "32FC1"), Pipeline()(plain).lidar.sparse
    assert np.isclose(depth, expected, rtol=0.01)[expected > 0].mean() > 0.98


@given(st.sampled_from([2, 3, 4, 12, 75]), st.floats(0, 1), st.sampled_from([1, -1]), st.sampled_from([360, 200]))
def test_sectors_are_joined_into_sweeps_wherever_they_start(count, phase, direction, field):
    turns = np.arange(5 * 1800) / 1800
    bearing = direction * 2 * np.pi * (turns + phase)
    points = Scan.from_xyz(10 * np.column_stack([np.cos(bearing), np.sin(bearing), 0 * bearing])).points
    seen, sweeps = np.cos(bearing) >= np.cos(np.radians(field / 2)) - 1e-9, []
    joiner = SectorJoiner(sweeps.append, lambda: 0.0)
    for index, part in enumerate(np.split(np.arange(len(turns)), 5 * count)):
        stamp = START + index * PERIOD // count
        if seen[part].any():
            joiner.add(Sweep(header_at(stamp, "lidar"), stamp, Scan(points[part[seen[part]]]), False), LEVEL_TO_OPTICAL)
    assert [len(sweep.scan.points) for sweep in sweeps[2:4]] == pytest.approx([5 * field] * 2, abs=2)


def test_a_lidar_with_a_narrow_view_is_held_back_only_once(frame):
    points, sweeps = frame.scan.points[frame.scan.points[:, 0] > np.abs(frame.scan.points[:, 1])], []
    joiner = SectorJoiner(sweeps.append, lambda: 0.0)
    for stamp in START + np.arange(3) * PERIOD:
        joiner.add(Sweep(header_at(int(stamp), "lidar"), int(stamp), Scan(points), True), LEVEL_TO_OPTICAL)
    assert [len(sweep.scan.points) for sweep in sweeps] == [len(points)] * 3


def test_the_nodes_join_sectors_too(ros, frame, tmp_path):
    sensors, inputs = ("camera", "lidar"), ("left_image", "left_info", "points", "odom")
    points, stamp = frame.scan.points, 10**12

    with Probe(["lidar/sparse_depth"], 50, inputs) as probe, pipeline_for(probe, frame, tmp_path, sensors, True):

        def in_sectors(messages):
            del messages["points"]
            for index in range(-2, 2):
                part = points[np.floor(points[:, 3] * 40).clip(-2, 1) == index]
                header = header_at(stamp + index * PERIOD // 4, "velodyne")
                probe.publishers["points"].publish(scan_message(Scan(part - np.float32([0, 0, 0, index / 40])), header))

        got = probe.ask(frame.only(sensors), in_sectors, stamp=stamp)["lidar/sparse_depth"]
    expected = Pipeline()(frame.only(sensors)).lidar.sparse
    assert np.isclose(decode_plane(got, "32FC1"), expected, rtol=0.01)[expected > 0].mean() > 0.98


def image(encoding, content, step, height=40):
    return Image(height=height, width=48, encoding=encoding, step=step, data=payload(content))


def png(pixels, form, prefix=b""):
    return CompressedImage(format=form, data=prefix + cv2.imencode(".png", pixels)[1].tobytes())


@given(st.sampled_from(["rgb16", "bgra16", "16UC3", "8UC3", "8UC4"]), st.sampled_from([10, 12, 16]))
def test_deep_and_generic_colour_encodings_give_the_same_picture(encoding, bits):
    pixels = PICTURE[..., ::-1] if encoding == "rgb16" else PICTURE
    pixels = pixels.astype(np.uint16) << bits - 8 if "16" in encoding else pixels
    if encoding in ("bgra16", "8UC4"):
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA)
    np.testing.assert_array_equal(decode_picture(image(encoding, pixels, pixels[0].nbytes)), PICTURE)


@pytest.mark.parametrize(
    ("encoding", "colour", "step", "height"),
    [("nv21", [240, 90] * 480, 48, 40), ("nv21", [240, 90] * 480, 72, 40), ("nv12", [90, 240] * 480, 48, 60)],
)
def test_planar_yuv_reads_red_as_red(encoding, colour, step, height):
    picture = decode_picture(image(encoding, np.uint8([81] * 1920 + colour), step, height))
    assert picture.shape == (40, 48, 3)
    assert cv2.norm(picture[5, 5], np.uint8([0, 0, 255])) < 4


def test_nv24_keeps_each_pixels_colour():
    planes = cv2.cvtColor(PICTURE // 2 + 64, cv2.COLOR_BGR2YUV)
    picture = decode_picture(image("nv24", np.append(planes[..., 0], planes[..., 1:]), 48))
    assert cv2.absdiff(picture, PICTURE // 2 + 64).max() < 4


@pytest.mark.parametrize("bits", [8, 16])
def test_a_compressed_mosaic_is_the_same_as_a_plain_one(bits):
    mosaic = PICTURE[..., 0].astype(f"u{bits // 8}") * (1 if bits == 8 else 16)
    expected = decode_picture(image(f"bayer_grbg{bits}", mosaic, mosaic[0].nbytes))
    np.testing.assert_array_equal(decode_picture(png(mosaic, f"bayer_grbg{bits}; png compressed ")), expected)


def test_a_16_bit_image_keeps_its_scale_in_the_dark():
    bit_depth, grey = BitDepth(), PICTURE[..., 0].astype(np.uint16)
    bright, dark = (decode_picture(image("mono16", grey * gain, 96), bit_depth) for gain in (16, 2))
    np.testing.assert_array_equal(dark, bright // 8)


def test_every_form_of_depth_gives_the_same_metres():
    metres, notices = np.linspace(1, 9, 1920, dtype=np.float32).reshape(40, 48), []
    millimetres, inverse = np.rint(1000 * metres).astype(np.uint16), np.rint(10100 / metres - 1009).astype(np.uint16)
    for message in (
        image("mono16", millimetres, 96),
        image("32FC1", 1000 * metres, 192),
        png(millimetres, "16UC1; compressedDepth png", bytes(12)),
        png(inverse, "32FC1; compressedDepth png", struct.pack("<iff", 0, 10100, -1009)),
    ):
        np.testing.assert_allclose(decode_depth(message, notices.append), metres, rtol=1e-3)
    assert ["millimetres" in notice for notice in notices] == [True]


def test_a_cameras_own_depth_leaves_out_the_vehicle(frame, truth):
    own = replace(frame.only(["stereo"]), right=None, depth=truth.depth)
    depth = Pipeline(configured(vehicle__front=7.0, vehicle__width=10.0))(own).stereo.depth
    assert np.nanmin(depth[:, 200:440]) > 6.99 > np.nanmin(truth.depth[:, 200:440])


def distorted(messages):
    for side in ("left", "right"):
        messages[f"{side}_info"].d = [-0.2, 0.0, 0.0, 0.0, 0.0]


@pytest.mark.parametrize(
    ("name", "changes", "rectified"),
    [("image_raw", {}, True), ("image_rect", {}, False), ("image_raw", {"camera__rectified": True}, False)],
)
def test_a_topics_name_tells_whether_its_images_are_raw(frame, tmp_path, name, changes, rectified):
    topics = INPUTS | {"left_image": f"/left/{name}", "right_image": f"/right/{name}"}
    got = frames_of(bag_of(tmp_path / "a.mcap", frame, distorted, topics=topics), **changes)[0]
    assert [(got.left != frame.left).any(), (got.right != frame.right).any()] == [rectified] * 2


def as_kitti_converters_write(messages):
    distorted(messages)
    for info in (messages["left_info"], messages["right_info"]):
        info.r, info.p[7], info.p[11] = turned((0.5, 0.4, 0))[:3, :3].ravel(), 0.2, 0.003


def binned_twice(messages):
    for info in (messages["left_info"], messages["right_info"]):
        info.binning_x = info.binning_y = 2


def baseline_on_the_left(messages):
    messages["left_info"].p[3], messages["right_info"].p[3] = messages["right_info"].p[3], 0


@pytest.mark.parametrize("change", [as_kitti_converters_write, binned_twice, baseline_on_the_left])
def test_odd_camera_infos_give_the_same_rig(frame, tmp_path, change):
    topics = INPUTS | {"left_image": "/left/image_raw", "right_image": "/right/image_raw"}
    frames = frames_of(bag_of(tmp_path / "a.mcap", frame, change, topics=topics))
    assert_same_lidar(frames, frame)
    assert (frames[0].camera, frames[0].rig.baseline) == (SMALL, pytest.approx(frame.rig.baseline))
    np.testing.assert_array_equal(frames[0].left, frame.left)


def test_cameras_are_a_pair_only_if_p_says_so(frame, tmp_path, caplog):
    def no_baseline(messages):
        messages["right_info"].p[3] = 0

    topics = {
        name: topic.replace("/left", "/front_left").replace("/right", "/front_right") for name, topic in INPUTS.items()
    }
    assert frames_of(bag_of(tmp_path / "pair.mcap", frame, topics=topics))[0].right is not None
    got = frames_of(bag_of(tmp_path / "sides.mcap", frame, no_baseline, topics=topics))[0]
    assert (got.sensors, got.problems, "no stereo pair" in caplog.text) == ({"camera", "lidar"}, [], True)


def test_a_camera_that_is_not_upright_is_named(truth):
    on_its_side = replace(SMALL, width=SMALL.height, height=SMALL.width)
    assert fault_of_mounting(truth.depth, SMALL) is None
    assert "upside down" in fault_of_mounting(truth.depth[::-1, ::-1], SMALL)
    assert "on its side" in fault_of_mounting(np.rot90(truth.depth), on_its_side)


@pytest.mark.parametrize(
    ("type_name", "decoder"),
    [
        ("ouster_sensor_msgs/msg/PacketMsg", "ouster_ros"),
        ("point_cloud_interfaces/msg/CompressedPointCloud2", "point_cloud_transport"),
        ("rslidar_msg/msg/RslidarPacket", "its driver"),
    ],
)
def test_a_lidar_that_cannot_be_read_is_named_with_its_decoder(type_name, decoder):
    types = {"/image": "sensor_msgs/msg/Image", "/camera_info": "sensor_msgs/msg/CameraInfo", "/top": type_name}
    inputs = Inputs(types | {"/other": "my_msgs/msg/LabelledImage"}, {}, lambda _: None)
    assert (set(inputs.topics), decoder in inputs.unread[0]) == ({"left_image", "left_info"}, True)


def test_livox_messages_compressed_one_by_one_are_read_without_metadata(frame, tmp_path):
    points, kind = frame.scan.points[::400], "livox_ros_driver2/msg/CustomMsg"
    offsets = np.rint(1e9 * (points[:, 3] + 0.05)).clip(0).astype(int).tolist()
    records = [
        TYPES.types[kind.replace("Msg", "Point")](t, *p[:3], 0, 0, 0) for t, p in zip(offsets, points, strict=True)
    ]
    writer = Writer(tmp_path / "livox", version=8)
    writer.set_compression(CompressionMode.MESSAGE, CompressionFormat.ZSTD)
    with Reader(bag_of(tmp_path / "plain", frame)) as reader, writer:
        kinds = {c.topic: kind if c.topic == INPUTS["points"] else c.msgtype for c in reader.connections}
        topics = {topic: writer.add_connection(topic, one, typestore=TYPES) for topic, one in kinds.items()}
        for connection, written, raw in reader.messages():
            if kinds[connection.topic] == kind:
                header = TYPES.deserialize_cdr(raw, connection.msgtype).header
                header.stamp.sec, header.stamp.nanosec = divmod(written - PERIOD // 2, 10**9)
                raw = TYPES.serialize_cdr(TYPES.types[kind](header, 0, 0, 0, np.zeros(3, np.uint8), records), kind)
            writer.write(topics[connection.topic], written, raw)
    metadata = tmp_path / "livox/metadata.yaml"
    metadata.write_text(metadata.read_text().replace("storage_identifier: sqlite3", "storage_identifier: ''"))
    assert_same_lidar(frames_of(tmp_path / "livox"), replace(frame, scan=Scan(points)))


@pytest.mark.parametrize("width", [4, 5])
def test_scans_of_four_and_five_floats_are_told_apart(frame, tmp_path, width):
    xyz = frame.scan.points[:20_000, :3]
    np.pad(xyz, [(0, 0), (0, width - 3)], constant_values=0.5).tofile(tmp_path / "scan.bin")
    np.testing.assert_array_equal(read_velodyne(tmp_path / "scan.bin"), xyz)
    (tmp_path / "scan.bin").write_bytes((tmp_path / "scan.bin").read_bytes()[: -4 * (9 - width)])
    with pytest.raises(InputError, match="cut off"):
        read_velodyne(tmp_path / "scan.bin")


def test_kitti_calibrations_may_have_empty_lines_and_square_matrices(tmp_path):
    square, projection = (" ".join(map(str, one.flat)) for one in (MOUNT, np.c_[SMALL.matrix, np.zeros(3)]))
    (tmp_path / "calib.txt").write_text(f"P2: {projection}\nP3:\nTr_velo_to_cam: {square}\nTr_imu_to_velo:")
    np.testing.assert_allclose(load_calibration(tmp_path / "calib.txt").lidar_to_camera, MOUNT)
    (tmp_path / "calib.txt").write_text(f"P2: {projection}\nTr_velo_to_cam: {' '.join(map(str, MOUNT.T.flat))}")
    with pytest.raises(InputError, match="16 values"):
        load_calibration(tmp_path / "calib.txt")


def test_doctor_tells_lateness_from_a_clock_and_prints_names_as_plain_text(frame, tmp_path, capsys):
    topics = INPUTS | {"points": "/points\x1b[2J\nok"}
    bag = bag_of(tmp_path / "a.mcap", frame, topics=topics, late=9 * PERIOD)
    assert road_depth("doctor", bag, "--out", tmp_path / "doctor.png") == 0
    said = capsys.readouterr().out
    assert r"/points\x1b[2J\nok arrives 0.90 s late" in said
    assert "\x1b" not in said
    assert "lidar_offset" not in said


def test_doctor_lists_the_checks_that_no_frame_passed(frame, tmp_path, capsys):
    noise = replace(frame.only(["stereo"]), left=texture(*SMALL.shape), right=texture(*SMALL.shape, seed=1))
    assert road_depth("doctor", bag_of(tmp_path / "a.mcap", noise), "--out", tmp_path / "doctor.png") == 1
    assert "no frame has a stereo match" in capsys.readouterr().out
    wall = replace(noise, right=None, depth=np.full(SMALL.shape, 3, np.float32))
    assert road_depth("doctor", bag_of(tmp_path / "b.mcap", wall), "--out", tmp_path / "doctor.png") == 1
    assert "no ground was found" in capsys.readouterr().out
