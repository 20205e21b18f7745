"""The monocular stage."""

import cv2
import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.vehicle import Vehicle
from ros_road_depth.mono.network_input import mono_input, working_camera
from ros_road_depth.settings import NO_MODEL, Settings
from ros_road_depth.support.arrays import Array, shrunk
from ros_road_depth.support.imported import imported_size
from ros_road_depth.support.inference import Model, model_path

OFFICIAL_SIZE = (304, 228)
# The road just ahead, in radians below and beside the optical axis.
NEAR_GROUND, AHEAD = 0.12, 0.4


def fixed_size(design: str) -> tuple[int, int] | None:
    """None for a network that takes any size."""
    return OFFICIAL_SIZE if design == "official" else imported_size(design)


def input_shapes(design: str) -> dict[str, tuple[int, ...]]:
    return {"image": (4, *(fixed_size(design) or (64, 64))[::-1])}


class MonoStage:
    def __init__(self, settings: Settings) -> None:
        self._camera_height, self._vehicle = settings.mono.camera_height, Vehicle(settings.vehicle)
        self._model: Model | None = None
        if settings.mono.model != NO_MODEL:
            self._model = Model(model_path(settings.mono.model, "mono_fcrn"), "mono", input_shapes, settings.compute)

    @property
    def description(self) -> str:
        return self._model.description if self._model else NO_MODEL

    def __call__(self, image: Array, camera: Camera, measured_height: float = 0.0) -> Array:
        """Metres along Z; NaN in the sky, and everywhere without a model. The setting goes before `measured_height`."""
        camera.check_fits(image, "left image")
        if self._model is None:
            return np.full(camera.shape, np.nan, np.float32)
        size = fixed_size(self._model.design)
        small = camera.resized(*size) if size else working_camera(camera)
        log_depth, sky = self._model(image=mono_input(shrunk(image, small.size), small.cy))[0]
        # The network takes every image for one of its own focal length; a longer one makes things look nearer.
        depth = np.exp(log_depth) * np.float32(small.fy / float(self._model.metadata.get("focal", small.fy)))
        depth[sky > 0] = np.nan
        if height := self._camera_height or measured_height:
            depth *= self._scale_from_ground(depth, camera, height)
        return self._vehicle.erase(cv2.resize(depth, camera.size, interpolation=cv2.INTER_LINEAR), camera)

    def _scale_from_ground(self, depth: Array, camera: Camera, height: float) -> float:
        """The network takes the camera for level, so a plane's tilt would only add noise to its height."""
        columns, rows = camera.resized(depth.shape[1], depth.shape[0]).rays()
        drops = (depth * rows[:, None])[np.ix_(rows > NEAR_GROUND, np.abs(columns) < AHEAD)]
        drops = drops[drops > 0]
        # Obstacles stand above the road, so the road is among the lowest points.
        return height / float(np.quantile(drops, 0.7)) if len(drops) else 1.0
