"""Synthetic pairs with exact disparity: slanted layers, poles and rails, cut from real pictures."""

from collections.abc import Sequence

import cv2
import numpy as np

from ros_road_depth.support.arrays import Array
from ros_road_depth.training.frames import pick

WIDTH, HEIGHT = 768, 256


def synthetic_pair(pictures: Sequence[Array], random: np.random.Generator) -> tuple[Array, Array, Array, Array]:
    """Left, right, the left image's disparity, and the right pixels that show something else, as dirt would."""
    left, right = np.zeros((2, HEIGHT, WIDTH, 3), np.uint8)
    nearest_left, nearest_right = np.full((2, HEIGHT, WIDTH), -np.inf, np.float32)
    y, x = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
    far = random.uniform(2, 25)
    for layer in range(random.integers(8, 18)):
        across, down, offset = _plane(layer, far, random)
        shape = np.full((HEIGHT, WIDTH), 255, np.uint8) if layer < 2 else _shape(random)
        surface = np.dstack([_texture(pictures, random), shape])
        disparity = across * x + down * y + offset
        to_left = np.array([[1, down, offset], [0, 1 - across, 0]]) / (1 - across)
        seen = cv2.warpAffine(
            surface,
            to_left,
            (WIDTH, HEIGHT),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REFLECT if layer < 2 else cv2.BORDER_CONSTANT,
        )
        _paint(left, nearest_left, surface, disparity)
        _paint(right, nearest_right, seen, disparity / (1 - across))
    blotches = cv2.resize(random.standard_normal((3, 6)), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    covered = (blotches > random.uniform(-1, 1.5)) & (random.random() < 0.25)
    right[covered] = _texture(pictures, random)[covered]
    return _photographed(left, random), _photographed(right, random), np.maximum(nearest_left, 0), covered


def _plane(layer: int, far: float, random: np.random.Generator) -> tuple[float, float, float]:
    """Disparity per column and per row, and at the top left. The first layers are a backdrop and the ground."""
    if layer == 1:
        down = random.uniform(0.15, 0.4)
        return random.normal(0, 0.005), down, far - down * random.uniform(0.2, 0.7) * HEIGHT
    across, down = random.normal(0, 0.004 if layer == 0 else 0.025), random.normal(0, 0.01)
    centre = far + (layer > 0) * random.uniform(2, 9) ** 2
    return across, down, centre - across * WIDTH / 2 - down * HEIGHT / 2


def _shape(random: np.random.Generator) -> Array:
    shape = np.zeros((HEIGHT, WIDTH), np.uint8)
    centre, kind = random.random(2) * (WIDTH, HEIGHT), random.random()
    if kind < 0.5:
        run = random.normal((0, 150), (6, 50)) if kind < 0.33 else random.normal((200, 0), (60, 25))
        cv2.line(
            shape,
            (centre - run).astype(int).tolist(),
            (centre + run).astype(int).tolist(),
            (255,),
            int(random.integers(2, 16)),
            cv2.LINE_AA,
        )
    else:
        corners = centre + random.normal(0, 1, (random.integers(4, 14), 2)) * random.uniform(8, (60, 40))
        outline = corners.astype(np.int32)
        cv2.fillPoly(shape, [cv2.convexHull(outline) if kind < 0.85 else outline], (255,), cv2.LINE_AA)
    return shape


def _texture(pictures: Sequence[Array], random: np.random.Generator) -> Array:
    picture = pick(pictures, random)
    centre = (random.random(2) * picture.shape[1::-1]).tolist()
    view = cv2.getRotationMatrix2D(centre, random.uniform(0, 360), np.exp(random.uniform(-0.2, 1.2)))
    return cv2.warpAffine(picture, view, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)


def _paint(image: Array, nearest: Array, surface: Array, disparity: Array) -> None:
    cover = surface[..., 3] * (disparity > nearest) / np.float32(255)
    image[:] = cv2.blendLinear(np.ascontiguousarray(surface[..., :3]), image, cover, 1 - cover)
    np.copyto(nearest, disparity, where=cover > 0.5)


def _photographed(image: Array, random: np.random.Generator) -> Array:
    noise = random.standard_normal(image.shape, np.float32) * random.uniform(0.5, 3)
    exposed = cv2.GaussianBlur(image, (3, 3), random.uniform(0.3, 0.7)) * np.float32(random.uniform(0.9, 1.1))
    return (exposed + noise).clip(0, 255).astype(np.uint8)
