"""The messages in a bag: MCAP, SQLite or ROS 1."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.serialization import deserialize_message
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from ros_road_depth.errors import InputError
from ros_road_depth.messages.headers import header_at, stamp_of
from ros_road_depth.recordings.bag_repair import has_usable_metadata, readable, uncompressed
from ros_road_depth.recordings.bag_topics import Inputs, message_type
from ros_road_depth.recordings.livox import LIVOX_TYPES, livox_cloud, register_livox
from ros_road_depth.recordings.sources import BAG_SUFFIXES

_ROS2_TYPES = get_typestore(Stores.ROS2_HUMBLE)
register_livox(_ROS2_TYPES)


class BagFile:
    def __init__(self, path: Path, topics: Mapping[str, str], strict: bool = True) -> None:
        """Unless `strict`, those of `topics` that the bag lacks are looked for by type."""
        self.path, self._scratch = path, TemporaryDirectory()
        self._parts: list[Path] = []
        with self._open() as reader:
            self.types = {c.topic: c.msgtype for c in reader.connections}
            given = {name: topic for name, topic in topics.items() if strict or topic in self.types}
            self.inputs = Inputs(self.types, given, cache(partial(_first_info, reader)))
            self.topics = self.inputs.topics
            leading = self.topics.get("left_image") or self.topics["points"]
            self.frames = sum(c.msgcount for c in reader.connections if c.topic == leading)
            static = [c for c in reader.connections if c.topic.endswith("tf_static")]
            # No connections would mean all of them.
            records = reader.messages(static) if static else ()
            messages: list[Any] = [reader.deserialize(uncompressed(raw), c.msgtype) for c, _, raw in records]
        self.static_transforms = [one for message in messages for one in _transforms_in(message)]

    def __iter__(self) -> Iterator[tuple[str, int, Any]]:
        """Each input's name, its time of recording, and the message. /tf goes by the name `tf`, as a list."""
        names = {"/tf": "tf", "tf": "tf"} | {topic: name for name, topic in self.topics.items()}
        with self._open() as reader:
            for connection, written, raw in reader.messages([c for c in reader.connections if c.topic in names]):
                if (name := names[connection.topic]) == "tf":
                    yield name, written, _transforms_in(reader.deserialize(uncompressed(raw), connection.msgtype))
                    continue
                message = _message(reader, name, connection.msgtype, raw)
                if not stamp_of(message):
                    message.header = header_at(written, message.header.frame_id)
                yield name, written, message

    @contextmanager
    def _open(self) -> Iterator[AnyReader]:
        try:
            self._parts = self._parts or self._find_parts()
            with AnyReader(self._parts, default_typestore=_ROS2_TYPES) as reader:
                yield reader
        except InputError:
            raise
        except Exception as error:  # each storage format has errors of its own
            raise InputError(f"the bag {self.path} cannot be read: {error}") from error

    def _find_parts(self) -> list[Path]:
        if has_usable_metadata(self.path):
            return [self.path]
        files = [self.path] if self.path.is_file() else sorted(self.path.iterdir())
        return [readable(file, Path(self._scratch.name)) for file in files if file.suffix in BAG_SUFFIXES]


def _message(reader: AnyReader, name: str, type_name: str, raw: bytes) -> Any:
    if type_name in LIVOX_TYPES:
        return livox_cloud(reader.deserialize(uncompressed(raw), type_name))
    cdr = uncompressed(raw) if reader.is2 else _ROS2_TYPES.ros1_to_cdr(raw, type_name)
    return deserialize_message(bytes(cdr), message_type(name, type_name))


def _first_info(reader: AnyReader, topic: str) -> Any:
    records = reader.messages([c for c in reader.connections if c.topic == topic])
    return next((_message(reader, "left_info", c.msgtype, raw) for c, _, raw in records), None)


def _transforms_in(message: Any) -> list[TransformStamped]:
    """Through rosbags' own types, because a standalone install has no tf2_msgs."""
    transforms = []
    for given in message.transforms:
        one = TransformStamped(header=header_at(stamp_of(given), given.header.frame_id))
        one.child_frame_id = given.child_frame_id
        for part, axes in (("translation", "xyz"), ("rotation", "xyzw")):
            for axis in axes:
                setattr(getattr(one.transform, part), axis, float(getattr(getattr(given.transform, part), axis)))
        transforms.append(one)
    return transforms
