"""What stereo measured: obstacles, drops, and which pixels are more than filled in."""

from typing import NamedTuple

import numpy as np

from ros_road_depth.fusion.confidence import SIGMA_OF_CONFIDENCE
from ros_road_depth.fusion.flying import flying
from ros_road_depth.fusion.stage import FusedDepth
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.ground import level_point
from ros_road_depth.settings import RoadSettings
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import inlined, kernel, single
from ros_road_depth.terrain.drops import find_lips
from ros_road_depth.terrain.relief import Relief, ground_at
from ros_road_depth.terrain.solids import GROUND, STANDING, SUNKEN
from ros_road_depth.terrain.split import AHEAD, BOTTOM, LEFT, TOP
from ros_road_depth.terrain.sweep import REACH, X, Y

# Pixels are sampled this many radians apart, or more closely. Stereo resolves nothing finer.
SAMPLE_ANGLE = 1 / 340
# Fused depth within this share of stereo's own was measured there.
AGREEMENT = 0.1
# So many samples in a column make an obstacle or a drop.
MIN_RUN = 3
# Samples on one face differ by less than this share of their depth.
SAME_FACE = 0.01


class Measurements(NamedTuple):
    """Fused depth, each column's and row's ray, and the ground, in the form that kernels take."""

    depth: Array
    confidence: Array
    columns: Array
    rows: Array
    pose: Array
    knots: Array


def measurements(fused: FusedDepth, relief: Relief, camera: Camera) -> Measurements:
    depth, confidence = packed(fused.depth), packed(fused.confidence, np.uint8)
    return Measurements(depth, confidence, *camera.rays(), packed(relief.frame_to_level), relief.knots)


@inlined
def measure(
    pose: Array, knots: Array, column: float, row: float, z: float, confidence: int
) -> tuple[float, float, float, float]:
    """Forward, left, height above the ground, and what the depth's uncertainty means for that height."""
    forward, left, up = level_point(pose, column, row, z)
    doubt = SIGMA_OF_CONFIDENCE[confidence] * abs(pose[2, 3] - up) / z
    return forward, left, up - ground_at(knots, forward, left), doubt


@inlined
def matched(fused: float, own: float) -> bool:
    return abs(fused - own) < single(AGREEMENT) * fused


def look_ahead(
    seen: Measurements, own: Array, reach: float, road: RoadSettings, sees_ground: bool, alone: bool
) -> Array:
    """Strikes, from the pixels whose depth is stereo's `own`. Unless it `sees_ground`, all of them are obstacles.

    Beside a LiDAR, stereo adds only upright faces. When it is `alone`, it also gives decks and the lips of drops.
    """
    step = max(int(SAMPLE_ANGLE / (seen.columns[1] - seen.columns[0])), 1)
    floats, limit = flying(np.ascontiguousarray(seen.depth[::step, ::step])), road.obstacle_height
    lowest = limit if sees_ground else -np.inf
    strikes, beams, starts, kinds = _look(seen, own, floats, step, reach, lowest, road.clearance, alone)
    return (
        np.concatenate([strikes, find_lips(beams, starts, kinds, float(seen.pose[2, 3]), limit)]) if alone else strikes
    )


@inlined
def _on_a_face(depth: Array, x: int, y: int, step: int) -> bool:
    """Depth that is smeared between an object and its background has no neighbours at its own distance."""
    z, height, width = depth[y, x], depth.shape[0], depth.shape[1]
    near = single(SAME_FACE) * z
    beside = abs(depth[y, max(x - 2 * step, 0)] - z) < near or abs(depth[y, min(x + 2 * step, width - 1)] - z) < near
    return beside and abs(depth[min(y + 2 * step, height - 1), x] - z) < near


@kernel
def _look(
    seen: Measurements, own: Array, floats: Array, step: int, reach: float, limit: float, clearance: float, alone: bool
) -> tuple[Array, Array, Array, Array]:
    """Also gives the image's columns as beams, starts and kinds: the two ends of each run of one kind."""
    depth, confidence, columns, rows, pose, knots = seen
    strikes, beams = np.empty((floats.size, 4), np.float32), np.empty((floats.size, 8), np.float32)
    starts, kinds = np.zeros(floats.shape[1] + 1, np.int64), np.empty(floats.size, np.uint8)
    count = ends = 0
    for column in range(floats.shape[1]):
        latest = run = -1
        for row in range(len(floats) - 1, -1, -1):
            x, y = column * step, row * step
            z = depth[y, x]
            if not z < reach or floats[row, column] or not matched(z, own[y, x]):
                continue
            forward, left, height, doubt = measure(pose, knots, columns[x], rows[y], z, confidence[y, x])
            kind = GROUND if abs(height) - doubt < limit else SUNKEN if height < -limit < 0 else STANDING
            run, latest = run + 1 if kind == latest else 1, kind
            if run < MIN_RUN:
                continue
            if (
                kind == STANDING
                and height <= clearance
                and (alone or (_on_a_face(depth, x, y, step) and _on_a_face(own, x, y, step)))
            ):
                strikes[count, AHEAD], strikes[count, LEFT], strikes[count, TOP] = forward, left, height
                strikes[count, BOTTOM] = 0 if height < 2 * limit else height
                count += 1
            ends += run <= MIN_RUN + 1
            beams[ends - 1, X], beams[ends - 1, Y], beams[ends - 1, REACH], kinds[ends - 1] = forward, left, z, kind
        starts[column + 1] = ends
    return strikes[:count], beams[:ends], starts, kinds[:ends]
