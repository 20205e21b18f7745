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


def ahead_up(cells: Array) -> Array:
    """A grid's cells as a map: ahead is up, and left is left."""
    return np.ascontiguousarray(cells[::-1, ::-1].swapaxes(0, 1))


def fitted(image: Array, size: tuple[int, int]) -> Array:
    """As large as fits, in the middle of a black picture of that width and height."""
    scale = min(size[0] / image.shape[1], size[1] / image.shape[0])
    width, height = (max(round(side * scale), 1) for side in image.shape[1::-1])
    picture, left, top = np.zeros((*size[::-1], 3), np.uint8), (size[0] - width) // 2, (size[1] - height) // 2
    blend = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
    picture[top : top + height, left : left + width] = cv2.resize(image, (width, height), interpolation=blend)
    return picture


def write_text(picture: Array, text: str, start: tuple[int, int], scale: float = 0.5, backed: bool = False) -> None:
    """In white, and if `backed` on black. OpenCV 4 draws only ASCII."""
    text, font = text.replace("°", " deg").encode("ascii", "replace").decode(), cv2.FONT_HERSHEY_SIMPLEX
    if backed:
        (width, height), _ = cv2.getTextSize(text, font, scale, 1)
        cv2.rectangle(picture, (start[0] - 5, start[1] - height - 4), (start[0] + width + 5, start[1] + 6), (0,), -1)
    cv2.putText(picture, text, start, font, scale, (255, 255, 255), 1, cv2.LINE_AA)
