"""Pixels whose depth floats between an object and its background."""

import cv2
import numpy as np

from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel, single

# A flying pixel lies on a step in inverse depth: it differs from both neighbours by this share, and the step
# within NEAR pixels is this share of that within FAR pixels. On a plane, however slanted, it is a third.
JUMP, STEP_SHARE, NEAR, FAR = 0.01, 0.55, 2, 6


def flying(depth: Array) -> Array:
    return _flying(cv2.copyMakeBorder(np.reciprocal(depth), FAR, FAR, FAR, FAR, cv2.BORDER_CONSTANT, value=(np.nan,)))


@inlined
def _on_a_step(
    far_before: float, near_before: float, before: float, own: float, after: float, near_after: float, far_after: float
) -> bool:
    least = single(JUMP) * own
    between = ((own - before > least) & (after - own > least)) | ((before - own > least) & (own - after > least))
    return between & (abs(near_after - near_before) > single(STEP_SHARE) * abs(far_after - far_before))


@kernel
def _flying(padded: Array) -> Array:
    floats = np.empty((padded.shape[0] - 2 * FAR, padded.shape[1] - 2 * FAR), np.bool_)
    for y in range(len(floats)):
        row, rows = padded[y + FAR], padded[y : y + 2 * FAR + 1]
        for x in range(floats.shape[1]):
            at = x + FAR
            across = _on_a_step(
                row[x], row[at - NEAR], row[at - 1], row[at], row[at + 1], row[at + NEAR], row[at + FAR]
            )
            floats[y, x] = across | _on_a_step(
                rows[0, at],
                rows[FAR - NEAR, at],
                rows[FAR - 1, at],
                row[at],
                rows[FAR + 1, at],
                rows[FAR + NEAR, at],
                rows[2 * FAR, at],
            )
    return floats
