"""Opening bags as recorders leave them: cut off by a power loss, or compressed and without their metadata."""

import logging
import shutil
import struct
import sys
from pathlib import Path

import yaml

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_MAGIC = b"\x89MCAP0\r\n"
_ZSTD = b"\x28\xb5\x2f\xfd"
_FOOTER, _DATA_END = 0x02, 0x0F
_log = logging.getLogger(__name__)


def has_usable_metadata(folder: Path) -> bool:
    """A recorder that lost power leaves no metadata.yaml or an empty one, and some leave its storage id blank."""
    try:
        with (folder / "metadata.yaml").open("rb") as file:
            return bool(yaml.safe_load(file)["rosbag2_bagfile_information"]["storage_identifier"])
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return False


def uncompressed(message: bytes) -> bytes:
    """Without its metadata, only their first bytes tell that a bag's messages were compressed one by one."""
    return zstd.decompress(message) if message[: len(_ZSTD)] == _ZSTD else message


def readable(path: Path, scratch: Path) -> Path:
    """The file itself, or a mended copy in `scratch`."""
    if path.suffix == ".zstd":
        with zstd.open(path) as packed, (scratch / path.stem).open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        return scratch / path.stem
    if path.suffix != ".mcap" or (end := _end_of_whole_records(path)) is None:
        return path
    _log.warning("%s was cut off: reading its first %d bytes, which are whole", path, end)
    copy = Path(shutil.copyfile(path, scratch / path.name))
    with copy.open("r+b") as file:
        file.seek(end)
        file.write(struct.pack("<BQI", _DATA_END, 4, 0) + struct.pack("<BQQQI", _FOOTER, 20, 0, 0, 0) + _MAGIC)
        file.truncate()
    return copy


def _end_of_whole_records(path: Path) -> int | None:
    """None if the file is complete, or no MCAP at all."""
    size, end = path.stat().st_size, len(_MAGIC)
    with path.open("rb") as file:
        if file.read(end) != _MAGIC or (file.seek(-end, 2) and file.read() == _MAGIC):
            return None
        while end + 9 <= size:
            file.seek(end)
            kind, length = struct.unpack("<BQ", file.read(9))
            if kind in (0, _DATA_END) or end + 9 + length > size:
                break
            end += 9 + length
    return end
