"""How far apart a LiDAR's returns lie in the image, measured on the scan itself."""

from typing import NamedTuple

import numpy as np

from ros_road_depth.arrays import Array
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.kernels import kernel
from ros_road_depth.lidar.projection import U, V

PROBES = 96
MAX_GAP_RADIANS = 0.08


class Spacing(NamedTuple):
    """Pixels between neighbours along a ring, and between rings."""

    along: float
    between: float


def measure_spacing(returns: Array, camera: Camera) -> Spacing:
    """Needs no ring numbers, so it serves any beam count, point order or mounting."""
    reach = max(int(camera.fy * MAX_GAP_RADIANS), 2)
    along, between = _gaps(returns, *camera.shape, reach)
    return Spacing(float(np.median(along)) if len(along) else 1.0, float(np.median(between)) if len(between) else 1.0)


@kernel
def _gaps(returns: Array, height: int, width: int, reach: int) -> tuple[Array, Array]:
    """From probes spread over the image: the distance to the next return to the right, and below."""
    taken = np.zeros((height, width), np.bool_)
    for index in range(len(returns)):
        taken[int(returns[index, V] + 0.5), int(returns[index, U] + 0.5)] = True
    pixels = np.flatnonzero(taken)
    probes = pixels[:: max(len(pixels) // PROBES, 1)]
    along, between = np.zeros(len(probes)), np.zeros(len(probes))
    for probe, pixel in enumerate(probes):
        row, column = divmod(pixel, width)
        for step in range(1, reach):
            spread = (step + 1) // 2
            if along[probe] == 0 and column + step < width:
                along[probe] = step * taken[max(row - spread, 0) : row + spread + 1, column + step].any()
            if between[probe] == 0 and step > 1 and row + step < height:
                between[probe] = step * taken[row + step, max(column - spread, 0) : column + spread + 1].any()
            if along[probe] and between[probe]:
                break
    return along[along > 0], between[between > 0]
