"""The parts of the vehicle itself that its sensors see."""

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.settings import VehicleSettings
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.files import read_image
from ros_road_depth.support.resources import user_path


class Vehicle:
    def __init__(self, settings: VehicleSettings) -> None:
        self._settings, self._mask = settings, None
        self.in_view = bool(settings.mask or settings.front)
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

    def erase(self, depth: Array, camera: Camera) -> Array:
        if self.in_view:
            depth[self.covers(camera, np.arange(camera.width), np.arange(camera.height)[:, None], depth)] = np.nan
        return depth
