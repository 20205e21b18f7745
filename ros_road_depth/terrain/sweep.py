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
MAX_REACH, NUMBER_BITS = 1000.0, 23


class Sweep(NamedTuple):
    """`returns` has a column for each of the scan's points, with a REACH of 0 for one that is left out.

    The nearest return in each sector and row is a beam. Sector s has `beams[starts[s] : starts[s + 1]]`, from the
    lowest up, and `image[row, sector]` is a beam's number or -1. `pixels` has each return's place in the flattened
    image, and `eye` is where the LiDAR is.
    """

    returns: Array
    pixels: Array
    beams: Array
    starts: Array
    image: Array
    eye: Array


def arrange(scan: Scan, kept: Array, motion: Motion, lidar_to_level: Array, eye: Array) -> Sweep:
    eye = packed(eye)
    returns = _level(packed(scan.points).ravel(), kept, packed(motion.twist), packed(lidar_to_level), eye)
    for sectors in SECTOR_COUNTS:
        pixels, image, counts = _nearest(returns, sectors)
        if _breaks(counts[:ROWS] > 0) <= MAX_BREAKS:
            break
    return Sweep(returns, pixels, *_list_beams(returns, image, counts), image, eye)


def _breaks(filled: Array) -> float:
    rings = filled[:-2:3] | filled[1:-1:3] | filled[2::3]
    return int(np.count_nonzero(rings[:, :-1] > rings[:, 1:])) / max(int(np.count_nonzero(rings)), 1)


@inlined
def row_of(angle: float) -> int:
    return int(np.int32(min(max((angle - single(LOWEST_ANGLE)) * single(1 / ROW_ANGLE), single(0)), single(ROWS - 1))))


@kernel
def _level(flat: Array, kept: Array, twist: Array, pose: Array, eye: Array) -> Array:
    """In loops over few arrays, with all else in scalars, as only those vectorise."""
    returns = np.empty((6, len(kept)), np.float32)
    xs, ys, zs, reaches, angles, turns = (
        returns[X],
        returns[Y],
        returns[Z],
        returns[REACH],
        returns[ANGLE],
        returns[TURN],
    )
    velocity, eye_x, eye_y, eye_z = (twist[0], twist[1], twist[2], twist[3], twist[4], twist[5]), eye[0], eye[1], eye[2]
    (a, b, c, d), (e, f, g, h), (i, j, k, m) = pose[0], pose[1], pose[2]
    for at in range(len(kept)):
        x, y, z = deskewed(flat[4 * at], flat[4 * at + 1], flat[4 * at + 2], flat[4 * at + 3], velocity)
        xs[at], ys[at], zs[at] = a * x + b * y + c * z + d, e * x + f * y + g * z + h, i * x + j * y + k * z + m
    for at in range(len(kept)):
        x, y = xs[at] - eye_x, ys[at] - eye_y
        reach = np.sqrt(x * x + y * y)
        reaches[at], turns[at] = reach if kept[at] & (reach < single(MAX_REACH)) else single(0), turn_of(x, y)
    for at in range(len(kept)):
        angles[at] = angle_of(zs[at] - eye_z, reaches[at])
    return returns


@kernel
def _nearest(returns: Array, sectors: int) -> tuple[Array, Array, Array]:
    """Each return's pixel; and for each pixel its nearest return, and the number of returns at about that reach.

    A return is written as a key, with its reach above its number, so that the least key is the nearest.
    """
    reaches, angles, turns = returns[REACH], returns[ANGLE], returns[TURN]
    pixels, keys = np.empty(len(reaches), np.uint32), np.empty(len(reaches), np.uint32)
    for at in range(len(reaches)):
        pixel = np.int32(row_of(angles[at])) * np.int32(sectors) + np.int32(turns[at] * single(sectors))
        pixels[at] = pixel if reaches[at] > 0 else np.int32(ROWS * sectors)
        # Of a float over 1/16, these 9 bits keep its order to within 3 %.
        rank = np.float32(reaches[at] + single(0.0625)).view(np.uint32) - np.uint32(123 << 23)
        keys[at] = np.uint32(rank >> np.uint32(18) << np.uint32(NUMBER_BITS)) | np.uint32(at)
    image, counts = np.full((ROWS + 1) * sectors, 0xFFFFFFFF, np.uint32), np.zeros((ROWS + 1) * sectors, np.uint8)
    for at in range(len(reaches)):
        pixel, key = pixels[at], keys[at]
        behind = (np.int64(key) >> NUMBER_BITS) - (np.int64(image[pixel]) >> NUMBER_BITS)
        counts[pixel] = min(counts[pixel] * (behind >= -1) + (behind <= 1), 255)
        image[pixel] = min(image[pixel], key)
    return pixels, image.view(np.int32).reshape(-1, sectors), counts.reshape(-1, sectors)


@kernel
def _list_beams(returns: Array, image: Array, counts: Array) -> tuple[Array, Array]:
    """The beams and their starts. Also turns `image` from keys into beams' numbers."""
    sectors = image.shape[1]
    lengths, used = np.zeros(sectors, np.uint16), np.zeros(ROWS, np.bool_)
    for row in range(ROWS):
        any_filled = False
        for sector in range(sectors):
            lengths[sector] += counts[row, sector] > 0
            any_filled |= counts[row, sector] > 0
        used[row] = any_filled
    starts = np.zeros(sectors + 1, np.int64)
    for sector in range(sectors):
        starts[sector + 1] = starts[sector] + lengths[sector]
    beams, ends = np.empty((starts[-1], 8), np.float32), starts.copy()
    for row in range(ROWS):
        for sector in range(sectors * used[row]):
            if counts[row, sector]:
                index, beam = np.uint64(image[row, sector] & (2**NUMBER_BITS - 1)), np.uint64(ends[sector])
                for part in range(COUNT):
                    beams[beam, part] = returns[part, index]
                beams[beam, COUNT], image[row, sector] = counts[row, sector], beam
                ends[sector] += 1
    return beams, starts
