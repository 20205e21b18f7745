"""Writing bags that `ros2 bag play` replays."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.serialization import serialize_message
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from ros_road_depth.errors import InputError
from ros_road_depth.support.files import scratch_beside

_TF = "tf2_msgs/msg/TFMessage"
_NEVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    False,
)


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._types = writer, get_typestore(Stores.ROS2_JAZZY)
        self._connections: dict[str, Any] = {}

    def write(self, topic: str, message: Any, time: int) -> None:
        kind = type(message)
        self._write(topic, f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}", serialize_message(message), time)

    def write_static(self, transforms: Sequence[TransformStamped], time: int) -> None:
        """All of them each time, since a latched topic keeps only its last message."""
        self._write("/tf_static", _TF, self._tf_message(transforms), time, _LATCHED)

    def write_moving(self, transform: TransformStamped, time: int) -> None:
        self._write("/tf", _TF, self._tf_message([transform]), time)

    def _tf_message(self, transforms: Sequence[TransformStamped]) -> Any:
        """Built through rosbags, because a standalone install has no tf2_msgs."""
        kind = "geometry_msgs/msg/TransformStamped"
        entries: list[Any] = [self._types.deserialize_cdr(serialize_message(one), kind) for one in transforms]
        return self._types.serialize_cdr(self._types.types[_TF](entries), _TF)

    def _write(self, topic: str, kind: str, content: Any, time: int, *qos: Qos) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._types, offered_qos_profiles=qos
            )
        self._writer.write(self._connections[topic], time, content)


@contextmanager
def new_bag(path: Path, compressed: bool = False) -> Iterator[BagWriter]:
    """One file for `*.mcap`; otherwise a SQLite folder, which Humble plays too. It appears only when complete.

    A `compressed` MCAP has zstd chunks, which every MCAP reader opens.
    """
    if path.exists():
        raise InputError(f"{path} exists already: remove it, or choose another name")
    single = path.suffix.lower() == ".mcap"
    with scratch_beside(path) as scratch:
        folder = scratch / path.stem
        storage = StoragePlugin.MCAP if single else StoragePlugin.SQLITE3
        writer = Writer(folder, version=8, storage_plugin=storage)
        writer.set_compression(CompressionMode.STORAGE if compressed else CompressionMode.NONE, CompressionFormat.ZSTD)
        try:
            with writer:
                yield BagWriter(writer)
        except sqlite3.Error as error:
            raise InputError(f"{path} cannot be written: {error}") from error
        (next(folder.glob("*.mcap")) if single else folder).rename(path)
