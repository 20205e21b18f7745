"""Whether the camera is the right way up, by which way the ground comes nearer in its image."""

import cv2
import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.support.arrays import Array

GRID = (32, 24)
# Metres from the camera within which a surface may be the ground, and how much it may be tilted about the view.
LOWEST, HIGHEST, MAX_TILT = 0.1, 4.0, 0.4
# Shares of the measured image: level surface on another side, and under the camera.
PLENTY, NONE = 0.3, 0.02


def fault_of_mounting(depth: Array, camera: Camera) -> str | None:
    """A plane's inverse depth rises towards its side of the image by one over its distance."""
    inverse = 1 / cv2.resize(depth, GRID, interpolation=cv2.INTER_NEAREST)
    down = np.gradient(inverse, camera.height / camera.fy / GRID[1], axis=0)
    right = np.gradient(inverse, camera.width / camera.fx / GRID[0], axis=1)
    measured = max(np.isfinite(down + right).sum(), inverse.size // 10)

    def share(towards: Array, across: Array) -> float:
        return float(
            np.sum((towards > 1 / HIGHEST) & (towards < 1 / LOWEST) & (abs(across) < MAX_TILT * towards)) / measured
        )

    if share(down, right) > NONE:
        return None
    if share(-down, right) > PLENTY:
        return "the camera is upside down, since the ground is at the top of its image: turn the image and its frame"
    if max(share(right, down), share(-right, down)) > PLENTY:
        return "no ground is below the camera, but a level surface is beside it: if it is on its side, turn its image"
    return None
