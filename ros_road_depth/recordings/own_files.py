"""Result files that say themselves that we wrote them, so that no list of them can be lost or out of date."""

import struct
import zlib
from collections.abc import Iterable
from pathlib import Path

_KEY = b"ros_road_depth"
# A text chunk goes between a PNG's header and the rest, and a comment before a PCD's header.
_PLACES = {".png": 33, ".pcd": 0}
_BLOCK = 2**20


def signed(content: bytes, path: Path) -> bytes:
    """A PNG or PCD file that is to be saved as `path`."""
    place = _PLACES[path.suffix]
    return content[:place] + _signature([content[place:]], path) + content[place:]


def sign_video(file: Path, path: Path) -> None:
    """`file` is an MP4 that is to be renamed to `path`. Players pass over the `free` box at its end."""
    signature = _signature(_blocks(file, 0, file.stat().st_size), path)
    with file.open("ab") as video:
        video.write(signature)


def is_ours(path: Path) -> bool:
    """False for a file that is absent, somebody else's, or one of ours that was edited or renamed."""
    if not path.is_file() or (size := path.stat().st_size) < (length := len(_signature([], path))):
        return False
    place = _PLACES.get(path.suffix, size - length)
    sealed = _blocks(path, place + length, size) if path.suffix in _PLACES else _blocks(path, 0, place)
    found = b"".join(_blocks(path, place, place + length))
    return _KEY in found and found == _signature(sealed, path)


def _signature(content: Iterable[bytes], path: Path) -> bytes:
    checksum = zlib.crc32(path.stem.encode(errors="replace"))
    for block in content:
        checksum = zlib.crc32(block, checksum)
    seal = b"%08x" % checksum
    if path.suffix == ".pcd":
        return b"# %s %s\n" % (_KEY, seal)
    text = _KEY + b"\0" + seal
    if path.suffix == ".png":
        return struct.pack(">I", len(text)) + b"tEXt" + text + struct.pack(">I", zlib.crc32(b"tEXt" + text))
    return struct.pack(">I", len(text) + 8) + b"free" + text


def _blocks(path: Path, start: int, end: int) -> Iterable[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        for offset in range(start, end, _BLOCK):
            yield file.read(min(_BLOCK, end - offset))
