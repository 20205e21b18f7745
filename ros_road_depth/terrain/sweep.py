"""A sweep as upright columns of beams, whatever its rings, point order or mounting."""

import math
from typing import NamedTuple

import numpy as np

from ros_road_depth.geometry.polar import angle_of, turn_of
from ros_road_depth.geometry.scan import Motion, Scan
from ros_road_depth.lidar.projection import deskewed
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import inlined, kernel, single

# What is known of a return. REACH is its level distance from the LiDAR, ANGLE its elevation, and TURN its direction.
X, Y, Z, REACH, ANGLE, TURN = range(6)
# A beam also has the COUNT of returns that it stands for, and its HEIGHT above the ground.
COUNT, HEIGHT = 6, 7
ROWS, ROW_ANGLE, LOWEST_ANGLE = 400, math.radians(0.2), math.radians(-55)
SECTOR_COUNTS = (720, 360, 180, 90)
# Sectors are too narrow for a LiDAR if its rings break off in more than this share of them.
MAX_BREAKS = 0.2


class Sweep(NamedTuple):
    """`returns` has a column for each of the scan's points, with a REACH of 0 for one that is left out.

    The nearest return in each sector and row is a beam. Sector s has `beams[starts[s] : starts[s + 1]]`, from the
    lowest up, and `image[row, sector]` is a beam's number or -1. `eye` is where the LiDAR is.
    """

    returns: Array
    beams: Array
    starts: Array
    image: Array
    eye: Array


def arrange(scan: Scan, kept: Array, motion: Motion, lidar_to_level: Array, eye: Array) -> Sweep:
    eye = packed(eye)
    returns = _level(packed(scan.points), kept, packed(motion.twist), packed(lidar_to_level), eye)
    for sectors in SECTOR_COUNTS:
        image, counts, lengths = _nearest(returns, sectors)
        if _breaks(counts > 0) <= MAX_BREAKS:
            break
    starts = np.concatenate([[0], np.cumsum(lengths)])
    return Sweep(returns, _list_beams(returns, image, counts, starts), starts, image, eye)


def _breaks(filled: Array) -> float:
    rings = filled[:-2] | filled[1:-1] | filled[2:]
    return int(np.count_nonzero(rings[:, :-1] > rings[:, 1:])) / max(int(np.count_nonzero(rings)), 1)


@inlined
def row_of(angle: float) -> int:
    return int(min(max((angle - single(LOWEST_ANGLE)) * single(1 / ROW_ANGLE), single(0)), single(ROWS - 1)))


@kernel
def _level(points: Array, kept: Array, twist: Array, pose: Array, eye: Array) -> Array:
    returns = np.empty((6, len(points)), np.float32)
    velocity = twist[0], twist[1], twist[2], twist[3], twist[4], twist[5]
    for axis in range(3):
        a, b, c, shift, row = pose[axis, 0], pose[axis, 1], pose[axis, 2], pose[axis, 3], returns[axis]
        for index in range(len(points)):
            x, y, z = deskewed(points[index, 0], points[index, 1], points[index, 2], points[index, 3], velocity)
            row[index] = a * x + b * y + c * z + shift
    eye_x, eye_y, eye_z = eye[0], eye[1], eye[2]
    xs, ys, zs, reaches, angles, turns = (
        returns[X],
        returns[Y],
        returns[Z],
        returns[REACH],
        returns[ANGLE],
        returns[TURN],
    )
    for index in range(len(points)):
        x, y = xs[index] - eye_x, ys[index] - eye_y
        reach = np.sqrt(x * x + y * y)
        reaches[index], turns[index] = reach if kept[index] & (reach < single(1e4)) else single(0), turn_of(x, y)
    for index in range(len(points)):
        angles[index] = angle_of(zs[index] - eye_z, reaches[index])
    return returns


@kernel
def _nearest(returns: Array, sectors: int) -> tuple[Array, Array, Array]:
    """For each row and sector the nearest return and the number of returns, and each sector's number of beams."""
    image, counts = np.full((ROWS, sectors), -1, np.int32), np.zeros((ROWS, sectors), np.uint8)
    lengths = np.zeros(sectors, np.int64)
    for index in range(returns.shape[1]):
        reach = returns[REACH, index]
        if reach > 0:
            row, sector = np.uint64(row_of(returns[ANGLE, index])), np.uint64(returns[TURN, index] * single(sectors))
            other = image[row, sector]
            lengths[sector] += other < 0
            ahead = (returns[REACH, np.uint64(other)] if other >= 0 else single(1e5)) - reach
            image[row, sector] = index if ahead > 0 else other
            # Only returns from one surface add up.
            alike = abs(ahead) < single(0.2)
            counts[row, sector] = min(counts[row, sector] + alike, 255) if alike | (ahead < 0) else 1
    return image, counts, lengths


@kernel
def _list_beams(returns: Array, image: Array, counts: Array, starts: Array) -> Array:
    """Also turns `image` from returns' numbers into beams'."""
    beams, ends = np.empty((starts[-1], 8), np.float32), starts.copy()
    for row in range(ROWS):
        for sector in range(image.shape[1]):
            if counts[row, sector]:
                index, beam = np.uint64(image[row, sector]), np.uint64(ends[sector])
                for part in range(COUNT):
                    beams[beam, part] = returns[part, index]
                beams[beam, COUNT], image[row, sector] = counts[row, sector], beam
                ends[sector] += 1
    return beams
