"""How far apart a LiDAR's returns lie in the image, measured on the scan itself."""

from typing import NamedTuple

import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.lidar.projection import U, V
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import inlined, kernel

PROBES = 101
MAX_GAP_RADIANS = 0.08


class Spacing(NamedTuple):
    """Pixels between neighbours along a ring, and between rings."""

    along: float
    between: float


def measure_spacing(returns: Array, raw: Array, camera: Camera) -> Spacing:
    """Needs no ring numbers, so it serves any beam count, point order or mounting. `raw` is their z-buffer."""
    reach = max(int(camera.fy * MAX_GAP_RADIANS), 2)
    along, between = _gaps(packed(returns[:: max(len(returns) // PROBES, 1)]), raw, reach)
    return Spacing(float(np.median(along)) if len(along) else 1.0, float(np.median(between)) if len(between) else 1.0)


@inlined
def _any(depths: Array) -> bool:
    found = False
    for depth in depths:
        found |= depth > 0
    return found


@kernel
def _gaps(probes: Array, raw: Array, reach: int) -> tuple[Array, Array]:
    """From probes spread over the image: the distance to the next return to the right, and below."""
    height, width = raw.shape
    along, between = np.zeros(len(probes)), np.zeros(len(probes))
    for probe in range(len(probes)):
        row, column = int(probes[probe, V] + 0.5), int(probes[probe, U] + 0.5)
        for step in range(1, reach):
            spread = (step + 1) // 2
            if along[probe] == 0 and column + step < width:
                along[probe] = step * _any(raw[max(row - spread, 0) : row + spread + 1, column + step])
            if between[probe] == 0 and step > 1 and row + step < height:
                between[probe] = step * _any(raw[row + step, max(column - spread, 0) : column + spread + 1])
            if along[probe] and between[probe]:
                break
    return along[along > 0], between[between > 0]
