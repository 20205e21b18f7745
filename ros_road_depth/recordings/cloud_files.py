"""Point clouds on disk: PCD, PLY, KITTI's .bin and NumPy's .npy."""

import re
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.scan import check_point_count
from ros_road_depth.recordings.kitti import read_velodyne
from ros_road_depth.support.arrays import Array

HEADER_BYTES = 65536
MAX_POINT_BYTES = 256
MAX_FILE_BYTES = 1_000_000_000


def read_cloud(path: Path) -> Array:
    """N x 3."""
    try:
        return _READERS[path.suffix.lower()](path)
    except Exception as error:  # each library has errors of its own
        named = isinstance(error, InputError) and str(path) in str(error)
        raise InputError(str(error) if named else f"the cloud {path} cannot be read: {error}") from error


def pcd_of(xyz: Array, viewpoint: tuple[float, ...] = (0, 0, 0, 1, 0, 0, 0)) -> bytes:
    """`viewpoint` is the sensor's place and its quaternion w, x, y, z."""
    from pypcd4 import Encoding, PointCloud

    cloud, content = PointCloud.from_xyz_points(np.asarray(xyz, np.float32)), BytesIO()
    cloud.metadata.viewpoint = viewpoint  # type: ignore[assignment]
    cloud.save(content, Encoding.BINARY)
    return content.getvalue()


def _header(path: Path, last_line: str) -> list[str]:
    """Read first, because the libraries would load a cloud of any size."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError("it is over the limit of 1 GB")
    with path.open("rb") as file:
        lines = [line.strip() for line in file.read(HEADER_BYTES).decode("latin-1").split("\n")]
    end = next((index for index, line in enumerate(lines) if line.startswith(last_line)), None)
    if end is None:
        raise InputError(f"it has no header that ends in {last_line}")
    return lines[: end + 1]


def _xyz(fields: Any, names: Any) -> Array:
    if not set("xyz") <= set(names):
        raise InputError(f"it needs the fields x, y and z, but has {', '.join(names)}")
    check_point_count(fields["x"].size)
    return np.column_stack([fields[name].ravel() for name in "xyz"])


def _whole(xyz: Array, promised: int) -> Array:
    if len(xyz) != promised:
        raise InputError(f"it holds {len(xyz)} points, and its header says {promised}")
    return xyz


def _read_pcd(path: Path) -> Array:
    from pypcd4 import Encoding, MetaData, PointCloud

    header = MetaData.parse_header(_header(path, "DATA"))
    check_point_count(header.points)
    if np.dot(header.size, header.count) > MAX_POINT_BYTES:
        raise InputError(f"its points are over the limit of {MAX_POINT_BYTES} bytes")
    content = path.read_bytes()
    if header.data == Encoding.ASCII:
        # The library takes exactly one space between values.
        content = b"\n".join(b" ".join(line.split()) for line in content.splitlines())
    records = PointCloud.from_fileobj(BytesIO(content)).pc_data  # type: ignore[arg-type]
    return _whole(_xyz(records, header.fields), header.points)


def _read_ply(path: Path) -> Array:
    from trimesh.exchange.ply import load_ply

    vertices = re.search(r"^element\s+vertex\s+(\d+)", "\n".join(_header(path, "end_header")), re.MULTILINE)
    if vertices is None:
        raise InputError("it has no vertex element")
    check_point_count(count := int(vertices[1]))
    with path.open("rb") as file:
        return _whole(load_ply(file, fix_texture=False, skip_materials=True).get("vertices", np.empty((0, 3))), count)


def _read_npy(path: Path) -> Array:
    values = np.lib.format.open_memmap(path, "r")
    if values.dtype.names:
        return _xyz(values, values.dtype.names)
    if values.ndim == 2 and 3 <= len(values) <= 16 and values.shape[1] > 100:
        values = values.T
    if values.ndim not in (2, 3) or not 3 <= values.shape[-1] <= 16 or values.dtype.kind not in "fi":
        raise InputError(f"it needs a row of numbers x, y, z, … for each point, but is {values.dtype} {values.shape}")
    check_point_count(values[..., 0].size)
    return np.array(values[..., :3]).reshape(-1, 3)


_READERS = {".pcd": _read_pcd, ".ply": _read_ply, ".bin": read_velodyne, ".npy": _read_npy}
CLOUD_SUFFIXES = tuple(_READERS)
