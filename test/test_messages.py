import array

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import SMALL, texture
from sensor_msgs.msg import Image, PointCloud2, PointField

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.camera import Camera, StereoRig
from ros_road_depth.messages.cameras import decode_info, info_message
from ros_road_depth.messages.clouds import decode_cloud
from ros_road_depth.messages.headers import header_at, payload, stamp_of
from ros_road_depth.messages.images import decode_picture

STAMP = 1_700_000_000 * 10**9
HEADER = header_at(STAMP, "sensor")
XYZ = np.random.default_rng(0).uniform(-50, 50, (24, 3)).astype(np.float32)
DATATYPES = {"u2": PointField.UINT16, "u4": PointField.UINT32, "f4": PointField.FLOAT32, "f8": PointField.FLOAT64}


def cloud(columns, gap=0, rows=1, row_padding=0, big_endian=False):
    """`columns` maps a field's name to its type and values."""
    offsets = np.cumsum([gap, *(int(kind[1]) + gap for kind, _ in columns.values())]).tolist()
    formats = ["<>"[big_endian] + kind for kind, _ in columns.values()]
    records = np.zeros(
        len(XYZ), {"names": list(columns), "formats": formats, "offsets": offsets[:-1], "itemsize": offsets[-1]}
    )
    for name, (_, values) in columns.items():
        records[name] = values
    data = np.pad(records.view(np.uint8).reshape(rows, -1), [(0, 0), (0, row_padding)])
    message = PointCloud2(
        header=HEADER, height=rows, width=len(XYZ) // rows, is_bigendian=big_endian, data=payload(data)
    )
    message.point_step, message.row_step = offsets[-1], data.shape[1]
    message.fields = [
        PointField(name=n, offset=o, datatype=DATATYPES[k], count=1)
        for (n, (k, _)), o in zip(columns.items(), offsets, strict=False)
    ]
    return message


def xyz_as(kind):
    return {name: (kind, XYZ[:, axis]) for axis, name in enumerate("xyz")}


@given(st.sampled_from(["f4", "f8"]), st.integers(0, 5), st.sampled_from([1, 2, 8]), st.integers(0, 9), st.booleans())
def test_any_cloud_layout_gives_the_same_points(kind, gap, rows, row_padding, big_endian):
    message = cloud({"ring": ("u2", 7), **xyz_as(kind)}, gap, rows, row_padding, big_endian)
    for _ in range(2):
        np.testing.assert_array_equal(decode_cloud(message).scan.points[:, :3], XYZ)


@pytest.mark.parametrize(
    ("name", "kind", "start", "encode"),
    [
        ("time", "f4", 0.0, lambda t: t),
        ("time", "f4", -0.1, lambda t: t),
        ("t", "u4", 0.0, lambda t: t * 1e9),
        ("timestamp", "f8", -0.1, lambda t: STAMP / 1e9 + t),
        ("timestamp", "f8", 0.0, lambda t: STAMP + t * 1e9),
    ],
)
def test_every_convention_of_point_time_gives_the_same_seconds(name, kind, start, encode):
    seconds = np.linspace(start, start + 0.1, len(XYZ))
    sweep = decode_cloud(cloud({**xyz_as("f4"), name: (kind, encode(seconds))}))
    np.testing.assert_allclose(sweep.seen_from(STAMP + 20_000_000).points[:, 3], seconds - 0.02, atol=1e-5)
    assert stamp_of(sweep) - STAMP == pytest.approx((start + 0.05) * 1e9, abs=1e4)


@pytest.mark.parametrize("times", [0.0, np.nan, np.linspace(500, 500.1, len(XYZ))])
def test_times_that_say_nothing_fall_back_to_the_stamp(times):
    sweep = decode_cloud(cloud({**xyz_as("f4"), "time": ("f8", times)}))
    assert not sweep.timed
    assert not sweep.scan.points[:, 3].any()


@given(st.sampled_from(["width", "height", "point_step", "row_step"]), st.integers(0, 2**32 - 1))
def test_a_cloud_with_a_false_header_is_refused_or_read_within_its_buffer(name, value):
    message = cloud(xyz_as("f4"), rows=2)
    setattr(message, name, value)
    try:
        assert len(decode_cloud(message).scan.points) <= len(XYZ)
    except InputError as error:
        assert any(cause in str(error) for cause in ("claims", "limit", "point_step"))


def image(pixels, encoding, padding=0, big_endian=False):
    rows = np.pad(np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1), [(0, 0), (0, padding)])
    return Image(
        height=len(pixels),
        width=pixels.shape[1],
        encoding=encoding,
        step=rows.shape[1],
        is_bigendian=int(big_endian),
        data=payload(rows),
    )


@given(
    st.sampled_from([("bgr8", [0, 1, 2]), ("rgb8", [2, 1, 0]), ("bgra8", [0, 1, 2, 0]), ("rgba8", [2, 1, 0, 0])]),
    st.integers(0, 7),
)
def test_colour_encodings_and_padded_rows_give_the_same_picture(layout, padding):
    picture = texture(40, 50)
    np.testing.assert_array_equal(decode_picture(image(picture[..., layout[1]], layout[0], padding)), picture)


@given(st.sampled_from([8, 10, 12, 16]), st.booleans())
def test_mono16_is_scaled_by_the_bits_in_use(bits, big_endian):
    grey = texture(40, 50)[..., 0]
    pixels = (grey.astype(np.uint16) << bits - 8).astype(">u2" if big_endian else "<u2")
    np.testing.assert_array_equal(decode_picture(image(pixels, "mono16", big_endian=big_endian))[..., 1], grey)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_patterns_follow_ros_names(pattern):
    mosaic = np.tile(np.array([{"b": 30, "g": 120, "r": 220}[c] for c in pattern], np.uint8).reshape(2, 2), (20, 20))
    assert decode_picture(image(mosaic, f"bayer_{pattern}8"))[10, 10].tolist() == [30, 120, 220]


@pytest.mark.parametrize(("encoding", "order"), [("yuv422", [90, 81, 240, 81]), ("yuv422_yuy2", [81, 90, 81, 240])])
def test_both_yuv_orders_read_red_as_red(encoding, order):
    pixels = np.tile(np.array(order, np.uint8).reshape(1, 2, 2), (40, 20, 1))
    assert cv2.norm(decode_picture(image(pixels, encoding))[5, 5], np.array([0, 0, 255], np.uint8)) < 4


def test_an_image_over_the_limit_is_refused_before_its_data_is_read():
    with pytest.raises(InputError, match="16 megapixels"):
        decode_picture(Image(height=50_000, width=50_000, encoding="bgr8", step=150_000, data=array.array("B")))


def test_binning_and_roi_change_the_camera():
    info = info_message(SMALL, HEADER)
    info.binning_x = info.binning_y = 2
    info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height, info.r = 100, 20, 400, 120, np.zeros(9)
    view = decode_info(info)
    assert view.camera == Camera(200, 60, 190, 190, (SMALL.cx - 100) / 2, (SMALL.cy - 20) / 2)
    np.testing.assert_array_equal(view.rectification, np.eye(4))


def test_the_baseline_is_the_difference_of_both_projections():
    left, right = info_message(SMALL, HEADER), info_message(SMALL, HEADER, StereoRig(SMALL, 0.5, 7.0))
    left.p[3] += 45
    right.p[3] += 45
    assert decode_info(left).rig_with(decode_info(right)) == StereoRig(SMALL, 0.5, 7.0)


@pytest.mark.parametrize(("baseline", "cause"), [(0, "zero"), (-0.5, "swapped"), (540, "millimetres")])
def test_an_impossible_baseline_names_its_cause(baseline, cause):
    with pytest.raises(InputError, match=cause):
        StereoRig(SMALL, baseline)
