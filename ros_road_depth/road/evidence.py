"""What speaks against a pixel being road: its own shape and colour, and what lies between it and the vehicle."""

import cv2
import numpy as np

from ros_road_depth.road.method import CERTAIN
from ros_road_depth.road.scene import Scene
from ros_road_depth.support.arrays import Array, packed, shrunk
from ros_road_depth.support.kernels import kernel

# Finer than a network's scene, since nothing here can learn where within a pixel an edge lies.
EVIDENCE_SIZE = (256, 168)
LANE_HALF_WIDTH = 1.0
MIN_SEED = 10
COLOUR_NOISE = (0.15, 0.04, 0.02)
# Holes in the depth up to this many pixels wide are judged by their surroundings.
HOLE = np.ones((9, 15), np.uint8)


def log_colour(image: Array) -> Array:
    """Brightness, green against magenta, and red against blue. Shadows hardly move the second."""
    blue, green, red = np.log(np.array(cv2.split(shrunk(image, EVIDENCE_SIZE)), np.float32) + 12)
    return np.stack([(blue + green + red) / 3, 3 * (2 * green - blue - red), red - blue])


def gather_evidence(scene: Scene, colour: Array) -> dict[str, Array] | None:
    """Each entry is zero on ideal road. None where no free ground lies straight ahead."""
    known = np.isfinite(scene.height)
    height, forward, left = (_filled(packed(plane), known) for plane in (scene.height, scene.forward, scene.left))
    seed = known & (np.abs(left) < LANE_HALF_WIDTH) & (np.abs(height) < 0.05) & (scene.normals[2] > 0.95)
    if seed.sum() < MIN_SEED:
        return None
    seed &= forward <= np.quantile(forward[seed], 0.85)
    samples = colour[:, seed]
    offsets = colour - samples.mean(axis=1)[:, None, None]
    whitening = np.linalg.inv(np.linalg.cholesky(np.cov(samples) + np.diag(COLOUR_NOISE) ** 2)).astype(np.float32)
    unusual = (whitening @ offsets.reshape(3, -1)).reshape(colour.shape)
    pixel_metres = forward / scene.camera.fx
    noise = 0.02 + _filled(packed(scene.height_sigma), known)

    def crossed(cost: Array, upward: float) -> Array:
        return np.sqrt(_cheapest_path(packed(np.maximum(cost, 0)), seed, upward))

    strangeness = np.log1p((unusual**2).sum(axis=0))
    return {
        "sunken": np.maximum(-height, 0),
        "raised": np.maximum(height, 0),
        "aside": np.abs(left),
        "coarse": np.abs(cv2.Sobel(cv2.blur(colour[0], (9, 9)), cv2.CV_32F, 1, 0)),
        "green": np.maximum(cv2.blur(offsets[1], (3, 3)), 0),
        "red": np.maximum(unusual[2], 0),
        "blue": np.maximum(-unusual[2], 0),
        "dark": np.maximum(-offsets[0], 0),
        "strange": strangeness,
        "grain": cv2.blur(np.abs(cv2.Laplacian(colour[0], cv2.CV_32F)), (5, 3)),
        "past_rise": crossed((height - 0.02) * pixel_metres, 3.0),
        "past_rough": crossed((np.minimum(np.abs(height) / noise, 6) - 0.7) * pixel_metres, 0.1),
        "past_kerb": crossed((np.abs(cv2.blur(scene.normals[1], (3, 3))) - 0.04) * pixel_metres, 3.0),
        "past_red": crossed((unusual[2] - 1) * pixel_metres, 1.0),
        "past_colour": crossed((strangeness - 2) * pixel_metres, 0.1),
        "past_gutter": crossed(cv2.morphologyEx(colour[0], cv2.MORPH_BLACKHAT, np.ones((1, 5), np.uint8)) - 0.05, 3.0),
        "past_edge": crossed(np.abs(cv2.Sobel(colour[0], cv2.CV_32F, 1, 0, scale=1 / 8)) - 0.02, 0.1),
    }


def within_measured(logits: Array, scene: Scene) -> Array:
    """What is unmeasured above the farthest measured road is sky or far away, and so not road."""
    measured = cv2.morphologyEx(np.isfinite(scene.height).view(np.uint8), cv2.MORPH_CLOSE, HOLE) > 0
    beside_or_below_road = np.logical_or.accumulate((measured & (logits > 0)).any(axis=1))[:, None]
    return np.where(measured | beside_or_below_road, logits.clip(-CERTAIN, CERTAIN), np.float32(-CERTAIN))


def curve_terms(evidence: Array, cap: float) -> tuple[Array, Array, Array]:
    """Each kind of evidence counts along a curve of its own, which levels off at `cap`."""
    share = np.clip(evidence / np.float32(cap), 0, 1)
    return np.sqrt(share), share, share * share


@kernel
def _filled(values: Array, known: Array) -> Array:
    """A hole takes the value beside it, from the side of the image's centre."""
    filled = np.empty_like(values)
    height, width = values.shape
    above = np.float32(0)
    for y in range(height - 1, -1, -1):
        centre = width // 2
        above = values[y, centre] if known[y, centre] else above
        for step in (-1, 1):
            last = above
            for x in range(centre, width if step > 0 else -1, step):
                last = values[y, x] if known[y, x] else last
                filled[y, x] = last
    return filled


@kernel
def _cheapest_path(cost: Array, seed: Array, upward: float) -> Array:
    """The least cost summed along a path from the seed that runs sideways and away from the vehicle."""
    height, width = cost.shape
    total = np.full(cost.shape, 1e3, np.float32)
    for y in range(height - 1, -1, -1):
        row = total[y]
        for x in range(width):
            row[x] = 0 if seed[y, x] else total[min(y + 1, height - 1), x] + upward * cost[y, x]
        for x in range(1, width):
            row[x] = min(row[x], row[x - 1] + cost[y, x])
        for x in range(width - 2, -1, -1):
            row[x] = min(row[x], row[x + 1] + cost[y, x])
    return total
