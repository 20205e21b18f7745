"""Depth as coloured points."""

import numpy as np

from ros_road_depth.fusion.flying import flying
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import kernel


def coloured_cloud(depth: Array, image: Array, camera: Camera, camera_to_frame: Array) -> Array:
    """N x 4 float32: x, y, z, and 0x00RRGGBB in the bits of the fourth, as RViz and PCL read it.

    Pixels that float between an object and its background are left out.
    """
    camera.check_fits(image, "left image")
    depth = packed(depth)
    return _gather(depth, flying(depth), packed(image, np.uint8), *camera.rays(), packed(camera_to_frame))


@kernel
def _gather(depth: Array, floats: Array, image: Array, columns: Array, rows: Array, pose: Array) -> Array:
    points = np.empty((depth.size, 4), np.float32)
    colours = points.view(np.uint32)
    count = 0
    for y in range(len(rows)):
        for x in range(len(columns)):
            if depth[y, x] > 0 and not floats[y, x]:
                for axis in range(3):
                    points[count, axis] = (
                        pose[axis, 0] * columns[x] + pose[axis, 1] * rows[y] + pose[axis, 2]
                    ) * depth[y, x]
                colours[count, 3] = image[y, x, 0] | image[y, x, 1] << 8 | image[y, x, 2] << 16
                count += 1
    return points[:count]
