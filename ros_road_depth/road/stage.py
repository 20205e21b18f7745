"""The road stage."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.fusion.stage import FusedDepth
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.ground import Ground, Hold
from ros_road_depth.geometry.vehicle import Vehicle
from ros_road_depth.road.boosted_crf import BoostedCrfRoad
from ros_road_depth.road.geometric import GeometricRoad
from ros_road_depth.road.inverse_depth import InverseDepthRoad
from ros_road_depth.road.lidar_camera_crf import LidarCameraCrfRoad
from ros_road_depth.road.method import RoadMethod
from ros_road_depth.road.network import NetworkRoad
from ros_road_depth.road.obstacle_rule import erase_obstacles
from ros_road_depth.road.propagation import PropagationRoad
from ros_road_depth.road.scene import build_scene
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array
from ros_road_depth.terrain.relief import Relief

# Logits are enlarged as bytes, in these steps, so that edges stay sharp.
_LOGIT_STEPS = 16
_PROBABILITY = np.rint(255 / (1 + np.exp((127.5 - np.arange(256)) / _LOGIT_STEPS))).astype(np.uint8)
# Any other method is a shipped network of that name.
_METHODS: dict[str, Callable[[Settings], RoadMethod]] = {
    "network": NetworkRoad,
    "propagation": PropagationRoad,
    "geometric": GeometricRoad,
    "inverse_depth": InverseDepthRoad,
    "boosted_crf": BoostedCrfRoad,
    "lidar_camera_crf": LidarCameraCrfRoad,
}


@dataclass(frozen=True)
class Road:
    """8-bit images in which 255 is road. `ground` is the road method's, and `relief` the obstacle rule's."""

    probability: Array
    mask: Array
    ground: Ground | None
    relief: Relief | None = None


class RoadStage:
    def __init__(self, settings: Settings) -> None:
        self._settings, self.vehicle = settings, Vehicle(settings.vehicle)
        method = settings.road.method
        self._method = _METHODS[method](settings) if method in _METHODS else NetworkRoad(settings, method)
        self.description = self._method.description

    def __call__(
        self,
        image: Array,
        camera: Camera,
        fused: FusedDepth | None,
        relief: Relief | None = None,
        hold: Hold | None = None,
    ) -> Road:
        """`relief` is the LiDAR's ground. Without it, the ground is fitted to the depth."""
        camera.check_fits(image, "left image")
        if fused:
            camera.check_fits(fused.depth, "depth image")
            camera.check_fits(fused.confidence, "confidence image")
        # An estimate from the same image knows nothing that the network does not, and must not overrule it.
        fused = None if fused is None or fused.estimated else fused
        if self._method.needs_depth and not fused:
            raise InputError(f"the road method {self.description} needs depth, and neither LiDAR nor stereo gave any")
        scene = build_scene(fused, camera, self._method.scene_size, hold) if fused else None
        ground = scene.ground if scene else None
        relief = relief or (Relief.of_ground(ground) if ground else None)
        levels = (self._method(image, camera, scene) * _LOGIT_STEPS + 128).clip(0, 255).astype(np.uint8)
        probability = cv2.LUT(cv2.resize(levels, camera.size, interpolation=cv2.INTER_LINEAR), _PROBABILITY)
        if fused:
            erase_obstacles(probability, fused, relief, camera, self._settings.road.obstacle_height)
        if (own := self.vehicle.mask(camera)) is not None:
            probability[own] = 0
        mask = cv2.threshold(probability, 255 * self._settings.road.threshold, 255, cv2.THRESH_BINARY)[1]
        return Road(probability, mask, ground, relief)
