"""The parts of the vehicle itself that its sensors see."""

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.transforms import transformed
from ros_road_depth.settings import VehicleSettings
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.files import read_image
from ros_road_depth.support.resources import user_path

# Metres ahead of the camera, past which what lies behind the mask is not the vehicle.
BONNET = 3.0


class Vehicle:
    def __init__(self, settings: VehicleSettings) -> None:
        self._settings, self._mask = settings, None
        self.in_view = bool(settings.mask or settings.front)
        self.has_footprint = bool(settings.front or settings.rear)
        if settings.mask:
            try:
                self._mask = read_image(user_path(settings.mask), cv2.IMREAD_GRAYSCALE) > 127
            except OSError as error:
                raise InputError(f"vehicle.mask cannot be read: {error}") from error

    def mask(self, camera: Camera) -> Array | None:
        """True on the vehicle. The file may be of another size than the image."""
        if self._mask is None or self._mask.shape == camera.shape:
            return self._mask
        return cv2.resize(self._mask.view(np.uint8), camera.size, interpolation=cv2.INTER_NEAREST).view(bool)

    def covers(self, camera: Camera, columns: Array, rows: Array, depth: Array) -> Array:
        """For points given by pixel and depth, whether each is on the mask or in the footprint."""
        aside = np.abs(columns - camera.cx) * depth / camera.fx
        covered = (depth < self._settings.front) & (aside < self._settings.width / 2)
        return covered if (mask := self.mask(camera)) is None else covered | mask[rows, columns]

    def covers_ground(self, ahead: Array, left: Array) -> Array:
        """For places in metres from the camera, whether each is in the footprint."""
        settings = self._settings
        return (-settings.rear < ahead) & (ahead < settings.front) & (np.abs(left) < settings.width / 2)

    def holds(self, points: Array, to_body: Array) -> Array:
        """The same for a scan's points."""
        with np.errstate(invalid="ignore"):
            ahead, left = to_body[:2, :3].astype(np.float32) @ points[:, :3].T + to_body[:2, 3:].astype(np.float32)
        return self.covers_ground(ahead, left)

    def shows(self, points: Array, lidar_to_camera: Array, camera: Camera) -> Array:
        """Which of a scan's points are near, and on what the mask shows."""
        shown = np.zeros(len(points), bool)
        if (mask := self.mask(camera)) is not None:
            near = np.flatnonzero(np.abs(points[:, :3]).max(axis=1) < 2 * BONNET)
            x, y, z = transformed(points[near, :3], lidar_to_camera).T
            # A bonnet runs on under the image, so a point there is moved ahead until it comes into view.
            ahead = np.maximum(z.clip(0.01), y / max(camera.rays()[1][-1], 0.01))
            columns = (camera.cx + camera.fx * x / ahead).clip(0, camera.width - 1).astype(int)
            rows = (camera.cy + camera.fy * y / ahead).clip(0, camera.height - 1).astype(int)
            shown[near] = (z > 0) & (ahead < BONNET) & mask[rows, columns]
        return shown

    def erase(self, depth: Array, camera: Camera) -> Array:
        if self.in_view:
            depth[self.covers(camera, np.arange(camera.width), np.arange(camera.height)[:, None], depth)] = np.nan
        return depth
