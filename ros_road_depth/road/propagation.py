"""A network with recurrent passes along rows and columns, joined with the view from above."""

import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.road.network import NetworkRoad
from ros_road_depth.road.scene import SCENE_SIZE, Scene
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array

SHARE_FROM_ABOVE = 0.33


class PropagationRoad:
    scene_size, needs_depth = SCENE_SIZE, False

    def __init__(self, settings: Settings) -> None:
        self._ahead, self._above = NetworkRoad(settings, "propagation"), NetworkRoad(settings, "birds_eye")
        self.description = self._ahead.description

    def __call__(self, image: Array, camera: Camera, scene: Scene | None) -> Array:
        ahead = self._ahead(image, camera, scene)
        return ahead + SHARE_FROM_ABOVE * np.nan_to_num(self._above(image, camera, scene, unseen=np.nan) - ahead)
