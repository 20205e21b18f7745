"""Calibration files: KITTI's three layouts, and a short YAML."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration_text import numbers, text_of, yaml_of
from ros_road_depth.geometry.camera import Camera, projection_offset
from ros_road_depth.geometry.camera_keys import CAMERA_KEYS, Cameras, cameras_in, with_camera_key
from ros_road_depth.geometry.transforms import checked_rigid, rigid
from ros_road_depth.support.arrays import Array

LIDAR_FRAME = "velodyne"
CAMERA_FRAME = "left_camera_optical"
MAX_MOUNTING_DISTANCE = 20.0
YAML_SUFFIXES = (".yaml", ".yml")
_DAY_FILES = {"calib_cam_to_cam.txt": "", "calib_velo_to_cam.txt": "velo_", "calib_imu_to_velo.txt": "imu_"}
_YAML_KEYS = ("lidar_frame", "camera_frame", "lidar_to_camera", "odometry_to_lidar")


@dataclass(frozen=True)
class Calibration:
    """`lidar_to_camera` ends in the optical frame of the rectified left camera.

    `stated` holds the names of the fields that its author gave, since a frame's default name binds nobody.
    """

    lidar_to_camera: Array | None = None
    odometry_to_lidar: Array | None = None
    left_projection: Array | None = None
    right_projection: Array | None = None
    lidar_frame: str = LIDAR_FRAME
    camera_frame: str = CAMERA_FRAME
    cameras: Cameras | None = None
    stated: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        for name in ("lidar_to_camera", "odometry_to_lidar"):
            if (transform := getattr(self, name)) is not None:
                distance = np.linalg.norm(checked_rigid(transform, name)[:3, 3])
                if distance > MAX_MOUNTING_DISTANCE:
                    raise InputError(f"{name} spans {distance:.0f} m: give its translation in metres")

    def named(self, field: str) -> str | None:
        """`lidar_frame` or `camera_frame`, if it was stated."""
        return getattr(self, field) if field in self.stated else None

    def lidar_pose(self) -> Array:
        if self.lidar_to_camera is None:
            raise InputError("the calibration has no LiDAR-to-camera transform (Tr_velo_to_cam)")
        return self.lidar_to_camera


def load_calibration(path: Path) -> Calibration:
    try:
        return _from_yaml(path) if path.suffix.lower() in YAML_SUFFIXES else _from_kitti(path)
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"calibration {path}: {error}") from error


def save_calibration(calibration: Calibration, path: Path) -> None:
    document: dict[str, Any] = {"lidar_frame": calibration.lidar_frame, "camera_frame": calibration.camera_frame}
    for name in _YAML_KEYS[2:]:
        if (transform := getattr(calibration, name)) is not None:
            document[name] = {"rotation": transform[:3, :3].tolist(), "translation": transform[:3, 3].tolist()}
    document |= calibration.cameras.entries if calibration.cameras else {}
    path.write_text(yaml.safe_dump(document, default_flow_style=None), encoding="utf-8")


class KittiEntries:
    """The `name: numbers` lines of KITTI calibration files."""

    def __init__(self, path: Path) -> None:
        folder = path.parent if path.name in _DAY_FILES else path
        files = {folder / name: prefix for name, prefix in _DAY_FILES.items() if (folder / name).is_file()}
        if not files:
            files = {path / "calib.txt" if path.is_dir() else path: ""}
        self._words: dict[str, list[str]] = {}
        for file, prefix in files.items():
            for words in filter(None, (line.replace(":", " ", 1).split() for line in text_of(file).splitlines())):
                if words[1:]:
                    self._words[prefix + words[0]] = words[1:]

    def matrix(self, columns: int, *names: str) -> Array | None:
        """The first of `names` that is there, as three rows."""
        name = next((name for name in names if name in self._words), None)
        if name is None:
            return None
        values = numbers(self._words[name], name)
        if columns > 1 and len(values) == 16 and values[12:].tolist() == [0, 0, 0, 1]:
            return values.reshape(4, 4)[:3, :columns]
        if len(values) != 3 * columns:
            raise InputError(f"{name} has {len(values)} values, not {3 * columns}")
        return values.reshape(3, columns)

    def transform(self, *names: str, day_prefix: str = "") -> Array | None:
        if (joined := self.matrix(4, *names)) is not None:
            return rigid(joined[:, :3], joined[:, 3])
        rotation, translation = self.matrix(3, day_prefix + "R"), self.matrix(1, day_prefix + "T")
        return None if rotation is None or translation is None else rigid(rotation, translation[:, 0])

    def reference_to_left(self) -> Array:
        """From KITTI's unrectified grey camera to its rectified left colour camera."""
        left, rectification = self.matrix(4, "P2", "P_rect_02"), self.matrix(3, "R0_rect", "R_rect_00", "R_rect")
        if left is None:
            raise InputError("it has no P2 or P_rect_02, the projection of the left colour camera")
        Camera.from_projection(left, 1242, 375)  # refuses an uncalibrated P before it is inverted
        return rigid(np.eye(3) if rectification is None else rectification, projection_offset(left))


def _from_kitti(path: Path) -> Calibration:
    entries = KittiEntries(path)
    reference_to_left = entries.reference_to_left()
    lidar = entries.transform("Tr_velo_to_cam", "Tr_velo_cam", "Tr", day_prefix="velo_")
    return Calibration(
        lidar_to_camera=None if lidar is None else reference_to_left @ lidar,
        odometry_to_lidar=entries.transform("Tr_imu_to_velo", "Tr_imu_velo", day_prefix="imu_"),
        left_projection=entries.matrix(4, "P2", "P_rect_02"),
        right_projection=entries.matrix(4, "P3", "P_rect_03"),
    )


def _from_yaml(path: Path) -> Calibration:
    document = yaml_of(path)
    document = with_camera_key(document) if isinstance(document, dict) else {}
    if not document.keys() & {"lidar_to_camera", "camera"}:
        raise InputError("it needs the key lidar_to_camera, with a translation and a rotation, or the key camera")
    if unknown := [key for key in document if key not in _YAML_KEYS + CAMERA_KEYS]:
        raise InputError(f"there is no key {unknown[0]!r}: the keys are {', '.join(_YAML_KEYS + CAMERA_KEYS)}")
    if empty := [key for key, value in document.items() if value is None]:
        raise InputError(f"{empty[0]} has no value")
    values: dict[str, Any] = {
        key: str(value) if key.endswith("_frame") else _yaml_transform(value, key)
        for key, value in document.items()
        if key in _YAML_KEYS
    }
    return Calibration(**values, cameras=cameras_in(document, path.parent), stated=frozenset(values))


def _yaml_transform(entry: Any, name: str) -> Array:
    if not isinstance(entry, dict) or set(entry) != {"translation", "rotation"}:
        raise InputError(f"{name} needs exactly a translation and a rotation")
    translation, rotation = numbers(entry["translation"], name), numbers(entry["rotation"], name)
    if translation.size != 3 or rotation.size not in (4, 9):
        raise InputError(f"{name} needs 3 values of translation, and a quaternion (x, y, z, w) or a 3x3 rotation")
    return rigid(rotation if rotation.size == 9 else quaternion_rotation(rotation, name), translation)


def quaternion_rotation(xyzw: Array, name: str) -> Array:
    if not abs(np.linalg.norm(xyzw) - 1) < 0.01:
        raise InputError(f"the quaternion of {name} has length {np.linalg.norm(xyzw):.3f}, not 1")
    sine = np.linalg.norm(xyzw[:3])
    return cv2.Rodrigues(xyzw[:3] * 2 * np.arctan2(sine, xyzw[3]) / max(sine, 1e-12))[0]
