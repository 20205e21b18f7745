"""Dense depth labels made from a drive, as KITTI made its own (Uhrig et al. 2017): neighbouring scans laid together."""

from collections.abc import Sequence

import cv2
import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.scan import AT_REST
from ros_road_depth.geometry.transforms import rigid, transformed
from ros_road_depth.stereo.sgm import SemiGlobalMatcher, grey
from ros_road_depth.stereo.winner import MAX_LEVELS
from ros_road_depth.support.arrays import Array

NEIGHBOURS = 5
MAX_MISALIGNMENT, SURFACE_NOISE = 0.4, 0.03
AGREEMENT_PIXELS = 1.3


def accumulated(frames: Sequence[Frame], index: int) -> Array:
    """The points of the scans around one frame, in its LiDAR's axes."""
    own = _ahead(frames[index])
    anchors = own[::8]
    patches = own[_nearest(own, anchors, 30)[0]]
    patches -= patches.mean(axis=1, keepdims=True)
    normals = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)[1][:, :, 0]
    clouds = [own]
    for direction in (-1, 1):
        pose = np.eye(4)
        for other in range(index + direction, index + direction * (NEIGHBOURS + 1), direction):
            motion, seconds = (
                frames[other].motion or AT_REST,
                (frames[other].stamp - frames[other - direction].stamp) / 1e9,
            )
            pose = pose @ rigid(cv2.Rodrigues(motion.angular * seconds)[0], motion.linear * seconds)
            points = _ahead(frames[other])
            pose = _aligned(transformed(points, pose), anchors, normals) @ pose
            clouds.append(transformed(points, pose))
    return np.concatenate(clouds)


def confirmed(depth: Array, frame: Frame) -> Array:
    """Without what moved or is hidden, which a match at full size does not confirm."""
    assert frame.right is not None and frame.rig
    errors = (
        frame.rig.focal_baseline / depth
        - SemiGlobalMatcher().match(grey(frame.left), grey(frame.right), MAX_LEVELS).pixels
    )
    return np.where(np.abs(errors - np.median(errors[np.abs(errors) < 2])) < AGREEMENT_PIXELS, depth, np.nan)


def _ahead(frame: Frame) -> Array:
    assert frame.scan and frame.lidar_to_camera is not None
    xyz, times, motion = frame.scan.points[:, :3], frame.scan.points[:, 3:], frame.motion or AT_REST
    points = xyz + times * (motion.linear + np.cross(motion.angular, xyz))
    x, _, z = transformed(points, frame.lidar_to_camera).T
    return points[(z > 2) & (np.abs(x) < z + 2)]


def _nearest(points: Array, queries: Array, count: int) -> tuple[Array, Array]:
    tree = cv2.flann.Index(points.astype(np.float32), {"algorithm": 4})
    return tree.knnSearch(queries.astype(np.float32), count, params={"checks": -1})


def _aligned(points: Array, anchors: Array, normals: Array) -> Array:
    """The correction that lays `points` on the anchors' surfaces, by point-to-plane ICP."""
    pose = np.eye(4)
    for _ in range(4):
        moved = transformed(anchors, pose)
        partners, squares = (found[:, 0] for found in _nearest(points, moved, 1))
        errors = ((points[partners] - moved) * normals).sum(axis=1)
        weights = (squares < MAX_MISALIGNMENT**2) / np.hypot(1, errors / SURFACE_NOISE)
        system = np.column_stack([np.cross(moved, normals), normals]) * weights[:, None]
        turn, shift = np.linalg.lstsq(system, errors * weights, rcond=None)[0].reshape(2, 3)
        pose = rigid(cv2.Rodrigues(turn)[0], shift) @ pose
    return np.linalg.inv(pose)
