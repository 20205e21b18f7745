"""What every road method offers."""

from typing import Protocol

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.road.scene import Scene
from ros_road_depth.support.arrays import Array

# A logit that leaves no doubt.
CERTAIN = 6.0


class RoadMethod(Protocol):
    description: str
    scene_size: tuple[int, int]
    needs_depth: bool

    def __call__(self, image: Array, camera: Camera, scene: Scene | None) -> Array:
        """Road logits over the whole image, at any size. There is no `scene` without depth or without a ground."""
