"""Rigid transforms as 4x4 matrices. `a_to_b` turns coordinates in frame a into coordinates in frame b."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ros_road_depth.errors import InputError
from ros_road_depth.support.arrays import Array


def rigid(rotation: ArrayLike = ((1, 0, 0), (0, 1, 0), (0, 0, 1)), translation: ArrayLike = (0, 0, 0)) -> Array:
    transform = np.eye(4)
    transform[:3, :3] = np.reshape(rotation, (3, 3))
    transform[:3, 3] = translation
    return transform


def turned(degrees: ArrayLike) -> Array:
    """About x, y and z, as one rotation vector."""
    return rigid(cv2.Rodrigues(np.radians(np.asarray(degrees, float)))[0])


def degrees_of(transform: Array) -> Array:
    return np.degrees(cv2.Rodrigues(transform[:3, :3])[0].ravel())


# From x forward, y left and z up to a level camera's axes.
LEVEL_TO_OPTICAL = rigid([[0, -1, 0], [0, 0, -1], [1, 0, 0]])


def checked_rigid(transform: Array, name: str) -> Array:
    rotation = transform[:3, :3]
    if not np.isfinite(transform).all():
        raise InputError(f"{name} holds a value that is not a finite number")
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01) or np.linalg.det(rotation) < 0:
        raise InputError(f"{name} is not a rotation and a translation: check the order and signs of its values")
    return transform


def transformed(points: Array, transform: Array) -> Array:
    transform = transform.astype(points.dtype)
    return points @ transform[:3, :3].T + transform[:3, 3]
