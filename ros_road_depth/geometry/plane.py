"""The plane that the vehicle stands on, found without knowing how the camera is mounted."""

import numpy as np

from ros_road_depth.geometry.transforms import rigid
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import kernel

# Cosine of the most that the ground's normal may differ from the image's "up".
MIN_UPRIGHT = 0.75
CAMERA_HEIGHTS = (0.1, 6.0)
MIN_SUPPORT = 20
MAX_SAMPLES = 400
# A ramp ahead can fill most of the image, but the vehicle stands on what is nearest.
NEAREST_SHARE = 0.45
_TRIPLES = np.random.default_rng(0).random((96, 3))


def find_level_frame(points: Array, normals: Array) -> Array | None:
    """From optical axes to x forward, y left, z up, with the origin on the ground under the camera."""
    candidates = points[normals[:, 1] < -MIN_UPRIGHT]
    if len(candidates) < MIN_SUPPORT:
        return None
    near = candidates[candidates[:, 2] <= np.quantile(candidates[:, 2], NEAREST_SHARE)]
    near = packed(near[:: len(near) // MAX_SAMPLES + 1])
    inliers = near[_best_plane(near, _TRIPLES)].astype(np.float64)
    if len(inliers) < MIN_SUPPORT:
        return None
    centre = inliers.mean(axis=0)
    up = np.linalg.eigh((inliers - centre).T @ (inliers - centre))[1][:, 0]
    up *= -np.sign(up @ centre)
    if -up[1] < MIN_UPRIGHT:
        return None
    forward = np.array([0, 0, 1.0]) - up[2] * up
    forward /= np.linalg.norm(forward)
    return rigid([forward, np.cross(up, forward), up], (0, 0, -up @ centre))


@kernel
def _best_plane(points: Array, triples: Array) -> Array:
    """RANSAC. Points straight ahead count most, and points under a plane count against it: it may be a platform."""
    best_score, best = 0.0, np.zeros(len(points), np.bool_)
    for triple in triples:
        a, b, c = (
            points[int(triple[0] * len(points))],
            points[int(triple[1] * len(points))],
            points[int(triple[2] * len(points))],
        )
        ux, uy, uz, vx, vy, vz = b[0] - a[0], b[1] - a[1], b[2] - a[2], c[0] - a[0], c[1] - a[1], c[2] - a[2]
        nx, ny, nz = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        scale = -np.sign(ny) / np.sqrt(nx * nx + ny * ny + nz * nz)
        nx, ny, nz = nx * scale, ny * scale, nz * scale
        offset = -(nx * a[0] + ny * a[1] + nz * a[2])
        if not (-ny > MIN_UPRIGHT and CAMERA_HEIGHTS[0] < offset < CAMERA_HEIGHTS[1]):
            continue
        heights = points[:, 0] * nx + points[:, 1] * ny + points[:, 2] * nz + offset
        tolerance, score = 0.015 + 0.02 * offset, 0.0
        for index in range(len(points)):
            ahead = 1.0 if abs(points[index, 0]) < 0.25 * points[index, 2] else 0.4
            score += ahead * max(1 - (heights[index] / tolerance) ** 2, 0.0) - 0.5 * (heights[index] < -3 * tolerance)
        if score > best_score:
            best_score, best = score, np.abs(heights) < tolerance
    return best
