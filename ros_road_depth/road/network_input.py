"""What a road network sees. Training and inference both build it here."""

import cv2
import numpy as np

from ros_road_depth.road.scene import SCENE_SIZE, Scene
from ros_road_depth.road.views import View, into_view
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.imported import imported_size

IMAGE_SIZE = (2 * SCENE_SIZE[0], 2 * SCENE_SIZE[1])
GEOMETRY_SHAPE = (5, SCENE_SIZE[1], SCENE_SIZE[0])
INPUT_SHAPES = {"image": (3, IMAGE_SIZE[1], IMAGE_SIZE[0]), "geometry": GEOMETRY_SHAPE}
LEFTWARD_CHANNEL, HEIGHT_CHANNEL = 1, 3
HEIGHT_SCALE = 0.15


def input_shapes(design: str) -> dict[str, tuple[int, int, int]]:
    """An imported model sees no geometry."""
    size = imported_size(design)
    return {"image": (3, size[1], size[0])} if size else INPUT_SHAPES


def colour_input(image: Array) -> Array:
    return planes_of(cv2.resize(image, IMAGE_SIZE, interpolation=cv2.INTER_LINEAR))


def planes_of(image: Array) -> Array:
    """3 x height x width, BGR, 0 to 255."""
    return np.array(cv2.split(image), np.float32)


def geometry_input(scene: Scene | None) -> Array:
    """The normal's forward, left and up parts, the squashed height above ground, and 1 where measured."""
    geometry = np.zeros(GEOMETRY_SHAPE, np.float32)
    if scene is not None:
        known = np.isfinite(scene.height)
        geometry[:3] = scene.normals
        np.divide(scene.height, np.abs(scene.height) + HEIGHT_SCALE, out=geometry[HEIGHT_CHANNEL], where=known)
        geometry[4] = known
    return geometry


def geometry_in_view(view: View, geometry: Array) -> Array:
    return np.stack([into_view(view, plane, SCENE_SIZE) for plane in geometry])
