"""What other drivers would publish for the same scene. Each function changes a frame's messages in place."""

import cv2
import numpy as np
from sensor_msgs.msg import PointCloud2, PointField

from ros_road_depth.messages.headers import header_at, payload, stamp_of
from ros_road_depth.messages.images import decode_picture

DATATYPES = {"u1": 2, "u2": 4, "u4": 6, "f4": 7, "f8": 8}
XYZ = {"x": ("f4", 0), "y": ("f4", 4), "z": ("f4", 8)}
# Bytes a point, each field's type and offset, what a missing return is, and the last field's unit and origin.
LAYOUTS = {
    "velodyne": (22, {**XYZ, "intensity": ("f4", 12), "ring": ("u2", 16), "time": ("f4", 18)}, None, 1, "end"),
    "ouster": (48, {**XYZ, "intensity": ("f4", 16), "ring": ("u2", 26), "t": ("u4", 20)}, 0, 1e9, "start"),
    "hesai": (26, {**XYZ, "intensity": ("f4", 12), "ring": ("u2", 16), "timestamp": ("f8", 18)}, 0, 1, "epoch"),
    "livox": (26, {**XYZ, "tag": ("u1", 16), "line": ("u1", 17), "timestamp": ("f8", 18)}, None, 1e9, "epoch"),
    "robosense": (32, {**XYZ, "ring": ("u2", 20), "timestamp": ("f8", 24)}, np.nan, 1, "epoch"),
    "big-endian doubles": (
        29,
        {"x": ("f8", 1), "y": ("f8", 9), "z": ("f8", 17), "time": ("f4", 25)},
        np.nan,
        1,
        "start",
    ),
}


def points_of(messages):
    return np.frombuffer(messages["points"].data, np.float32).reshape(-1, 4)


def set_points(messages, points):
    cloud = messages["points"]
    cloud.width, cloud.row_step, cloud.data = len(points), 16 * len(points), payload(points.astype(np.float32))


def laid_out(name):
    step, fields, missing, unit, origin = LAYOUTS[name]

    def change(messages):
        points, order = points_of(messages), "<>"["big" in name]
        seconds, rows = points[:, 3].astype(float), 1 if missing is None else 16
        shift = seconds.max() if origin == "end" else seconds.min()
        stamp = stamp_of(messages["points"]) + round(shift * 1e9)
        formats, offsets = [order + kind for kind, _ in fields.values()], [offset for _, offset in fields.values()]
        count = len(points) if missing is None else rows * (len(points) // rows + 9)
        records = np.zeros(count, {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": step})
        for column, axis in enumerate("xyz"):
            records[axis] = np.append(points[:, column], [missing] * (count - len(points)))
        records[list(fields)[-1]][: len(points)] = unit * (seconds - shift + (origin == "epoch") * stamp / 1e9)
        data = np.pad(records.view(np.uint8).reshape(rows, -1), [(0, 0), (0, 5 * (rows > 1))])
        messages["points"] = PointCloud2(
            header=header_at(stamp, messages["points"].header.frame_id),
            height=rows,
            width=count // rows,
            fields=[PointField(name=n, offset=o, datatype=DATATYPES[k], count=1) for n, (k, o) in fields.items()],
            is_bigendian=order == ">",
            point_step=step,
            row_step=data.shape[1],
            data=payload(data),
        )

    return change


def dual_returns(messages):
    """Most beams report one surface twice; some also pass through to what lies behind."""
    points = points_of(messages)
    second = points.copy()
    second[::37, :3] *= 1.5
    set_points(messages, np.stack([points, second], 1).reshape(-1, 4))


def partial_sweep(messages):
    points = points_of(messages)
    set_points(messages, points[np.abs(points[:, 1]) < 1.5 * points[:, 0]])


def _mosaic(picture):
    mosaic = picture[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = picture[::2, ::2, 2], picture[1::2, 1::2, 0]
    return mosaic


def _uyvy(picture):
    luma, red, blue = cv2.split(cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb))
    blue[:, 1::2] = red[:, ::2]
    return np.dstack([blue, (16 + 0.86 * luma).astype(np.uint8)])


ENCODERS = {
    "rgb8": lambda picture: picture[..., ::-1],
    "bgra8": lambda picture: cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA),
    "mono16": lambda picture: picture[..., 1].astype(np.uint16) << 4,
    "bayer_rggb8": _mosaic,
    "yuv422": _uyvy,
}


def encoded(encoding):
    def change(messages):
        for image in (messages["left_image"], messages["right_image"]):
            pixels = np.ascontiguousarray(ENCODERS[encoding](decode_picture(image)))
            rows = np.pad(pixels.view(np.uint8).reshape(image.height, -1), [(0, 0), (0, 6)])
            image.encoding, image.step, image.data = encoding, rows.shape[1], payload(rows)

    return change


def binned_and_cropped(messages):
    """The images are a binned window of a larger sensor, and R was left unset."""
    for info in (messages["left_info"], messages["right_info"]):
        info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height = 100, 40, 2 * info.width, 2 * info.height
        info.binning_x, info.binning_y, info.width, info.height, info.r = 2, 2, 3000, 2000, np.zeros(9)
        info.p = (np.array([[2, 0, 100], [0, 2, 40], [0, 0, 1]]) @ info.p.reshape(3, 4)).ravel()


def own_right_camera(messages):
    """With its own principal point, TF frame and stamp."""
    image, info = messages["right_image"], messages["right_info"]
    image.data, info.p[2] = payload(np.roll(decode_picture(image), 7, axis=1)), info.p[2] + 7
    image.header = info.header = header_at(stamp_of(image) + 10**6, "right_optical")


def baseline_times(factor):
    def change(messages):
        messages["right_info"].p[3] *= factor

    return change


def uncalibrated(messages):
    messages["left_info"].k, messages["left_info"].p = np.zeros(9), np.zeros(12)


def turned(degrees):
    def change(messages):
        points = points_of(messages).copy()
        points[:, :3] = points[:, :3] @ cv2.Rodrigues(np.radians(degrees))[0].T
        set_points(messages, points)

    return change


def looking_backwards(messages):
    partial_sweep(messages)
    turned((0, 0, 180))(messages)


def black_right_image(messages):
    messages["right_image"].data = payload(np.zeros(len(messages["right_image"].data), np.uint8))
