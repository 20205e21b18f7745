"""Far returns that the LiDAR saw past an object, but that the camera sees that object in front of."""

import cv2
import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.lidar.projection import INVERSE_DEPTH, PARALLAX_U, PARALLAX_V, U, V
from ros_road_depth.lidar.spacing import Spacing
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import kernel

# A return is hidden only by one that is nearer by this factor.
NEARER = 1.2


def drop_occluded(returns: Array, spacing: Spacing, camera: Camera) -> Array:
    """Each return hides what lies behind it along its own parallax, over the patch that it stands for.

    Parallax moves near ground away from far ground, so the road never hides itself.
    """
    cell = max(spacing.along / 1.5, 1.0)
    hides_beyond = _cast_shadows(returns, 1 / cell, int(camera.height / cell) + 1, int(camera.width / cell) + 1)
    patch = np.ones([2 * round(gap / 2 / cell) + 1 for gap in (spacing.between, spacing.along)], np.uint8)
    return _visible(returns, cv2.dilate(hides_beyond, patch), 1 / cell)


@kernel
def _cast_shadows(returns: Array, scale: float, height: int, width: int) -> Array:
    shadows = np.zeros((height, width), np.float32)
    for index in range(len(returns)):
        u, v = (returns[index, U] + 0.5) * scale, (returns[index, V] + 0.5) * scale
        du, dv = returns[index, PARALLAX_U] * scale, returns[index, PARALLAX_V] * scale
        length = max(abs(du), abs(dv), 1.0)
        for step in range(int(min(length, height + width))):
            share = step / length
            row, column = int(v - share * dv), int(u - share * du)
            if not (0 <= row < height and 0 <= column < width):
                break
            shadows[row, column] = max(shadows[row, column], returns[index, INVERSE_DEPTH] * (1 - share))
    return shadows


@kernel
def _visible(returns: Array, shadows: Array, scale: float) -> Array:
    kept = np.empty_like(returns)
    count = 0
    for index in range(len(returns)):
        shadow = shadows[int((returns[index, V] + 0.5) * scale), int((returns[index, U] + 0.5) * scale)]
        for column in range(returns.shape[1]):
            kept[count, column] = returns[index, column]
        count += returns[index, INVERSE_DEPTH] * NEARER >= shadow
    return kept[:count]
