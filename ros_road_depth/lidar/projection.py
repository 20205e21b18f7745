"""From a scan to returns in the image: deskewing, projection and the z-buffer."""

import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.scan import Motion, Scan
from ros_road_depth.lidar.near import believed
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import inlined, kernel, single

MIN_DEPTH = 0.1
MAX_DEPTH = 1000.0
# The columns of an array of returns. The parallax is the pixel shift that the LiDAR's offset from the camera causes.
U, V, INVERSE_DEPTH, PARALLAX_U, PARALLAX_V = range(5)


def project(scan: Scan, motion: Motion, lidar_to_camera: Array, camera: Camera, min_range: float = 0.0) -> Array:
    """The believed returns that land in the image, each moved to the image's time at constant velocity."""
    kept, intrinsics = believed(scan, min_range), packed(np.array(camera.intrinsics))
    return _project(packed(scan.points), kept, packed(motion.twist), packed(lidar_to_camera), intrinsics, *camera.size)


@inlined
def deskewed(x: float, y: float, z: float, time: float, velocity: tuple[float, ...]) -> tuple[float, float, float]:
    vx, vy, vz, wx, wy, wz = velocity
    return x + time * (vx + wy * z - wz * y), y + time * (vy + wz * x - wx * z), z + time * (vz + wx * y - wy * x)


@kernel
def _project(
    points: Array, kept: Array, twist: Array, pose: Array, intrinsics: Array, width: int, height: int
) -> Array:
    fx, fy, cx, cy = intrinsics
    velocity = twist[0], twist[1], twist[2], twist[3], twist[4], twist[5]
    returns = np.empty((len(points), 5), np.float32)
    count = 0
    for index in range(len(points)):
        if not kept[index]:
            continue
        a, b, c = deskewed(points[index, 0], points[index, 1], points[index, 2], points[index, 3], velocity)
        z = pose[2, 0] * a + pose[2, 1] * b + pose[2, 2] * c + pose[2, 3]
        if not MIN_DEPTH < z < MAX_DEPTH:
            continue
        inverse = single(1) / z
        x = (pose[0, 0] * a + pose[0, 1] * b + pose[0, 2] * c + pose[0, 3]) * inverse
        y = (pose[1, 0] * a + pose[1, 1] * b + pose[1, 2] * c + pose[1, 3]) * inverse
        u, v = fx * x + cx, fy * y + cy
        if -0.49 < u < width - 0.51 and -0.49 < v < height - 0.51:
            from_lidar = single(1) / max(z - pose[2, 3], single(MIN_DEPTH))
            returns[count, U], returns[count, V], returns[count, INVERSE_DEPTH] = u, v, inverse
            returns[count, PARALLAX_U] = fx * (pose[0, 3] - x * pose[2, 3]) * from_lidar
            returns[count, PARALLAX_V] = fy * (pose[1, 3] - y * pose[2, 3]) * from_lidar
            count += 1
    return returns[:count]


@kernel
def z_buffer(returns: Array, height: int, width: int) -> Array:
    """The nearest return's depth at each pixel; NaN where there is none."""
    depth = np.full((height, width), np.nan, np.float32)
    for index in range(len(returns)):
        row, column = int(returns[index, V] + 0.5), int(returns[index, U] + 0.5)
        z = single(1) / returns[index, INVERSE_DEPTH]
        if not depth[row, column] <= z:
            depth[row, column] = z
    return depth
