"""Stamps, headers and byte payloads."""

import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from std_msgs.msg import Header

from ros_road_depth.errors import InputError
from ros_road_depth.support.arrays import Array


def nanoseconds(stamp: Time) -> int:
    return int(stamp.sec * 10**9 + stamp.nanosec)


def stamp_of(message: Any) -> int:
    return nanoseconds(message.header.stamp)


def header_at(stamp: int, frame: str) -> Header:
    if not abs(stamp) < 2**31 * 10**9:
        raise InputError(f"{stamp / 1e9:.0f} s is outside the times that a stamp can hold")
    return Header(stamp=Time(sec=stamp // 10**9, nanosec=stamp % 10**9), frame_id=frame)


def payload(values: Array, typecode: str = "B") -> "array.array[int]":
    """Messages check any other sequence byte by byte, which takes hundreds of milliseconds."""
    data = array.array(typecode)
    data.frombytes(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
    return data


def unpadded(data: Any, rows: int, step: int, row_bytes: int, what: str) -> Any:
    """The buffer without padding after its rows, once it is known to be as long as its header claims."""
    if step < row_bytes:
        raise InputError(f"{what} claims rows of {step} bytes, but its width needs {row_bytes}")
    if len(data) < rows * step:
        raise InputError(f"{what} holds {len(data)} bytes, but its header claims {rows * step}")
    if step == row_bytes:
        return data
    return payload(np.frombuffer(data, np.uint8, rows * step).reshape(rows, step)[:, :row_bytes])
