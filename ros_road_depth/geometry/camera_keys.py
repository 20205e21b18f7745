"""The cameras in a calibration YAML: in our short form, or as ROS's camera_calibration writes them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration_text import numbers, yaml_of
from ros_road_depth.geometry.camera import MAX_BASELINE
from ros_road_depth.geometry.optics import MODELS, Optics
from ros_road_depth.geometry.transforms import checked_rigid, rigid
from ros_road_depth.support.arrays import Array

CAMERA_KEYS = ("camera", "right_camera")
_SHORT_KEYS = ("matrix", "distortion", "model", "baseline", "size")
_ROS_KEYS = (
    *("image_width", "image_height", "camera_name", "camera_matrix", "distortion_model", "distortion_coefficients"),
    *("rectification_matrix", "projection_matrix", "camera_model", "binning_x", "binning_y", "roi"),
)


@dataclass(frozen=True)
class Cameras:
    """`entries` are the YAML's own, with the content of the `files` that they name."""

    left: Optics
    right: Optics | None
    entries: dict[str, Any]
    files: list[Path]


def with_camera_key(document: dict[str, Any]) -> dict[str, Any]:
    """A camera_calibration file can itself be the rig's file."""
    if "camera_matrix" not in document or "camera" in document:
        return document
    camera = {key: value for key, value in document.items() if key in _ROS_KEYS}
    return {key: value for key, value in document.items() if key not in camera} | {"camera": camera}


def cameras_in(document: dict[str, Any], folder: Path) -> Cameras | None:
    if not (entries := {key: document[key] for key in CAMERA_KEYS if key in document}):
        return None
    if "camera" not in entries:
        raise InputError("right_camera needs the key camera too, for the left one")
    files = {key: folder / entry for key, entry in entries.items() if isinstance(entry, str)}
    entries |= {key: yaml_of(file) for key, file in files.items()}
    left, right = (_optics(entries[key], key) if key in entries else None for key in CAMERA_KEYS)
    assert left
    if (given := entries["camera"].get("baseline")) is not None:
        (baseline,) = _values(given, "camera.baseline", 1)
        if not 0 < baseline <= MAX_BASELINE:
            raise InputError(f"camera.baseline is {baseline:g}: give the metres between the cameras, up to 5")
        projection = (right or left).projection.copy()
        projection[0, 3] = left.projection[0, 3] - baseline * projection[0, 0]
        right = replace(right or left, projection=projection)
    return Cameras(left, right, entries, list(files.values()))


def _optics(entry: Any, name: str) -> Optics:
    if not isinstance(entry, dict) or not entry.keys() & {"matrix", "camera_matrix"}:
        raise InputError(f"{name} needs a matrix (3x3), or the name of a ROS camera_calibration YAML")
    ros = "camera_matrix" in entry
    if unknown := [key for key in entry if key not in ((*_ROS_KEYS, "baseline") if ros else _SHORT_KEYS)]:
        raise InputError(f"{name} has no key {unknown[0]!r}: the keys are {', '.join(_SHORT_KEYS)}")
    matrix = _values(entry["camera_matrix" if ros else "matrix"], f"{name}.matrix", 9).reshape(3, 3)
    if not np.allclose(matrix[2], (0, 0, 1)) or min(matrix[0, 0], matrix[1, 1]) <= 1:
        raise InputError(f"{name}.matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], in pixels and row by row")
    coefficients = entry.get("distortion_coefficients" if ros else "distortion") or [0] * 4
    distortion = _values(coefficients, f"{name}.distortion")
    usual = "rational_polynomial" if len(distortion) == 8 else "plumb_bob"
    model = str(entry.get("distortion_model") or entry.get("camera_model") or entry.get("model") or usual)
    if len(distortion) not in MODELS.get(model, ()):
        known = ", ".join(f"{one} with {' or '.join(map(str, counts))}" for one, counts in MODELS.items())
        raise InputError(f"{name} has the model {model!r} with {len(distortion)} coefficients: it takes {known}")
    turn = _values(entry.get("rectification_matrix", np.eye(3)), f"{name}.rectification_matrix", 9)
    rotation = checked_rigid(rigid(turn), f"{name}.rectification_matrix")[:3, :3] if turn.any() else np.eye(3)
    projection = _values(entry.get("projection_matrix", np.zeros(12)), f"{name}.projection_matrix", 12).reshape(3, 4)
    if not projection.any():
        projection[:, :3] = matrix
    return Optics(matrix, model, distortion, rotation, projection, _size(entry, name))


def _size(entry: dict[str, Any], name: str) -> tuple[int, int] | None:
    given = [entry["image_width"], entry.get("image_height")] if "image_width" in entry else entry.get("size")
    if given is None:
        return None
    width, height = map(int, _values(given, f"{name}.size", 2))
    return width, height


def _values(given: Any, name: str, count: int | None = None) -> Array:
    """ROS wraps a matrix in rows, cols and data."""
    values = numbers(given.get("data") if isinstance(given, dict) else given, name)
    if not np.isfinite(values).all() or count not in (None, values.size):
        raise InputError(f"{name} needs {count or 'only'} finite numbers")
    return values
