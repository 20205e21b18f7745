"""Result images that say themselves that we wrote them, so that no list of them can be lost or out of date."""

import struct
import zlib
from pathlib import Path

# A text chunk goes between a PNG's header and the rest.
_HEADER_BYTES, _KEY = 33, b"tEXtros_road_depth\0"


def signed(png: bytes, name: str, note: str) -> bytes:
    chunk = _KEY + f"{_seal(png[_HEADER_BYTES:], name)} {note}".encode()
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return png[:_HEADER_BYTES] + framed + png[_HEADER_BYTES:]


def note_in(path: Path) -> str | None:
    """None for a file that is absent, somebody else's, or one of ours that was edited or renamed."""
    content = path.read_bytes()[_HEADER_BYTES:] if path.is_file() else b""
    if not content.startswith(_KEY, 4):
        return None
    end = 8 + int.from_bytes(content[:4], "big")
    seal, _, note = content[4 + len(_KEY) : end].decode("latin-1").partition(" ")
    return note if seal == _seal(content[end + 4 :], path.stem) else None


def _seal(pixels: bytes, name: str) -> str:
    return f"{zlib.crc32(pixels, zlib.crc32(name.encode(errors='replace'))):08x}"
