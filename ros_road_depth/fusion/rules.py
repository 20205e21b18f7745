"""The rules that no network may override, each for one row of pixels. Depths are in metres, disparities in pixels.

Each rule is a short loop of its own, since one over many arrays is not vectorised.
"""

from typing import NamedTuple

import numpy as np

from ros_road_depth.fusion.uncertainty import lidar_sigma, stereo_sigma
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import kernel, single

# The most that a return is moved, as a share of its depth.
RETURN_SLACK = 0.04
# A pixel within this share of its cell's LiDAR depth keeps its own detail.
SAME_SURFACE = 0.05
# Inverse depth changes by less than this, per radian and over two rows, on a surface that counts as upright.
UPRIGHT_SLANT = 0.2
# One sensor has missed what the other saw when they differ by this share and by this many pixels of disparity.
MISSED, MISSED_PIXELS = 0.25, 2.0
# A thin object is nearer than both its sides by THIN. Within a metre of the road, they have LOW of its disparity.
THIN, LOW = 0.08, 0.4
# Radians from the nearest return, past which an obstacle can hide between rings.
WIDE_GAP = 0.002
# The least stereo confidence that counts as having seen one.
CLEAR_MATCH = 128


class Reading(NamedTuple):
    """One sensor's row."""

    depth: Array
    disparity: Array


class Answer(NamedTuple):
    """The row as it stands. NaN is no answer yet."""

    depth: Array
    sigma: Array


@kernel
def take_the_network(
    answer: Answer, lidar: Reading, dense: Array, cell: Array, refined: Array, focal_baseline: float
) -> None:
    """On its cell's surface, a pixel takes the network's correction and keeps its own detail."""
    depth, own = answer.depth, lidar.disparity
    for x in range(len(depth)):
        detail = abs(own[x] - cell[x]) < single(SAME_SURFACE) * own[x]
        depth[x] = (dense[x] * cell[x] if detail & (dense[x] > 0) else focal_baseline) / refined[x]


@kernel
def take_its_doubt(answer: Answer, lidar: Reading, matched: Array, doubts: Array) -> None:
    """Doubt about an edge must not excuse an obstacle that both sensors see."""
    depth, sigma, own = answer.depth, answer.sigma, lidar.disparity
    for x in range(len(depth)):
        agreed = abs(own[x] - matched[x]) < single(SAME_SURFACE) * own[x]
        sigma[x] = depth[x] * min(doubts[x], single(SAME_SURFACE) if agreed else single(np.inf))


@kernel
def mark_what_stereo_overlooked(
    marks: Array, lidar: Reading, around: Array, seen: Array, above: Array, below: Array, slant: float
) -> None:
    """Stereo overlooks thin poles, so an upright LiDAR surface stays if low and thin, or in front of all it saw."""
    for x in range(len(marks)):
        own = lidar.disparity[x]
        thin = (own - around[x] > max(single(THIN) * own, single(1))) & (around[x] > single(LOW) * own)
        missed = own - seen[x] > max(single(MISSED) * own, single(MISSED_PIXELS))
        marks[x] = (thin | missed) & (abs(below[x] - above[x]) * own * own < slant)


@kernel
def mark_moved_returns(marks: Array, answer: Answer, returns: Array) -> None:
    depth = answer.depth
    for x in range(len(marks)):
        marks[x] |= (returns[x] > 0) & (not abs(depth[x] - returns[x]) <= single(RETURN_SLACK) * returns[x])


@kernel
def mark_the_unsupported(marks: Array, lidar: Reading, matched: Array, cell: Array, gaps: Array, widest: float) -> None:
    """Far from any return, or where neither sensor has the pixel, the network has nothing to go by."""
    own = lidar.depth
    for x in range(len(marks)):
        marks[x] |= (not cell[x] > 0) | (not (own[x] > 0) | (matched[x] > 0)) | (gaps[x] > widest)


@kernel
def take_the_lidar(answer: Answer, marks: Array, lidar: Reading, gaps: Array, widest: float, radians: float) -> None:
    depth, sigma, own = answer.depth, answer.sigma, lidar.depth
    for x in range(len(marks)):
        doubt = lidar_sigma(own[x], radians * gaps[x], gaps[x] <= widest)
        depth[x], sigma[x] = (own[x], doubt) if marks[x] else (depth[x], sigma[x])


@kernel
def mark_what_no_ring_struck(
    marks: Array, stereo: Reading, matched: Array, rating: Array, lower: Array, lower_rating: Array, beside: Array
) -> None:
    """Between rings, only stereo sees a low obstacle. The halo that it puts beside objects is none."""
    own = stereo.disparity
    for x in range(len(marks)):
        # An obstacle's top edge matches poorly, so the face below vouches for it.
        upright = single(abs(lower[x] - matched[x]) < single(1))
        clarity = max(single(rating[x]), upright * single(lower_rating[x]))
        farthest = single(1) + single(3) * stereo_sigma(single(1), own[x], clarity)
        marks[x] = (clarity >= single(CLEAR_MATCH)) & (beside[x] > 0) & (farthest * beside[x] < own[x])


@kernel
def take_stereo(
    answer: Answer, marks: Array, stereo: Reading, rating: Array, gaps: Array, widest: float, radians: float
) -> None:
    """Where it is marked between rings, where there is no other answer, or where it is surer than a guess."""
    depth, sigma, own, pixels = answer.depth, answer.sigma, stereo.depth, stereo.disparity
    for x in range(len(marks)):
        doubt = stereo_sigma(own[x], pixels[x], rating[x])
        unscanned = marks[x] & (radians * gaps[x] > single(WIDE_GAP))
        taken = (not depth[x] > 0) | unscanned | ((gaps[x] > widest) & (doubt < sigma[x]))
        depth[x], sigma[x] = (own[x], doubt) if taken else (depth[x], sigma[x])
