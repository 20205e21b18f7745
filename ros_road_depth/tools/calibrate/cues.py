"""What one frame says of a calibration. A cue scores K poses of the LiDAR with K x N, for its N points."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.health.disparities import closeness, look_up, moved_by, returns_in
from ros_road_depth.health.outlines import depth_edges, image_edges, panorama_of
from ros_road_depth.lidar.stage import LidarDepth
from ros_road_depth.stereo.stage import Disparity
from ros_road_depth.support.arrays import Array
from ros_road_depth.tools.calibrate.corrections import OFFSET, SCALE
from ros_road_depth.tools.calibrate.tracks import FEWEST, Tracks

RETURNS, OUTLINES = 1500, 500
# Degrees of the panorama's cells; pixels of disparity that are close; and the share of a tracked depth that is.
CELL, CLOSE_PIXELS, CLOSE_SHARE = 0.2, 1.0, 0.05


@dataclass(frozen=True)
class Cue:
    """`score` takes the poses and the corrections that they come from. `points` are 3 x N in the camera's axes."""

    points: Array
    score: Callable[[Array, Array], Array]


def stereo_cue(lidar: LidarDepth, stereo: Disparity, camera: Camera) -> Cue:
    points = returns_in(lidar.sparse, camera, RETURNS)

    def score(poses: Array, corrections: Array) -> Array:
        seen, inverse = look_up(stereo.pixels, camera, points, poses)
        offset, scale = corrections[:, [OFFSET, SCALE]].astype(np.float32).T[..., None]
        return closeness(seen - offset - (1 + scale) * stereo.focal_baseline * inverse, CLOSE_PIXELS)

    return Cue(points, score)


def outline_cues(lidar: LidarDepth, image: Array, camera: Camera) -> list[Cue]:
    """One for the sides of objects, and one for their tops."""
    panorama = panorama_of(camera, CELL)

    def cue(edges: Array, outlines: Array, between: Array) -> Cue:
        outlines, edges = outlines[:: len(outlines) // OUTLINES + 1], cv2.GaussianBlur(edges, (0, 0), 1)
        bearing, elevation = panorama.angles(outlines[:, :2] + between).T
        rays = np.stack([np.tan(bearing), np.tan(elevation) / np.cos(bearing), np.ones(len(bearing))])
        points, first = (rays * outlines[:, 2]).astype(np.float32), panorama.angles(between).tolist()

        def score(poses: Array, _: Array) -> Array:
            x, y, z = moved_by(poses, points)
            angles = np.arctan2(x, z), np.arctan2(y, np.sqrt(x * x + z * z))
            columns, rows = ((angle - start) / panorama.step for angle, start in zip(angles, first, strict=True))
            return cv2.remap(edges, columns, rows, cv2.INTER_LINEAR)

        return Cue(points, score)

    return list(map(cue, image_edges(image, panorama), depth_edges(lidar.dense, panorama), np.eye(2) / 2))


def travel(lidar: LidarDepth, tracks: Tracks, camera: Camera) -> float | None:
    """The metres of the tracks' unit, if the LiDAR sees enough of them."""
    depth, inverse = look_up(lidar.dense, camera, tracks.points, np.eye(4)[None])
    return float(np.nanmedian(depth * inverse)) if np.isfinite(depth).sum() >= FEWEST else None


def motion_cue(lidar: LidarDepth, tracks: Tracks, metres: float, camera: Camera) -> Cue:
    """The tracked corners are looked up in the LiDAR's depth, each pose at the scale that suits it best."""
    points = tracks.points * np.float32(metres)
    points = points[:, np.isfinite(look_up(lidar.dense, camera, points, np.eye(4)[None])[0][0])]

    def score(poses: Array, _: Array) -> Array:
        depth, inverse = look_up(lidar.dense, camera, points, np.linalg.inv(poses))
        errors = np.nan_to_num(np.log(np.abs(depth * inverse)), nan=1)
        for close in (3 * CLOSE_SHARE, CLOSE_SHARE, CLOSE_SHARE):
            weights = closeness(errors, close)
            errors -= np.sum(weights * errors, axis=1, keepdims=True) / np.sum(weights, axis=1, keepdims=True)
        return closeness(errors, CLOSE_SHARE)

    return Cue(points, score)
