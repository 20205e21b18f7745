"""Whether a stereo pair can be matched at all, from a few corners that are searched for far and wide.

A matcher searches one row and a set range, and answers even where the truth lies outside them.
"""

import cv2
import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.camera import Camera, StereoRig
from ros_road_depth.geometry.vehicle import Vehicle
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import kernel

# The pair is searched at this width at most, with one corner in each cell of a grid.
WIDTH, CELLS = 640, (14, 5)
# Pixels at that size: a patch's radius, and how many rows up and down are searched.
RADIUS, ROWS = 4, 4
# A match is sure if it costs less than this share of the best one elsewhere.
UNIQUE = 0.7
# The columns of the table of sure matches.
COLUMN, ROW, DISPARITY, RISE = range(4)
# In the pair's own pixels: the vertical offset at which a matcher begins to miss obstacles.
MAX_RISE = 1.6
# So many sure matches are no accident.
ENOUGH, ENOUGH_NEAR = 6, 3
# Under this grey level in the lower half, a pair with fewer sure matches than these misses half of the obstacles.
DARK, ENOUGH_IN_THE_DARK = 30, 16
# How far to each side a near object is in the way.
LANE_METRES = 1.2


def sure_matches(left: Array, right: Array) -> Array:
    """N x 4, in the pair's own pixels."""
    factor = -(-left.shape[1] // WIDTH)
    one, other = (_detail(image, factor) for image in (left, right))
    return _match_corners(one, other, *CELLS) * np.float32(factor)


def fault_of_pair(frame: Frame, min_depth: float, vehicle: Vehicle) -> str | None:
    assert frame.right is not None and frame.rig
    matches = sure_matches(frame.left, frame.right)
    matches[:, DISPARITY] -= frame.rig.principal_offset
    if len(matches) < ENOUGH_IN_THE_DARK and frame.left[len(frame.left) // 2 :: 8, ::8].mean() < DARK:
        return "it is too dark for stereo to tell obstacles from noise"
    return _swapped(matches) or _misaligned(matches, frame.camera) or _too_near(matches, frame.rig, min_depth, vehicle)


def _swapped(matches: Array) -> str | None:
    if len(matches) >= ENOUGH and np.median(matches[:, DISPARITY]) < -2:
        return "the left and right images are swapped: exchange their topics"
    return None


def _misaligned(matches: Array, camera: Camera) -> str | None:
    """Each half by itself, since a roll lifts only one. A slanted edge fits at any rise, so most must agree."""
    for half in (matches[:, COLUMN] < camera.width / 2, matches[:, COLUMN] >= camera.width / 2):
        low, high = np.quantile(matches[half, RISE], (0.25, 0.75)) if half.sum() >= ENOUGH else (0, 0)
        if max(low, -high) > MAX_RISE:
            rise = abs(np.median(matches[half, RISE]))
            return f"the stereo pair is {rise:.0f} px out of vertical alignment: calibrate it again"
    return None


def _too_near(matches: Array, rig: StereoRig, min_depth: float, vehicle: Vehicle) -> str | None:
    """Something upright, that is. The ground under a low camera is nearer too, but at another depth in each row."""
    camera = rig.camera
    near = matches[matches[:, DISPARITY] > min(rig.focal_baseline / min_depth, camera.width / 2) + 2]
    columns, rows, depths = (
        near[:, COLUMN].astype(int),
        near[:, ROW].astype(int),
        rig.focal_baseline / near[:, DISPARITY],
    )
    ahead = (np.abs(columns - camera.cx) * depths < LANE_METRES * camera.fx) & ~vehicle.covers(
        camera, columns, rows, depths
    )
    for depth in np.sort(depths[ahead]):
        alike = rows[ahead & (np.abs(depths / depth - 1) < 0.04)]
        if len(alike) >= ENOUGH_NEAR and np.ptp(alike) > camera.height / 5:
            return f"something is {depth:.1f} m away, nearer than stereo.min_depth"
    return None


def _detail(image: Array, factor: int) -> Array:
    """Grey without its local mean, so that the cameras' exposures need not agree."""
    height, width = (side // factor for side in image.shape[:2])
    grey = cv2.cvtColor(image[: height * factor, : width * factor], cv2.COLOR_BGR2GRAY)
    small = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
    return packed(cv2.subtract(small, cv2.blur(small, (9, 9)), dtype=cv2.CV_16S), np.int16)


@kernel
def _strongest_corner(image: Array, top: int, bottom: int, first: int, last: int) -> tuple[int, int]:
    """The pixel whose brightness changes most along the weaker of four directions."""
    best, place = -1, (top, first)
    for y in range(top, bottom, 2):
        for x in range(first, last, 2):
            centre = 2 * image[y, x]
            straight = min(
                abs(centre - image[y, x - 2] - image[y, x + 2]), abs(centre - image[y - 2, x] - image[y + 2, x])
            )
            falling, rising = image[y - 2, x - 2] + image[y + 2, x + 2], image[y + 2, x - 2] + image[y - 2, x + 2]
            strength = min(straight, abs(centre - falling), abs(centre - rising))
            if strength > best:
                best, place = strength, (y, x)
    return place


@kernel
def _costs_along_row(left: Array, right: Array, y: int, x: int, row: int, costs: Array) -> None:
    """The patch at (y, x) against the right image's row, from its first column that holds a whole patch."""
    costs[:] = 0
    for down in range(-RADIUS, RADIUS + 1):
        for across in range(2 * RADIUS + 1):
            value, others = left[y + down, x - RADIUS + across], right[row + down, across:]
            for column in range(len(costs)):
                costs[column] += np.int16(abs(np.int16(others[column] - value)))


@kernel
def _match_corners(left: Array, right: Array, across: int, down: int) -> Array:
    margin = RADIUS + ROWS
    height, width = left.shape[0] - 2 * margin, left.shape[1] - 2 * margin
    costs, matches, count = (
        np.empty((2 * ROWS + 1, left.shape[1] - 2 * RADIUS), np.int16),
        np.empty((across * down, 4), np.float32),
        0,
    )
    for cell in range(across * down):
        i, j = cell % across, cell // across
        top, first = margin + j * height // down, margin + i * width // across
        y, x = _strongest_corner(left, top, top + height // down, first, first + width // across)
        for rise in range(len(costs)):
            _costs_along_row(left, right, y, x, y + rise - ROWS, costs[rise])
        rise, column = divmod(costs.argmin(), costs.shape[1])
        best, inside = costs[rise, column], 0 < rise < 2 * ROWS
        above, below = (costs[rise - 1, column], costs[rise + 1, column]) if inside else (best, best)
        costs[:, max(column - 3, 0) : column + 4] = 32767
        if best < UNIQUE * costs.min():
            fine = (above - below) / (2 * max(max(above, below) - best, 1))
            matches[count] = np.array([x, y, x - RADIUS - column, rise - ROWS + fine], np.float32)
            count += 1
    return matches[:count]
