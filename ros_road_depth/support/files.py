"""Images and scans on disk, in KITTI's formats."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.support.arrays import Array

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")


def files_by_stem(folder: Path, suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() in suffixes}


def in_natural_order(names: Iterable[str]) -> list[str]:
    """2 comes before 10, and 1.25 before 1.5, as in names that are times."""
    return sorted(names, key=lambda name: (re.sub(r"(?<![.\d])\d+", lambda number: number[0].zfill(30), name), name))


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR) -> Array:
    content = np.fromfile(path, np.uint8)
    return decompress(content, str(path), flags)


def decompress(content: Array, name: str, flags: int = cv2.IMREAD_COLOR) -> Array:
    try:
        image = cv2.imdecode(content, flags)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{name} is not a whole PNG or JPEG image of at most 16 megapixels")
    return image


def write_whole(path: Path, content: bytes) -> None:
    """An interrupted write leaves no file behind."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A folder in which to make what is renamed to `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        yield Path(scratch)


def png_of(image: Array) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def write_png(path: Path, image: Array) -> None:
    write_whole(path, png_of(image))


def read_fixed_point(path: Path) -> Array:
    """Depth or disparity stored as value x 256, with 0 for unknown."""
    stored = read_image(path, cv2.IMREAD_UNCHANGED)
    return np.where(stored > 0, stored / 256, np.nan).astype(np.float32)


def to_fixed_point(values: Array) -> Array:
    """What 16 bits cannot hold becomes unknown, never a smaller number."""
    scaled = np.rint(values * 256)
    return np.where((scaled > 0) & (scaled <= 65535), scaled, 0).astype(np.uint16)
