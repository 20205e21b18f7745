"""The plane that the vehicle stands on, found without knowing how a sensor is mounted."""

from typing import NamedTuple

import numpy as np

from ros_road_depth.geometry.transforms import LEVEL_TO_OPTICAL, rigid
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import kernel, single

# Cosine of the most that the ground's normal may differ from the sensor's "up".
MIN_UPRIGHT = 0.7
CAMERA_HEIGHTS = (0.1, 6.0)
MIN_SUPPORT = 20
MAX_SAMPLES = 400
# A ramp ahead can fill most of the image, but the vehicle stands on what is nearest.
NEAREST_SHARE = 0.45
# A plane is a deck if, in this lowest share of the view, this share of the points lie so many metres under it.
BOTTOM_OF_VIEW, BESIDE_SHARE, DECK_HEIGHT, PARALLEL = 0.8, 0.12, 0.3, 0.998
# Two planes are one ground within this many metres and share of the height, and this cosine of tilt.
SAME_HEIGHT, SAME_SHARE, SAME_TILT = 0.05, 0.06, 0.99
OPTICAL_TO_BODY = LEVEL_TO_OPTICAL[:3, :3].T
_TRIPLES = np.random.default_rng(0).random((192, 3))


class Plane(NamedTuple):
    """In a sensor's axes: the ground's unit normal, and the sensor's metres above it."""

    up: Array
    height: float

    @classmethod
    def of_level_frame(cls, to_level: Array) -> "Plane":
        return cls(to_level[2, :3], float(to_level[2, 3]))

    def agrees_with(self, known: "Plane") -> bool:
        near = abs(self.height - known.height) < SAME_HEIGHT + SAME_SHARE * known.height
        return bool(near and self.up @ known.up > SAME_TILT)

    def seen_from(self, other_to_this: Array) -> "Plane":
        return Plane(self.up @ other_to_this[:3, :3], float(self.up @ other_to_this[:3, 3] + self.height))

    def level_frame(self, facing: Array = OPTICAL_TO_BODY[0]) -> Array:
        """To x forward, y left, z up, with the origin on the ground under the sensor."""
        forward = facing - (facing @ self.up) * self.up
        forward /= np.linalg.norm(forward)
        x, y, z = self.up
        return rigid([forward, np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) @ forward, self.up], (0, 0, self.height))


def plane_in_view(points: Array, normals: Array) -> Plane | None:
    """From points and their normals, in optical axes."""
    candidates = points[normals[:, 1] < -MIN_UPRIGHT]
    if len(candidates) < MIN_SUPPORT:
        return None
    near = candidates[candidates[:, 2] <= np.quantile(candidates[:, 2], NEAREST_SHARE)]
    plane = fit_plane(near, OPTICAL_TO_BODY, CAMERA_HEIGHTS[0], 0.5)
    return (plane and _ground_beside(plane, candidates)) or plane


def _ground_beside(deck: Plane, points: Array) -> Plane | None:
    """A lower plane that is parallel to it and also reaches the bottom of the view, as the road beside a trailer."""
    steepness = points[:, 1] / points[:, 2]
    bottom = steepness > BOTTOM_OF_VIEW * steepness.max()
    under = points @ deck.up + deck.height < -DECK_HEIGHT
    if np.sum(under & bottom) < BESIDE_SHARE * np.sum(bottom):
        return None
    lower = fit_plane(
        points[under & (steepness > steepness.max() / 3)], OPTICAL_TO_BODY, deck.height + DECK_HEIGHT, 0.5
    )
    return lower if lower and lower.up @ deck.up > PARALLEL else None


def fit_plane(points: Array, to_body: Array, lowest: float, undercut: float) -> Plane | None:
    """`to_body` turns the points roughly upright. A point under a plane counts `undercut` against it."""
    points = points[:: len(points) // MAX_SAMPLES + 1] @ to_body.T
    if len(points) < MIN_SUPPORT:
        return None
    inliers = points[_best_plane(packed(points.T), _TRIPLES, lowest, undercut)]
    if len(inliers) < MIN_SUPPORT:
        return None
    centre = inliers.mean(axis=0)
    up = np.linalg.eigh((inliers - centre).T @ (inliers - centre))[1][:, 0]
    up *= np.sign(up[2])
    return Plane(up @ to_body, float(-up @ centre)) if up[2] > MIN_UPRIGHT else None


@kernel
def _best_plane(points: Array, triples: Array, lowest: float, undercut: float) -> Array:
    """RANSAC. Points in the vehicle's track count most, and points under a plane against it: it may be a platform."""
    x, y, z = points[0], points[1], points[2]
    best_score, best, heights = single(0), np.zeros(len(x), np.bool_), np.empty(len(x), np.float32)
    for triple in triples:
        a, b, c = int(triple[0] * len(x)), int(triple[1] * len(x)), int(triple[2] * len(x))
        ux, uy, uz, vx, vy, vz = x[b] - x[a], y[b] - y[a], z[b] - z[a], x[c] - x[a], y[c] - y[a], z[c] - z[a]
        nx, ny, nz = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        scale = np.sign(nz) / np.sqrt(nx * nx + ny * ny + nz * nz)
        nx, ny, nz = nx * scale, ny * scale, nz * scale
        offset = -(nx * x[a] + ny * y[a] + nz * z[a])
        if not (nz > MIN_UPRIGHT and lowest < offset < CAMERA_HEIGHTS[1]):
            continue
        scale, score = single(1 / (0.015 + 0.02 * (offset if offset > CAMERA_HEIGHTS[0] else 1.5))), single(0)
        for index in range(len(x)):
            heights[index] = miss = (x[index] * nx + y[index] * ny + z[index] * nz + offset) * scale
            weight = single(1) if abs(y[index]) < single(0.25) * abs(x[index]) else single(0.4)
            score += weight * max(single(1) - miss * miss, single(0)) - single(undercut) * single(miss < -3)
        if score > best_score:
            best_score = score
            for index in range(len(x)):
                best[index] = abs(heights[index]) < 1
    return best
