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
from ros_road_depth.terrain.solids import AIRBORNE, GROUND, STANDING, SUNKEN
from ros_road_depth.terrain.split import AHEAD, BOTTOM, LEFT, TOP
from ros_road_depth.terrain.sweep import REACH, X, Y, Z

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
    across, limit = step if alone else 2 * step, road.obstacle_height
    floats = flying(np.ascontiguousarray(seen.depth[::step, ::step])) if alone else np.zeros((0, 0), bool)
    strikes, kinds = _look(seen, own, floats, step, across, reach, limit if sees_ground else -np.inf, road.clearance)
    if not alone:
        return strikes
    return np.concatenate([strikes, find_lips(*_ends_of_runs(seen, kinds, step), packed(seen.pose[:3, 3]), limit)])


@inlined
def _on_a_face(depth: Array, x: int, y: int, step: int) -> bool:
    """Depth that is smeared between an object and its background has no neighbours at its own distance."""
    z, height, width = depth[y, x], depth.shape[0], depth.shape[1]
    near = single(SAME_FACE) * z
    beside = abs(depth[y, max(x - 2 * step, 0)] - z) < near or abs(depth[y, min(x + 2 * step, width - 1)] - z) < near
    return beside and abs(depth[min(y + 2 * step, height - 1), x] - z) < near


@kernel
def _look(
    seen: Measurements, own: Array, floats: Array, step: int, across: int, reach: float, limit: float, clearance: float
) -> tuple[Array, Array]:
    """The strikes, and each sample's kind. Without `floats`, only faces are struck."""
    depth, confidence, columns, rows, pose, knots = seen
    kinds = np.full(((len(rows) - 1) // step + 1, (len(columns) - 1) // across + 1), AIRBORNE, np.uint8)
    strikes, count, alone = np.empty((kinds.size, 4), np.float32), 0, len(floats) > 0
    latest, runs = np.full(kinds.shape[1], -1), np.full(kinds.shape[1], 0)
    for row in range(len(kinds) - 1, -1, -1):
        for column in range(kinds.shape[1]):
            x, y = column * across, row * step
            z = depth[y, x]
            if not z < reach or (alone and floats[row, column]) or not matched(z, own[y, x]):
                continue
            forward, left, height, doubt = measure(pose, knots, columns[x], rows[y], z, confidence[y, x])
            kind = GROUND if abs(height) - doubt < limit else SUNKEN if height < -limit < 0 else STANDING
            runs[column], latest[column] = runs[column] + 1 if kind == latest[column] else 1, kind
            if runs[column] < MIN_RUN:
                continue
            kinds[row, column] = kind
            if (
                kind == STANDING
                and height <= clearance
                and (alone or (_on_a_face(depth, x, y, step) and _on_a_face(own, x, y, step)))
            ):
                strikes[count, AHEAD], strikes[count, LEFT], strikes[count, TOP] = forward, left, height
                strikes[count, BOTTOM] = 0 if height < 2 * limit else height
                count += 1
    return strikes[:count], kinds


@kernel
def _ends_of_runs(seen: Measurements, samples: Array, step: int) -> tuple[Array, Array, Array]:
    """The image's columns as beams, their starts and their kinds: the two ends of each run of one kind."""
    depth, _, columns, rows, pose, _ = seen
    beams, kinds = np.empty((samples.size, 8), np.float32), np.empty(samples.size, np.uint8)
    starts, count = np.zeros(samples.shape[1] + 1, np.int64), 0
    for column in range(samples.shape[1]):
        run = 0
        for row in range(len(samples) - 1, -1, -1):
            if samples[row, column] != AIRBORNE:
                run = run + 1 if run and samples[row, column] == kinds[count - 1] else 1
                count += run <= 2
                kinds[count - 1], beams[count - 1, X] = samples[row, column], row
        for beam in range(starts[column], count):
            x, y = column * step, int(beams[beam, X]) * step
            beams[beam, X], beams[beam, Y], beams[beam, Z] = level_point(pose, columns[x], rows[y], depth[y, x])
            beams[beam, REACH] = np.hypot(beams[beam, X], beams[beam, Y])
        starts[column + 1] = count
    return beams[:count], starts, kinds[:count]
