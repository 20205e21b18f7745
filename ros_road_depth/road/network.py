"""Road from a trained network."""

import cv2
import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.road.method import CERTAIN
from ros_road_depth.road.network_input import (
    IMAGE_SIZE,
    colour_input,
    geometry_in_view,
    geometry_input,
    input_shapes,
    planes_of,
)
from ros_road_depth.road.scene import SCENE_SIZE, Scene
from ros_road_depth.road.views import FromAbove, Spherical, into_view, out_of_view
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array, shrunk
from ros_road_depth.support.imported import imported_size
from ros_road_depth.support.inference import Model, model_path

BEST_DESIGN = "sne"


class NetworkRoad:
    """The shipped model of a `design`, or else the user's own or the best. The file says which view it works in."""

    scene_size = SCENE_SIZE

    def __init__(self, settings: Settings, design: str = "") -> None:
        path = model_path("" if design else settings.road.model, f"road_{design or BEST_DESIGN}")
        self._model = Model(path, "road", input_shapes, settings.compute)
        self.description, self.needs_depth = self._model.description, self._model.design == "birds_eye"
        self._imported_size = imported_size(self._model.design)

    def __call__(self, image: Array, camera: Camera, scene: Scene | None, unseen: float = -2 * CERTAIN) -> Array:
        """Pixels outside the network's view take the logit `unseen`."""
        if self._imported_size:
            return self._model(image=planes_of(shrunk(image, self._imported_size)))[0][0]
        geometry = geometry_input(scene)
        if self._model.design == "spherical":
            view: Spherical | FromAbove = Spherical(camera)
        elif self._model.design != "birds_eye":
            return self._logits(image, geometry)
        elif scene:
            view = FromAbove(camera, scene.ground)
        else:
            return np.full(SCENE_SIZE[::-1], unseen, np.float32)
        logits = self._logits(into_view(view, image, IMAGE_SIZE), geometry_in_view(view, geometry))
        return out_of_view(view, logits, SCENE_SIZE, unseen)

    def from_colour(self, image: Array, size: tuple[int, int]) -> Array:
        """The camera's own opinion, for methods that bring the depth in themselves."""
        return cv2.resize(self._logits(image, geometry_input(None)), size).clip(-CERTAIN, CERTAIN)

    def _logits(self, image: Array, geometry: Array) -> Array:
        return self._model(image=colour_input(image), geometry=geometry)[0][0]
