"""How the road network learns: random views of the examples, and the loss."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from torch import Tensor
from torch.nn import functional

from ros_road_depth.road.network_input import (
    GEOMETRY_SHAPE,
    HEIGHT_CHANNEL,
    IMAGE_SIZE,
    INPUT_SHAPES,
    LEFTWARD_CHANNEL,
    colour_input,
)
from ros_road_depth.road.scene import SCENE_SIZE
from ros_road_depth.support.arrays import Array
from ros_road_depth.training.export import contract, example_image, export
from ros_road_depth.training.frames import pick
from ros_road_depth.training.layers import doubled
from ros_road_depth.training.lighting import blotches, relight
from ros_road_depth.training.loop import Sample
from ros_road_depth.training.road.examples import RoadExample
from ros_road_depth.training.road.network import RoadNetwork
from ros_road_depth.training.road.teacher import LAYER_WIDTH, PATCHES
from ros_road_depth.training.road.weather import flooded, weathered

# Shares of the samples.
CAMERA_ALONE, SPOILT_DEPTH, SPLICED, RELIT = 0.25, 0.2, 0.2, 0.75
NEARLY_PLAIN, LOW_CAMERA, MORE_SKY, FLOODED = 0.35, 0.15, 0.25, 0.5
# Weather is painted mostly on labelled pictures. It would hide a frame's far rows, which count most, and what the
# teacher labelled brings its own.
WEATHERED_PICTURES, WEATHERED_OTHERS = 0.55, 0.2
# No view spans fewer of the example's pixels.
NARROWEST_VIEW = 110
IMITATION_WEIGHT = 1.0
# Marking what is not road costs this much more than missing what is.
CAUTION = 0.5


def draw_road_sample(sources: Sequence[Sequence[RoadExample]], random: np.random.Generator, _step: int) -> Sample:
    """Some samples are one street on the left and another on the right, which multiplies the few streets there are."""
    source = pick(sources, random)
    one, other = pick(source, random), pick(source, random)
    view = _random_view(one.image.shape, random)
    sample = _render(one, view, random)
    if one.camera and random.random() < SPLICED:
        seam = random.uniform(0.35, 0.65)
        for part, spliced in zip(sample, _render(other, view, random), strict=True):
            column = round(seam * part.shape[2])
            part[..., column:] = spliced[..., column:]
    return sample


def _render(example: RoadExample, view: Array, random: np.random.Generator) -> Sample:
    image = _warped(example.image, view, IMAGE_SIZE, cv2.BORDER_REPLICATE)
    label = _warped(example.label, view, IMAGE_SIZE).transpose(2, 0, 1) / np.float32(255)
    labelled_picture = example.camera is None and example.features is None
    painted = random.random() < (WEATHERED_PICTURES if labelled_picture else WEATHERED_OTHERS)
    if example.unpaved and random.random() < FLOODED:
        # On a track, water hides ground of any depth and softness.
        image, water = flooded(image, np.ascontiguousarray(label[0]), random)
        label[0] *= 1 - cv2.dilate(water, np.ones((3, 5), np.uint8))
    elif painted:
        image = weathered(image, np.ascontiguousarray(label[0]), random)
    if random.random() < (RELIT / 2 if painted else RELIT):
        image = relight(image, random, dusk_share=0 if painted else 0.1)
    geometry = np.zeros(GEOMETRY_SHAPE, np.float32)
    if example.geometries and random.random() > CAMERA_ALONE:
        planes = pick(example.geometries, random).astype(np.float32)
        geometry = np.stack([_warped(plane, view, SCENE_SIZE) for plane in planes])
        geometry[LEFTWARD_CHANNEL] *= np.sign(view[0, 0])
        if random.random() < SPOILT_DEPTH * (1 + painted):
            _spoil(geometry, label[0, ::2, ::2], random)
    return colour_input(image), geometry, label, _warped_features(example.features, view)


def _spoil(geometry: Array, road: Array, random: np.random.Generator) -> None:
    """On wet or dark ground a sensor loses patches, and takes reflections for depth below the road."""
    patches = blotches(road, int(random.integers(3, 20)), int(random.integers(3, 16)), random)
    sunken = (patches < -random.uniform(0.3, 2.5)) & (road > 0.5)
    geometry[HEIGHT_CHANNEL][sunken] = -random.uniform(0.1, 0.9)
    geometry[:HEIGHT_CHANNEL, sunken] = random.normal(0, 0.5, (HEIGHT_CHANNEL, 1))
    geometry *= patches < random.uniform(-0.5, 1.5)


def _warped_features(features: Array | None, view: Array) -> Array:
    """Zero where there are none."""
    if features is None:
        return np.zeros((LAYER_WIDTH, *PATCHES[::-1]), np.float16)
    numbers = np.arange(1, math.prod(PATCHES) + 1, dtype=np.uint16).reshape(PATCHES[::-1])
    sources = _warped(numbers, view, PATCHES, interpolation=cv2.INTER_NEAREST)
    return np.pad(features.reshape(-1, LAYER_WIDTH), ((1, 0), (0, 0)))[sources].transpose(2, 0, 1)


def _random_view(shape: tuple[int, ...], random: np.random.Generator) -> Array:
    """A map from the sample to the example, both spanning -1 to 1: crop, zoom, mirror, roll and shear."""
    aspect = shape[1] / shape[0]
    if random.random() < NEARLY_PLAIN:
        x, y, zoom = random.normal(0, 0.04, 3)
        return np.array([[(1 + zoom) * random.choice([-1, 1]), 0, x], [0, 1 + zoom, y], [0, 0, 1]])
    if random.random() < LOW_CAMERA:
        # Mounted low and pitched down, a camera sees a small patch of road, with the horizon at the top or not at all.
        width, height = max(random.uniform(0.12, 0.6), min(NARROWEST_VIEW / shape[1], 1)), random.uniform(0.25, 0.6)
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
    if random.random() < MORE_SKY:
        # A wider lens, or one that looks up, has the road in the lowest part of its image.
        height *= random.uniform(1, 1.6)
        y = 1 - height - random.uniform(0, 0.35)
    shear, roll = random.normal(0, 0.12), random.normal(0, 0.025) * aspect
    return np.array([[width * random.choice([-1, 1]), shear * width, x], [roll * width, height, y], [0, 0, 1]])


def _warped(
    image: Array,
    view: Array,
    size: tuple[int, int],
    border: int = cv2.BORDER_CONSTANT,
    interpolation: int = cv2.INTER_LINEAR,
) -> Array:
    def to_pixels(width: int, height: int) -> Array:
        return np.array([[width / 2, 0, (width - 1) / 2], [0, height / 2, (height - 1) / 2], [0, 0, 1]])

    sample_to_image = to_pixels(image.shape[1], image.shape[0]) @ view @ np.linalg.inv(to_pixels(*size))
    return cv2.warpAffine(
        image, sample_to_image[:2], size, flags=interpolation | cv2.WARP_INVERSE_MAP, borderMode=border
    )


def road_loss(predict: Callable[..., Any], image: Tensor, geometry: Tensor, label: Tensor, features: Tensor) -> Tensor:
    logits, imitation = predict(image, geometry)
    taught = features[:, 0] != 0
    unlike = 1 - functional.cosine_similarity(imitation.float(), features.float())
    return mask_loss(doubled(logits.float()), label) + IMITATION_WEIGHT * (unlike * taught).mean()


def mask_loss(logits: Tensor, label: Tensor) -> Tensor:
    """Cross-entropy and Dice."""
    road = label[:, :1]
    weight = label[:, 1:] * (1 + CAUTION * (1 - road))
    entropy = functional.binary_cross_entropy_with_logits(logits, road, weight, reduction="sum") / (weight.sum() + 1)
    probability = logits.sigmoid()
    return entropy + 1 - (2 * (weight * probability * road).sum() + 1) / ((weight * (probability + road)).sum() + 1)


def export_road(network: RoadNetwork, path: Path) -> float:
    inputs = {"image": 255 * example_image(*INPUT_SHAPES["image"]), "geometry": example_image(*GEOMETRY_SHAPE)}
    described = contract(
        image="BGR, 0-255, the whole image resized",
        geometry="normal forward, left, up; height / (|height| + 0.15 m); measured; all zero without depth",
    )
    metadata = {"kind": "road", "design": network.design, "inputs": described}
    return export(network, inputs, ["logits"], metadata, path, half=True)
