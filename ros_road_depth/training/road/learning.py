"""How the road network learns: random views of the examples, and the loss."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
from torch import Tensor
from torch.nn import functional

from ros_road_depth.road.network_input import GEOMETRY_SHAPE, IMAGE_SIZE, INPUT_SHAPES, LEFTWARD_CHANNEL, colour_input
from ros_road_depth.road.scene import SCENE_SIZE
from ros_road_depth.support.arrays import Array
from ros_road_depth.training.export import contract, example_image, export
from ros_road_depth.training.frames import pick
from ros_road_depth.training.layers import doubled
from ros_road_depth.training.lighting import relight
from ros_road_depth.training.loop import Sample
from ros_road_depth.training.road.examples import RoadExample
from ros_road_depth.training.road.network import RoadNetwork

CAMERA_ALONE = 0.2
SPLICED = 0.3
NEARLY_PLAIN = 0.35
LOW_CAMERA = 0.2


def draw_road_sample(sources: Sequence[Sequence[RoadExample]], random: np.random.Generator, _step: int) -> Sample:
    """Some samples are one street on the left and another on the right, which multiplies the few streets there are."""
    source = pick(sources, random)
    one, other = pick(source, random), pick(source, random)
    view = _random_view(one.image.shape[1] / one.image.shape[0], random)
    sample = _render(one, view, random)
    if random.random() < SPLICED:
        seam = random.uniform(0.35, 0.65)
        for part, spliced in zip(sample, _render(other, view, random), strict=True):
            column = round(seam * part.shape[2])
            part[..., column:] = spliced[..., column:]
    return sample


def _render(example: RoadExample, view: Array, random: np.random.Generator) -> Sample:
    image = _warped(example.image, view, IMAGE_SIZE)
    if random.random() < 0.85:
        image = relight(image, random)
    geometry = np.zeros(GEOMETRY_SHAPE, np.float32)
    if example.geometries and random.random() > CAMERA_ALONE:
        planes = example.geometries[random.integers(len(example.geometries))].astype(np.float32)
        geometry = np.stack([_warped(plane, view, SCENE_SIZE) for plane in planes])
        geometry[LEFTWARD_CHANNEL] *= np.sign(view[0, 0])
    label = _warped(example.label, view, IMAGE_SIZE).transpose(2, 0, 1) / np.float32(255)
    return colour_input(image), geometry, label


def _random_view(aspect: float, random: np.random.Generator) -> Array:
    """A map from the sample to the example, both spanning -1 to 1: crop, zoom, mirror, roll and shear."""
    if random.random() < NEARLY_PLAIN:
        x, y, zoom = random.normal(0, 0.04, 3)
        return np.array([[(1 + zoom) * random.choice([-1, 1]), 0, x], [0, 1 + zoom, y], [0, 0, 1]])
    if random.random() < LOW_CAMERA:
        # Mounted low and pitched down, a camera sees a small patch of road, with the horizon at the top or not at all.
        width, height = random.uniform(0.12, 0.6), random.uniform(0.2, 0.6)
        x, y = random.normal(0, 0.15), (1 - height) * random.uniform(0.6, 1)
        return np.array([[width * random.choice([-1, 1]), 0, x], [0, height, y], [0, 0, 1]])
    zoom = np.exp(random.uniform(-0.35, 0.12))
    width = height = zoom
    if random.random() < 0.35:
        # Towards the shape of the other kind of camera.
        width, height = (
            (width * random.uniform(0.5, 1), height) if aspect > 2.5 else (width, height * random.uniform(0.5, 1))
        )
    x = random.uniform(-1, 1) * (abs(1 - width) + 0.06)
    y = random.uniform(-0.5, 1) * (abs(1 - height) + 0.06)
    shear, roll = random.normal(0, 0.12), random.normal(0, 0.025) * aspect
    return np.array([[width * random.choice([-1, 1]), shear * width, x], [roll * width, height, y], [0, 0, 1]])


def _warped(image: Array, view: Array, size: tuple[int, int]) -> Array:
    def to_pixels(width: int, height: int) -> Array:
        return np.array([[width / 2, 0, (width - 1) / 2], [0, height / 2, (height - 1) / 2], [0, 0, 1]])

    sample_to_image = to_pixels(image.shape[1], image.shape[0]) @ view @ np.linalg.inv(to_pixels(*size))
    return cv2.warpAffine(image, sample_to_image[:2], size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def road_loss(predict: Callable[..., Tensor], image: Tensor, geometry: Tensor, label: Tensor) -> Tensor:
    logits = doubled(predict(image, geometry).float())
    road, weight = label[:, :1], label[:, 1:]
    entropy = functional.binary_cross_entropy_with_logits(logits, road, weight, reduction="sum") / (weight.sum() + 1)
    probability = logits.sigmoid()
    return entropy + 1 - (2 * (weight * probability * road).sum() + 1) / ((weight * (probability + road)).sum() + 1)


def export_road(network: RoadNetwork, path: Path) -> float:
    inputs = {"image": 255 * example_image(*INPUT_SHAPES["image"]), "geometry": example_image(*GEOMETRY_SHAPE)}
    described = contract(
        image="BGR, 0-255, the whole image resized",
        geometry="normal forward, left, up; height / (|height| + 0.15 m); measured; all zero without depth",
    )
    return export(network, inputs, ["logits"], {"kind": "road", "design": network.design, "inputs": described}, path)
