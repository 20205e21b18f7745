"""The camera's own motion between two images, and the depth that it gives their corners, both up to one scale."""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.support.arrays import Array

CORNERS, FEWEST = 1500, 60
# Pixels: how far a track may miss its own start or its epipolar line, and the least parallax that tells a depth.
MISS, PARALLAX = 0.7, 3.0


@dataclass(frozen=True)
class Tracks:
    """`points` are 3 x N in the first camera's axes, in which it then moves one unit along `heading` and turns."""

    points: Array
    heading: Array
    turn: Array


def track(first: Array, second: Array, camera: Camera) -> Tracks | None:
    """None where the camera has hardly moved."""
    start, end = _corners_followed(*(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in (first, second)))
    if len(start) < FEWEST or np.median(np.linalg.norm(end - start, axis=1)) < PARALLAX / 2:
        return None
    essential, fits = cv2.findEssentialMat(start, end, camera.matrix, cv2.USAC_ACCURATE, 0.999, MISS)
    if essential is None or fits.sum() < FEWEST:
        return None
    start, end = start[fits.ravel() > 0], end[fits.ravel() > 0]
    _, rotation, shift, _ = cv2.recoverPose(essential[:3], start[::4].copy(), end[::4].copy(), camera.matrix)
    heading = -(rotation.T @ shift).ravel()
    rays, later = (np.linalg.solve(camera.matrix, np.c_[one, np.ones(len(one))].T) for one in (start, end))
    later = rotation.T @ later
    # The point is depth * ray, and the later ray runs to it from the heading.
    apart, baseline = np.cross(rays, later, axis=0), np.cross(heading[:, None], later, axis=0)
    parallax = np.linalg.norm(apart, axis=0)
    depths = np.sum(apart * baseline, axis=0) / np.maximum(parallax, 1e-9) ** 2
    told = (camera.fx * parallax > PARALLAX) & (depths > 0)
    if told.sum() < FEWEST:
        return None
    return Tracks((rays * depths)[:, told].astype(np.float32), heading, cv2.Rodrigues(rotation.T)[0].ravel())


def _corners_followed(first: Array, second: Array) -> tuple[Array, Array]:
    """Faint corners count too, and far apart, so that the road has some."""
    spacing = np.sqrt(first.size / CORNERS) * 0.7
    start = cv2.goodFeaturesToTrack(first, CORNERS, 0.0005, spacing)
    if start is None:
        return np.empty((0, 2)), np.empty((0, 2))
    follow = partial(cv2.calcOpticalFlowPyrLK, winSize=(15, 15), maxLevel=4)
    end, found, _ = follow(first, second, start, None)
    back = follow(second, first, end, None)[0]
    kept = (found.ravel() > 0) & (np.linalg.norm(back - start, axis=2).ravel() < MISS)
    return start[kept, 0], end[kept, 0]
