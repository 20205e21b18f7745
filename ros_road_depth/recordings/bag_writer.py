"""Writing bags that `ros2 bag play` replays."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.serialization import serialize_message
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from ros_road_depth.errors import InputError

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

    def write_static(self, transform: TransformStamped, time: int) -> None:
        """Built through rosbags, because a standalone install has no tf2_msgs."""
        kind = "tf2_msgs/msg/TFMessage"
        entry: Any = self._types.deserialize_cdr(serialize_message(transform), "geometry_msgs/msg/TransformStamped")
        self._write(
            "/tf_static", kind, self._types.serialize_cdr(self._types.types[kind]([entry]), kind), time, _LATCHED
        )

    def _write(self, topic: str, kind: str, content: Any, time: int, *qos: Qos) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._types, offered_qos_profiles=qos
            )
        self._writer.write(self._connections[topic], time, content)


@contextmanager
def new_bag(path: Path) -> Iterator[BagWriter]:
    """One file for `*.mcap`; otherwise a SQLite folder, which Humble plays too. It appears only when complete."""
    if path.exists():
        raise InputError(f"{path} exists already: remove it, or choose another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    single = path.suffix == ".mcap"
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        folder = Path(scratch) / path.stem
        with Writer(
            folder, version=8, storage_plugin=StoragePlugin.MCAP if single else StoragePlugin.SQLITE3
        ) as writer:
            yield BagWriter(writer)
        (next(folder.glob("*.mcap")) if single else folder).rename(path)
