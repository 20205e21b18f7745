"""The geometric segmenter and a camera network as one CRF's unary term (Gu et al. 2019)."""

import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.road.crf import mean_field
from ros_road_depth.road.evidence import EVIDENCE_SIZE, log_colour
from ros_road_depth.road.geometric import GeometricRoad
from ros_road_depth.road.network import BEST_DESIGN, NetworkRoad
from ros_road_depth.road.scene import Scene
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array

CAMERA_WEIGHT, GEOMETRY_WEIGHT = 1.0, 0.4
# Where the two agree, a pixel hears this much less of its neighbours.
AGREED = 0.3


class LidarCameraCrfRoad:
    scene_size, needs_depth = EVIDENCE_SIZE, True

    def __init__(self, settings: Settings) -> None:
        self._network, self._geometric = NetworkRoad(settings, BEST_DESIGN), GeometricRoad(settings)
        self.description = f"lidar_camera_crf with {self._network.description}"

    def __call__(self, image: Array, camera: Camera, scene: Scene | None) -> Array:
        seen, colour = self._network.from_colour(image, EVIDENCE_SIZE), log_colour(image)
        if scene is None or (measured := self._geometric.logits(scene, colour)) is None:
            return seen
        compatibility = np.where((seen > 0) == (measured > 0), np.float32(AGREED), np.float32(1))
        return mean_field(CAMERA_WEIGHT * seen + GEOMETRY_WEIGHT * measured, colour, scene, compatibility)
