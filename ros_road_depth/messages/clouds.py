"""Point cloud messages to and from arrays."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField
from sensor_msgs_py.point_cloud2 import read_points
from std_msgs.msg import Header

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.scan import Scan, check_point_count
from ros_road_depth.geometry.transforms import transformed
from ros_road_depth.messages.headers import header_at, payload, stamp_of, unpadded
from ros_road_depth.support.arrays import Array

TIME_FIELDS = ("time", "t", "timestamp", "time_stamp", "offset_time")
MAX_SWEEP_SECONDS = 1.0
_FIELD_BYTES = dict(enumerate([1, 1, 2, 2, 4, 4, 4, 8], start=1))
# A Scan's own layout, which needs no copy.
_PACKED = np.dtype([(name, np.float32) for name in ("x", "y", "z", "time")])


@dataclass(frozen=True)
class Sweep:
    """A decoded cloud. The scan's times count from `stamp`; `header` is stamped at the middle of the sweep."""

    header: Header
    stamp: int
    scan: Scan
    timed: bool

    def moved(self, transform: Array, frame: str) -> "Sweep":
        """Missing returns that were zero become NaN, or they would pass for returns at the old origin."""
        points = _moved(self.scan.points, transform)
        points[(self.scan.points[:, 0] == 0) & (self.scan.points[:, 1] == 0), :3] = np.nan
        return replace(self, header=header_at(stamp_of(self), frame), scan=Scan(points))

    def facing(self, lidar_to_camera: Array) -> "Sweep":
        """With its header stamped at when the beams faced the camera's way."""
        x, _, z, times = sample_of(self.scan, lidar_to_camera).T
        ahead = times[np.abs(x) < 0.5 * z]
        if not len(ahead):
            return self
        return replace(self, header=header_at(self.stamp + round(float(np.median(ahead)) * 1e9), self.header.frame_id))

    def seen_from(self, stamp: int) -> Scan:
        if stamp == self.stamp:
            return self.scan
        points = self.scan.points.copy()
        points[:, 3] += (self.stamp - stamp) / 1e9
        return Scan(points)


def sample_of(scan: Scan, transform: Array, count: int = 2000) -> Array:
    """About `count` of its returns, in other axes."""
    # An odd step does not keep to the same few rings of a cloud that lists them in turn.
    points = scan.points[:: len(scan.points) // count | 1]
    return _moved(points[np.isfinite(points).all(axis=1) & points[:, :3].any(axis=1)], transform)


def _moved(points: Array, transform: Array) -> Array:
    with np.errstate(all="ignore"):
        return Scan.from_xyz(transformed(points[:, :3], transform), points[:, 3]).points


def decode_cloud(message: PointCloud2, offset: float = 0.0) -> Sweep:
    """`offset` is in seconds, from the LiDAR's clock to the camera's."""
    stamp = stamp_of(message) + round(offset * 1e9)
    header = header_at(stamp, message.header.frame_id)
    check_point_count(message.width * message.height)
    if message.width * message.height == 0:
        return Sweep(header, stamp, Scan.from_xyz(np.empty((0, 3))), True)
    records = _records(message)
    names = records.dtype.names or ()
    with np.errstate(all="ignore"):
        timing = _timing(stamp_of(message), records[names[3]]) if len(names) > 3 else None
        if timing and timing.as_given and records.dtype == _PACKED:
            points = records.view(np.float32).reshape(-1, 4)
        else:
            points = np.empty((len(records), 4), np.float32)
            for column, name in enumerate("xyz"):
                points[:, column] = records[name]
            points[:, 3] = timing.seconds if timing else 0
    if timing is None:
        return Sweep(header, stamp, Scan(points), False)
    middle = stamp + round(timing.middle * 1e9)
    return Sweep(header_at(middle, message.header.frame_id), stamp, Scan(points), True)


def _records(message: PointCloud2) -> Array:
    """x, y, z and the time, if any. Other fields are left out, so that their oddities do not matter."""
    fields = {field.name: field for field in message.fields}
    if not set("xyz") <= set(fields):
        raise InputError(f"the cloud needs the fields x, y and z, but has {', '.join(fields) or 'none'}")
    wanted = [fields[name] for name in ["x", "y", "z", *[name for name in TIME_FIELDS if name in fields][:1]]]
    for field in wanted:
        if field.datatype not in _FIELD_BYTES or field.offset + _FIELD_BYTES[field.datatype] > message.point_step:
            raise InputError(f"the cloud's field {field.name} has an unknown type, or ends past its point_step")
    row_bytes = message.width * message.point_step
    # Drivers often leave row_step unset in a cloud of one row.
    step = message.row_step if message.height > 1 else row_bytes
    packed = PointCloud2(height=message.height, width=message.width, point_step=message.point_step, row_step=row_bytes)
    packed.fields = [PointField(name=f.name, offset=f.offset, datatype=f.datatype, count=1) for f in wanted]
    packed.data = unpadded(message.data, message.height, step, row_bytes, "the cloud")
    # Swapped here, not by the library, which would change the message's own bytes.
    records = read_points(packed)
    return records.view(records.dtype.newbyteorder()) if message.is_bigendian else records


class _Timing(NamedTuple):
    """Seconds from the cloud's stamp."""

    seconds: Array
    middle: float
    as_given: bool


def _timing(stamp: int, given: Array) -> _Timing | None:
    """Seconds or nanoseconds, relative or absolute: the reading that puts the sweep beside its stamp."""
    times = np.ascontiguousarray(given)
    first, last, mended = float(times.min()), float(times.max()), False
    if first == 0 or not np.isfinite(first + last):
        # Missing returns of an organised cloud carry a time of zero or NaN.
        usable = np.isfinite(times) & (times != 0)
        if not usable.any():
            return None
        times = np.nan_to_num(times, posinf=0, neginf=0)
        if times[usable].min() > times.max() / 2:
            times[~usable] = times.max()
        first, last, mended = float(times.min()), float(times.max()), True
    unit = 1e-9 if times.dtype.kind != "f" or last - first > 1000 or last > 1e12 else 1.0
    origin = min((0.0, stamp / 1e9), key=lambda origin: abs((first + last) / 2 * unit - origin))
    if max(abs(first * unit - origin), abs(last * unit - origin)) > MAX_SWEEP_SECONDS:
        return None
    relative_seconds = (unit, origin) == (1, 0)
    seconds = times if relative_seconds else times.astype(np.float64) * unit - origin
    return _Timing(seconds, (first + last) / 2 * unit - origin, relative_seconds and not mended)


def cloud_message(columns: Array, names: tuple[str, ...], header: Header, dense: bool = True) -> PointCloud2:
    """`columns` is N x len(names) float32."""
    fields = [PointField(name=name, offset=4 * i, datatype=PointField.FLOAT32, count=1) for i, name in enumerate(names)]
    message = PointCloud2(header=header, height=1, width=len(columns), fields=fields, is_dense=dense)
    message.point_step, message.row_step, message.data = 4 * len(names), columns.nbytes, payload(columns)
    return message


def scan_message(scan: Scan, header: Header) -> PointCloud2:
    return cloud_message(scan.points, ("x", "y", "z", "time"), header, dense=False)
