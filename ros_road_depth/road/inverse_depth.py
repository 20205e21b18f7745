"""Road from row and column histograms of inverse depth, joined with the camera's result in a CRF (Gu et al. 2018)."""

import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.road.crf import mean_field
from ros_road_depth.road.evidence import EVIDENCE_SIZE, log_colour
from ros_road_depth.road.network import BEST_DESIGN, NetworkRoad
from ros_road_depth.road.scene import Scene
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array

# A bin is the inverse depth that level ground gains in one row, so a column's bin with more pixels is upright.
UPRIGHT_PIXELS = 4
# Metres to each side within which a row's road is looked for, and that road may lie off that row's usual height.
CORRIDOR, TOLERANCE = 3.0, 0.1
FOR_ROAD, AGAINST_ROAD = 1.0, -2.0


class InverseDepthRoad:
    scene_size, needs_depth = EVIDENCE_SIZE, True

    def __init__(self, settings: Settings) -> None:
        self._network = NetworkRoad(settings, BEST_DESIGN)
        self.description = f"inverse_depth with {self._network.description}"

    def __call__(self, image: Array, camera: Camera, scene: Scene | None) -> Array:
        unary = self._network.from_colour(image, EVIDENCE_SIZE)
        return mean_field(unary + histogram_logits(scene), log_colour(image), scene) if scene else unary


def histogram_logits(scene: Scene) -> Array:
    """0 where nothing is measured."""
    known, (height, width) = scene.forward > 0, scene.forward.shape
    rise = scene.camera.fy * scene.ground.camera_height
    inverse = np.divide(rise, scene.forward, out=np.zeros_like(scene.forward), where=known)
    bins, (rows, columns) = inverse.clip(0, 4 * height).astype(int), np.indices((height, width))
    by_column = bins * width + columns
    flat = known & (np.bincount(by_column.ravel())[by_column] <= UPRIGHT_PIXELS)
    voters, count = flat & (np.abs(scene.left) < CORRIDOR), bins.max() + 1
    peaks = np.bincount((rows * count + bins)[voters], minlength=height * count).reshape(height, -1).argmax(axis=1)
    voters &= np.abs(bins - peaks[:, None]) <= 1
    usual = (inverse * voters).sum(axis=1, keepdims=True) / (voters.sum(axis=1, keepdims=True) + 1e-6)
    allowed = (TOLERANCE + scene.height_sigma) / scene.ground.camera_height * inverse
    return (known * np.where(flat & (np.abs(inverse - usual) < allowed), FOR_ROAD, AGAINST_ROAD)).astype(np.float32)
