"""Exact intersections of rays with the simulated street, and the colours there."""

import numpy as np

from ros_road_depth.recordings.simulation.world import ROAD_HALF_WIDTH, Paint
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel

# The columns of an array of hits.
DISTANCE, X, Y, HEIGHT, PAINT = range(5)
_SKY, _ASPHALT = int(Paint.SKY), int(Paint.ASPHALT)
_COLOURS = np.array(
    [(104, 102, 102), (150, 160, 168), (50, 115, 75), (80, 100, 150), (40, 90, 190), (250, 225, 195.0), (30, 28, 28)]
)
_CONTRASTS = np.array([0.16, 0.2, 0.5, 0.4, 0.4, 0, 0.5])
_NOISE = np.random.default_rng(0).uniform(-1, 1, (128, 128))


@inlined
def _slab(start: float, rate: float, low: float, high: float) -> tuple[float, float]:
    rate = rate if abs(rate) > 1e-12 else 1e-12
    a, b = (low - start) / rate, (high - start) / rate
    return min(a, b), max(a, b)


@inlined
def _through(box: Array, x: float, y: float, h: float, dx: float, dy: float, dh: float) -> tuple[float, float]:
    along, across, up = _slab(x, dx, box[0], box[1]), _slab(y, dy, box[2], box[3]), _slab(h, dh, box[4], box[5])
    return max(along[0], across[0], up[0]), min(along[1], across[1], up[1])


@kernel
def cast(origins: Array, directions: Array, knots: Array, boxes: Array) -> Array:
    """Distances are in lengths of each direction, and NaN where a ray meets only sky."""
    hits = np.full((len(directions), 5), np.nan)
    hits[:, PAINT] = _SKY
    for ray in range(len(directions)):
        x, y, z = origins[ray % len(origins)]
        dx, dy, dz = directions[ray]
        best = 1e9
        for k in range(len(knots) - 1):
            enter, leave = _slab(x, dx, knots[k, 0], knots[k + 1, 0])
            enter = max(enter, 0.0)
            if enter > min(leave, best):
                continue
            # Within one slope, height above the ground is linear along the ray.
            slope = (knots[k + 1, 1] - knots[k, 1]) / (knots[k + 1, 0] - knots[k, 0])
            h, dh = z - knots[k, 1] - slope * (x - knots[k, 0]), dz - slope * dx
            distance, paint = -h / dh if dh < 0 else 1e9, _ASPHALT
            for index in range(len(boxes)):
                first, last = _through(boxes[index], x, y, h, dx, dy, dh)
                if boxes[index, 5] == 0 and first - 1e-9 <= distance < last:
                    distance = last
                elif boxes[index, 5] > 0 and enter <= first <= min(last, distance):
                    distance, paint = first, int(boxes[index, 6])
            if enter <= distance <= min(leave, best) and distance < 1e9:
                best = distance
                hits[ray] = (best, x + best * dx, y + best * dy, h + best * dh, float(paint))
    return hits


@inlined
def _noise(u: float, v: float) -> float:
    i, j = int(np.floor(u)), int(np.floor(v))
    a, b = u - i, v - j
    near = _NOISE[i & 127, j & 127] * (1 - b) + _NOISE[i & 127, (j + 1) & 127] * b
    return near * (1 - a) + (_NOISE[(i + 1) & 127, j & 127] * (1 - b) + _NOISE[(i + 1) & 127, (j + 1) & 127] * b) * a


@kernel
def shade(hits: Array, focal_length: float) -> Array:
    """N x 3 BGR. Texture finer than a pixel fades out, so both cameras see the same pattern."""
    colours = np.empty((len(hits), 3), np.uint8)
    for ray in range(len(hits)):
        distance, x, y, height, paint = (
            hits[ray, DISTANCE],
            hits[ray, X],
            hits[ray, Y],
            hits[ray, HEIGHT],
            int(hits[ray, PAINT]),
        )
        light = 1.0
        if paint != _SKY:
            for frequency in (1.1, 2.9, 7.3, 17.0, 41.0):
                sharpness = min(max(1.5 - 2.5 * frequency * distance / focal_length, 0.0), 1.0)
                light += (
                    0.6
                    * _CONTRASTS[paint]
                    * sharpness
                    * _noise((0.4 * x + height) * frequency, (y + 0.3 * height) * frequency)
                )
            marked = (abs(y) < 0.07 and x % 6 < 3) or abs(abs(y) - ROAD_HALF_WIDTH + 0.2) < 0.05
            light *= 2.0 if marked and abs(height) < 1e-6 else 1.0
        for channel in range(3):
            colours[ray, channel] = min(max(_COLOURS[paint, channel] * light, 0.0), 255.0)
    return colours
