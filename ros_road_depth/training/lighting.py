"""Random changes of light, shadow, blur and noise, so that a network does not learn one camera on one day."""

import cv2
import numpy as np

from ros_road_depth.support.arrays import Array


def relight(image: Array, random: np.random.Generator, dusk_share: float = 0.15) -> Array:
    """8-bit BGR in and out."""
    if random.random() < 0.4:
        image = _shadowed(image, random)
    grey = np.full((3, 3), 1 / 3)
    saturation = 0.0 if random.random() < 0.06 else random.uniform(0.5, 1.4)
    image = cv2.transform(image, grey + saturation * (np.eye(3) - grey) + random.normal(0, 0.02, (3, 3)))
    dusk = random.random() < dusk_share
    gain = (random.uniform(0.15, 0.5) if dusk else np.exp(random.normal(0, 0.22))) * np.exp(random.normal(0, 0.06, 3))
    haze = random.uniform(0, 0.3) if random.random() < 0.2 else 0.0
    curve = (np.arange(256)[:, None] / 255) ** np.exp(random.normal(-0.05, 0.25))
    image = cv2.LUT(image, (255 * gain * (haze + (1 - haze) * curve)).clip(0, 255).astype(np.uint8)[None])
    if random.random() < 0.25:
        image = cv2.GaussianBlur(image, (5, 5), random.uniform(0.3, 1.3), sigmaY=random.uniform(0.3, 1.3))
    if dusk or random.random() < 0.15:
        noise = random.standard_normal(image.shape, np.float32) * random.uniform(1, 5)
        image = cv2.add(image, noise, dtype=cv2.CV_8U)
    return image


def blotches(like: Array, rows: int, columns: int, random: np.random.Generator) -> Array:
    """Smooth noise of about unit deviation, at the size of the image `like`."""
    coarse = random.standard_normal((rows, columns), np.float32)
    return cv2.resize(coarse, like.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _shadowed(image: Array, random: np.random.Generator) -> Array:
    """Blotches, wider than tall as shadows on the ground appear."""
    field = blotches(image, int(random.integers(4, 28)), int(random.integers(3, 14)), random)
    shade = np.clip((field - random.uniform(0, 0.8)) * random.uniform(3, 20), 0, 1) * random.uniform(0.3, 0.75)
    return cv2.multiply(image, cv2.merge([1 - 0.88 * shade, 1 - 0.96 * shade, 1 - shade]), dtype=cv2.CV_8U)
