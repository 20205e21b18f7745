"""KITTI raw drives, odometry sequences and benchmark folders."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Axes, Frame
from ros_road_depth.geometry.calibration import Calibration, load_calibration
from ros_road_depth.geometry.camera import Camera, StereoRig
from ros_road_depth.geometry.scan import Motion, Scan, check_point_count
from ros_road_depth.recordings.kitti_car import read_oxts, without_own_car
from ros_road_depth.recordings.recording import PERIOD, START, Entry
from ros_road_depth.settings import CameraSettings
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.files import files_by_stem, read_image

SWEEP_SECONDS = 0.1037


class KittiFolder:
    """`extrinsics` replaces the folder's own LiDAR-to-camera transform."""

    def __init__(self, path: Path, extrinsics: Calibration | None, camera: CameraSettings) -> None:
        self.path, self._extrinsics, self._camera = path, extrinsics, camera
        raw = (path / "image_02").is_dir()
        left, right, scans = (
            ("image_02/data", "image_03/data", "velodyne_points/data") if raw else ("image_2", "image_3", "velodyne")
        )
        self._left, self._right = files_by_stem(path / left), files_by_stem(path / right)
        self._scans = files_by_stem(path / scans, (".bin",))
        self._oxts = files_by_stem(path / "oxts/data", (".txt",))
        if not self._left:
            raise InputError(f"{path / left} holds no PNG or JPEG image")
        self._shared_calibration = None
        self.sequential = not (path / "calib").is_dir()
        if self.sequential:
            own = not raw or (path / "calib_cam_to_cam.txt").exists()
            self._shared_calibration = load_calibration(path if own else path.resolve().parent)
        self._stamps = _read_stamps(path / ("image_02/timestamps.txt" if raw else "times.txt"))
        self._scan_stamps = _read_stamps(path / "velodyne_points/timestamps.txt")

    def first_calibration(self) -> Calibration:
        return self._calibration(next(iter(self._left)))

    def _calibration(self, name: str) -> Calibration:
        return self._shared_calibration or load_calibration(self.path / "calib" / f"{name}.txt")

    def __len__(self) -> int:
        return len(self._left)

    def __iter__(self) -> Iterator[Entry]:
        for index, name in enumerate(self._left):
            yield Entry(name, partial(self._load, name, index))

    def _load(self, name: str, index: int) -> Frame:
        calibration = self._calibration(name)
        assert calibration.left_projection is not None
        left = read_image(self._left[name])
        camera = Camera.from_projection(calibration.left_projection, left.shape[1], left.shape[0])
        stamp = _stamp_of(self._stamps, name) or START + index * PERIOD
        right = rig = scan = None
        if name in self._right:
            right = read_image(self._right[name])
            if calibration.right_projection is not None:
                rig = StereoRig.from_projections(camera, calibration.left_projection, calibration.right_projection)
        if name in self._scans:
            xyz = without_own_car(read_velodyne(self._scans[name]), calibration)
            facing_forward = ((_stamp_of(self._scan_stamps, name) or stamp) - stamp) / 1e9
            scan = Scan.from_xyz(xyz, facing_forward + _sweep_times(xyz))
        lidar_to_camera = (self._extrinsics or calibration).lidar_to_camera
        motion, pose = self._odometry(name, calibration)
        if pose is not None and lidar_to_camera is not None:
            pose = pose @ np.linalg.inv(lidar_to_camera)
        frame = Frame(name, stamp, camera, left, right, rig, scan, lidar_to_camera, motion, pose=pose)
        names = self._extrinsics or calibration
        axes = Axes(names.camera_frame, names.lidar_frame)
        return replace(frame, axes=axes, isolated=not self.sequential).reduced(self._camera)

    def _odometry(self, name: str, calibration: Calibration) -> tuple[Motion | None, Array | None]:
        """The LiDAR's motion and pose, in a world that begins at the first record."""
        if calibration.odometry_to_lidar is None or name not in self._oxts:
            return None, None
        motion, pose = read_oxts(self._oxts[name], next(iter(self._oxts.values())))
        return motion.seen_from(calibration.odometry_to_lidar), pose @ np.linalg.inv(calibration.odometry_to_lidar)


def _sweep_times(xyz: Array) -> Array:
    """The Velodyne turns clockwise, so it passes the left before it faces forward."""
    return np.arctan2(xyz[:, 1], xyz[:, 0]) * (-SWEEP_SECONDS / (2 * np.pi))


def _read_stamps(path: Path) -> list[int]:
    if not path.exists():
        return []
    lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    try:
        if path.name == "times.txt":
            return [START + round(float(line) * 1e9) for line in lines]
        return np.array(lines, "datetime64[ns]").astype(np.int64).tolist()
    except ValueError as error:
        raise InputError(f"{path} holds a line that is not a time: {error}") from error


def _stamp_of(stamps: list[int], name: str) -> int | None:
    return stamps[int(name)] if name.isdecimal() and int(name) < len(stamps) else None


def read_velodyne(path: Path) -> Array:
    """KITTI has four floats a point, and folders in its style may have five."""
    size = path.stat().st_size
    check_point_count(size // 20)
    values = np.fromfile(path, "<f4")
    width = 5 if _has_five_columns(values) else 4
    if size % (4 * width):
        raise InputError(f"{path} is cut off or not a KITTI scan: its size is no multiple of {4 * width} bytes")
    check_point_count(len(values) // width)
    return values.reshape(-1, width)[:, :3]


def _has_five_columns(values: Array) -> bool:
    """Read at the wrong width, each column is the same mixture of all fields. A handful of points cannot tell."""
    sizes = np.log1p(np.abs(np.nan_to_num(values[: min(len(values), 40_000) // 20 * 20])))
    if len(sizes) < 200:
        return len(values) % 4 != 0 == len(values) % 5
    four, five = (np.ptp(sizes.reshape(-1, width).mean(axis=0)) for width in (4, 5))
    return bool(five > 2 * four)
