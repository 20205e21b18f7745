"""Results drawn for people."""

import cv2
import numpy as np

from ros_road_depth.support.arrays import Array

_ROAD_TINT = np.array([[0.6, 0, 0, 0], [0, 0.6, 0, 100], [0, 0, 0.6, 0]])


def road_overlay(image: Array, mask: Array) -> Array:
    return cv2.copyTo(cv2.transform(image, _ROAD_TINT), mask, image.copy())


def depth_colours(depth: Array) -> Array:
    """Red at 3 m to blue at 80 m, on a logarithmic scale; black where unknown."""
    nearness = np.log(80 / depth) / np.log(80 / 3)
    colours = cv2.applyColorMap(np.nan_to_num(255 * nearness).clip(0, 255).astype(np.uint8), cv2.COLORMAP_TURBO)
    return colours * np.isfinite(depth)[..., None]


def returns_over_image(image: Array, sparse: Array) -> Array:
    dots = cv2.dilate(depth_colours(sparse), np.ones((2, 2), np.uint8))
    return np.where(dots.any(axis=2, keepdims=True), dots, image)
