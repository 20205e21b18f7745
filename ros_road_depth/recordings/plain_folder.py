"""A plain folder: images/, optionally right/ and clouds/, paired by file name, and rig.yaml."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Axes, Frame
from ros_road_depth.geometry.calibration import Calibration, load_calibration
from ros_road_depth.geometry.camera import StereoRig
from ros_road_depth.geometry.scan import Scan
from ros_road_depth.recordings.cloud_files import CLOUD_SUFFIXES, read_cloud
from ros_road_depth.recordings.recording import PERIOD, START, Entry
from ros_road_depth.settings import SENSORS, CameraSettings
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.bit_depth import BitDepth
from ros_road_depth.support.files import IMAGE_SUFFIXES, in_natural_order, read_image

IMAGES, RIG = "images", "rig.yaml"
_PICTURES = (*IMAGE_SUFFIXES, ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp")
_PARTS = {"camera": (IMAGES, _PICTURES), "stereo": ("right", _PICTURES), "lidar": ("clouds", CLOUD_SUFFIXES)}
_log = logging.getLogger(__name__)


def _files(path: Path, sensor: str) -> dict[str, list[Path]]:
    """By frame. nuScenes names its sweeps NAME.pcd.bin."""
    (folder, suffixes), files = _PARTS[sensor], defaultdict(list)
    for file in sorted((path / folder).glob("[!.]*")):
        if file.suffix.lower() in suffixes:
            files[file.stem.removesuffix(".pcd")].append(file)
    return dict(files)


def _picture(file: Path) -> Array:
    pixels = read_image(file, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{file} holds {pixels.dtype}, not 8 or 16 bits a channel")
    return BitDepth().to_8_bits(pixels) if pixels.dtype == np.uint16 else pixels


def frame_files(path: Path) -> dict[Path, str | None]:
    return {file: name for sensor in _PARTS for name, files in _files(path, sensor).items() for file in files}


class PlainFolder:
    """It has no clock, so no frame is known to follow another. What `given` holds replaces that of rig.yaml."""

    sequential = False

    def __init__(self, path: Path, given: Calibration | None, camera: CameraSettings) -> None:
        self.path, self._camera = path, camera
        self._files = {sensor: _files(path, sensor) for sensor in _PARTS}
        # A folder of files in an unknown format counts, so that each frame names what it lacks.
        self.sensors = {sensor for sensor, (folder, _) in _PARTS.items() if any((path / folder).glob("[!.]*"))}
        if not self._files["camera"]:
            raise InputError(f"{path / IMAGES} holds no image ({', '.join(_PICTURES)})")
        own = load_calibration(path / RIG) if (path / RIG).exists() else Calibration()
        self._rig = given if given and given.lidar_to_camera is not None else own
        cameras = (given and given.cameras) or own.cameras
        if cameras is None:
            raise InputError(f"{path} needs a {RIG} with camera: {{matrix: [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]}}")
        self._cameras = cameras
        self._names = in_natural_order({name for files in self._files.values() for name in files})

    def __len__(self) -> int:
        return len(self._files["camera"])

    def __iter__(self) -> Iterator[Entry]:
        """The frames that have a left image."""
        for index, name in enumerate(self._names):
            present = {sensor for sensor in self.sensors if name in self._files[sensor]}
            for sensor in sorted(self.sensors - present):
                _log.warning("frame %s: %s", name, self._lack(name, sensor))
            if "camera" in present:
                yield Entry(name, partial(self._load, name, index, present, needs_camera=True))

    def everything(self, sensors: Collection[str] = SENSORS) -> Iterator[Entry]:
        """Also the clouds that have no image. A missing partner is one of the frame's problems."""
        used = self.sensors & {"camera", *sensors}
        for index, name in enumerate(self._names):
            if any(name in self._files[sensor] for sensor in used):
                yield Entry(name, partial(self._load, name, index, used, needs_camera=False))

    def _load(self, name: str, index: int, sensors: Collection[str], needs_camera: bool) -> Frame:
        axes, problems = Axes(self._rig.camera_frame, self._rig.lidar_frame), []
        frame = Frame(name, START + index * PERIOD, axes=axes, isolated=True)
        for sensor, add in (("camera", self._add_left), ("stereo", self._add_right), ("lidar", self._add_scan)):
            try:
                frame = add(frame, self._file(name, sensor)) if sensor in sensors else frame
            except (InputError, OSError) as error:
                problems.append(str(error))
        if frame.camera is None and (needs_camera or frame.scan is None):
            raise InputError("; ".join(problems))
        return replace(frame, problems=problems).reduced(self._camera)

    def _add_left(self, frame: Frame, file: Path) -> Frame:
        optics, image, name = self._cameras.left, _picture(file), f"image {file}"
        camera, left = optics.camera_for(image, name), optics.rectified(image, name)
        return replace(frame, camera=camera, left=left, lidar_to_camera=self._rig.lidar_to_camera)

    def _add_right(self, frame: Frame, file: Path) -> Frame:
        left, right = self._cameras.left, self._cameras.right
        if right is None:
            raise InputError(f"{file} is left out, because {RIG} has neither camera.baseline nor right_camera")
        if frame.camera is None:
            return frame
        frame.camera.check_fits(image := _picture(file), name := f"image {file}")
        rig = StereoRig.from_projections(frame.camera, left.projection, right.projection)
        return replace(frame, right=right.rectified(image, name), rig=rig)

    def _add_scan(self, frame: Frame, file: Path) -> Frame:
        if self._rig.lidar_to_camera is None:
            raise InputError(f"{file} is left out, because {RIG} has no lidar_to_camera")
        return replace(frame, scan=Scan.from_xyz(read_cloud(file)))

    def _file(self, name: str, sensor: str) -> Path:
        files = self._files[sensor].get(name, [])
        if len(files) > 1:
            raise InputError(f"{files[0]} and {files[1].name} are of the same frame: keep one")
        if not files:
            raise InputError(self._lack(name, sensor))
        return files[0]

    def _lack(self, name: str, sensor: str) -> str:
        folder, suffixes = _PARTS[sensor]
        return f"{self.path / folder / name} is missing ({', '.join(suffixes)})"
