"""The monocular stage."""

import cv2
import numpy as np

from ros_road_depth.arrays import Array, shrunk
from ros_road_depth.exposure import check_exposure
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.ground import fit_ground
from ros_road_depth.geometry.normals import surface_normals
from ros_road_depth.inference import Model, model_path
from ros_road_depth.mono.network_input import mono_input, working_camera
from ros_road_depth.settings import Settings
from ros_road_depth.vehicle import Vehicle

OFFICIAL_SIZE = (304, 228)


def input_shapes(design: str) -> dict[str, tuple[int, ...]]:
    return {"image": (4, *OFFICIAL_SIZE[::-1]) if design == "official" else (4, 64, 64)}


class MonoStage:
    def __init__(self, settings: Settings) -> None:
        self._camera_height, self._vehicle = settings.mono.camera_height, Vehicle(settings.vehicle)
        self._model = Model(model_path(settings.mono.model, "mono_fcrn"), "mono", input_shapes, settings.compute)
        self.description = self._model.description

    def __call__(self, image: Array, camera: Camera) -> Array:
        """Metres along Z; NaN in the sky."""
        camera.check_fits(image, "left image")
        check_exposure(image, "left image")
        small = camera.resized(*OFFICIAL_SIZE) if self._model.design == "official" else working_camera(camera)
        log_depth, sky = self._model(image=mono_input(shrunk(image, small.size), small.cy))[0]
        # The network takes every image for one of its own focal length; a longer one makes things look nearer.
        depth = np.exp(log_depth) * np.float32(small.fy / float(self._model.metadata["focal"]))
        depth[sky > 0] = np.nan
        if self._camera_height:
            depth *= self._scale_from_ground(depth, camera)
        return self._vehicle.erase(cv2.resize(depth, camera.size, interpolation=cv2.INTER_LINEAR), camera)

    def _scale_from_ground(self, depth: Array, camera: Camera) -> float:
        small = camera.resized(depth.shape[1], depth.shape[0])
        ground = fit_ground(depth, 0.05 * depth, surface_normals(cv2.blur(depth, (3, 3)), small), small)
        return self._camera_height / ground.camera_height if ground else 1.0
