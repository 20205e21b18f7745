"""Surface normals from depth, by the estimator of SNE-RoadSeg (Fan et al. 2020)."""

import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import kernel, single


def surface_normals(depth: Array, camera: Camera) -> Array:
    """3 x height x width unit vectors in optical axes, facing the camera; zero beside unknown depth."""
    return _normals(packed(1 / depth), *camera.rays(), single(camera.fx / 2), single(camera.fy / 2))


@kernel
def _normals(inverse: Array, columns: Array, rows: Array, half_fx: float, half_fy: float) -> Array:
    height, width = inverse.shape
    normals = np.zeros((3, height, width), np.float32)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            nx = half_fx * (inverse[y, x + 1] - inverse[y, x - 1])
            ny = half_fy * (inverse[y + 1, x] - inverse[y - 1, x])
            # Each neighbour gives an nz. The paper's form divides by the depth step to that neighbour, which
            # is zero on a facing wall; the plane's equation in inverse depth gives the same nz without it.
            around = single(0)
            for dy in range(-1, 2):
                around += inverse[y + dy, x - 1] + inverse[y + dy, x] + inverse[y + dy, x + 1]
            nz = (around - inverse[y, x]) * single(1 / 8) - nx * columns[x] - ny * rows[y]
            scale = single(-1) / np.sqrt(nx * nx + ny * ny + nz * nz)
            known = (scale < 0) & (inverse[y, x] > 0)
            normals[0, y, x] = nx * scale if known else single(0)
            normals[1, y, x] = ny * scale if known else single(0)
            normals[2, y, x] = nz * scale if known else single(0)
    return normals
