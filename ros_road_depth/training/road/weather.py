"""Rain, night, snow, fog, puddles and paving, painted on a labelled daytime picture.

No weather follows the road's outline exactly, or a network would learn to find its edge in place of the road's.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ros_road_depth.support.arrays import Array
from ros_road_depth.training.lighting import blotches

Random = np.random.Generator


class Street(NamedTuple):
    """`road` is 0 to 1. `below` is each row's place under the horizon, as a column: 0 there, 1 at the image's foot."""

    road: Array
    horizon: int
    below: Array


Effect = Callable[[Array, Street, Random], Array]


def weathered(image: Array, road: Array, random: Random, effects: Sequence[Effect] = ()) -> Array:
    """8-bit BGR in and out. `road` is from 0 to 1. Without `effects`, one of the CONDITIONS is drawn."""
    street, picture = _street_of(road, random), image.astype(np.float32)
    for effect in effects or CONDITIONS[random.choice(len(CONDITIONS), p=[share for _, share in CONDITIONS])][0]:
        picture = effect(picture, street, random)
    return cv2.convertScaleAbs(np.maximum(picture, 0))


def flooded(image: Array, road: Array, random: Random) -> tuple[Array, Array]:
    """Standing water in ruts and hollows, with the sky in it. Also returns how much of each pixel it covers."""
    street, stretch = _street_of(road, random), (1, random.choice([0.05, 0.15, 0.5]))
    hollows = _on_ground(random.standard_normal((16, 16), np.float32), street, random.uniform(1, 4), random, stretch)
    shade = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32)
    # Clods and tufts stand out of the water, and fray its edge.
    clods = (shade - cv2.blur(shade, (9, 9))) / 40 + 0.2 * blotches(road, 50, 50, random)
    ground = (street.below * random.uniform(2, 6) - 1.5).clip(None, 0)
    water = (5 * (hollows + ground + random.uniform(0.3, 1) * clods + random.uniform(-0.7, 0.4))).clip(0, 1)
    sky = random.uniform(120, 235) * (1 - random.uniform(0, 0.3) * street.below) + 6 * blotches(road, 6, 12, random)
    surface = _grey(sky) * (1 + random.uniform(-0.05, 0.1) * np.array([1, 0.4, -1], np.float32))
    return cv2.convertScaleAbs(_blend(image.astype(np.float32), surface.astype(np.float32), water)), water


def paved(picture: Array, street: Street, random: Random) -> Array:
    """Bricks or cobbles, in grey or in clay."""
    stones = random.uniform(1 - (spread := random.uniform(0.05, 0.25)), 1 + spread, (16, 16)).astype(np.float32)
    tile = stones.repeat(4, axis=0).repeat(8, axis=1)
    tile[::4] = tile[:, ::8] = random.uniform(0.55, 0.9)
    tile = np.stack([np.roll(row, 4 * (index // 4 % 2)) for index, row in enumerate(tile)])
    pattern = 1 + (_on_ground(tile, street, random.uniform(60, 250), random) - 1) * (2.5 * street.below).clip(0, 1)
    clay = 1 + random.uniform(0, 1) * np.array([-0.25, -0.1, 0.2], np.float32)
    return _blend(picture, picture * _grey(pattern) * clay, street.road)


def snowed(picture: Array, street: Street, random: Random) -> Array:
    """Snow on the verges and the trees, slush along the road, and a pale sky."""
    shade = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    picture = _blend(picture, _grey(shade), np.full_like(shade, random.uniform(0.2, 0.8)))
    fine, inside = blotches(shade, 60, 90, random), cv2.blur(street.road, (15, 5))
    drifts = _on_ground(random.standard_normal((16, 16), np.float32), street, random.uniform(2, 8), random)
    detail = (shade - cv2.blur(shade, (7, 7))) / 20
    banks = 2.5 * (0.55 - inside) + 0.5 * drifts + 0.25 * fine + random.uniform(-0.8, 0.8)
    # Vehicles and people are mostly darker than the ground, and stay bare.
    cover = (2 * banks).clip(0, 1) * (12 * street.below + 0.3).clip(0, 1) * ((shade - 25) / 25).clip(0, 1)
    cover = np.maximum(cover, (detail + 0.4 * fine - random.uniform(0.3, 1.5)).clip(0, 0.8) * (1 - inside))
    if random.random() < 0.7:
        ruts = _on_ground(random.standard_normal((3, 32), np.float32), street, random.uniform(3, 10), random, (1, 0.03))
        slush = (0.45 * ruts + 0.12 * fine + random.uniform(0, 1.1)).clip(0, 1) * random.uniform(0.4, 1)
        cover = np.maximum(cover, slush * inside)
    snow = _grey(random.uniform(150, 240) + 7 * drifts + 4 * fine + 8 * detail)
    return _blend(picture, snow * np.array([random.uniform(1, 1.1), 1, random.uniform(0.92, 1)], np.float32), cover)


def wetted(picture: Array, street: Street, random: Random) -> Array:
    """The ground darkens, and mirrors what stands beyond it, smeared downwards."""
    height, width = street.road.shape
    on_road = street.road > 0.5
    edge = np.where(on_road.any(axis=0), on_road.argmax(axis=0), street.horizon).astype(np.float32)
    mirror = street.horizon + random.uniform(0, 0.8) * (cv2.blur(edge[None], (41, 1)) - street.horizon)
    ripples = blotches(street.road, 70, 30, random) * random.uniform(0, 3)
    rows = 2 * mirror - np.arange(height, dtype=np.float32)[:, None] + 2 * ripples
    columns = np.arange(width, dtype=np.float32) + ripples
    mirrored = cv2.remap(picture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    mirrored = cv2.blur(mirrored, (int(random.integers(1, 8)), int(random.integers(3, 40))))
    wet = np.maximum(cv2.blur(street.road, (9, 3)), random.uniform(0, 0.9) * (8 * street.below - 0.5).clip(0, 1))
    stretch = (1, random.choice([0.05, 0.3, 1]))
    puddles = _on_ground(random.standard_normal((16, 16), np.float32), street, random.uniform(2, 7), random, stretch)
    gloss = (random.uniform(0.15, 0.65) + random.uniform(0, 0.25) * puddles) * (1 - 0.4 * street.below)
    soaked = picture * _grey(1 - wet * random.uniform(0.1, 0.6))
    return _blend(soaked, mirrored, wet * gloss.clip(0, 0.9))


def darkened(picture: Array, street: Street, random: Random) -> Array:
    """Night: a black sky, pools of lamplight, headlights, and glare."""
    shade = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    across = np.linspace(-1, 1, shade.shape[1], dtype=np.float32) - random.normal(0, 0.15)
    headlights = np.exp(-((across / (0.15 + 0.7 * street.below.clip(0))) ** 2)) * (2 * street.below).clip(0, 1)
    pools = np.exp(random.uniform(0.2, 0.8) * blotches(shade, 6, 6, random))
    light = (
        np.exp(random.uniform(-2.3, -0.1)) * pools * (1 + 0.9 * street.below.clip(-1, 0))
        + random.uniform() * headlights
    )
    sky = ((cv2.blur(picture[..., 0], (3, 3)) - 110) / 60).clip(0, 1) * (-12 * street.below).clip(0, 1)
    sodium = 1 + random.uniform(-0.15, 1) * np.array([-0.6, -0.1, 0.25], np.float32)
    lit = picture * _grey(light * (1 - random.uniform(0.8, 1) * sky)) * sodium
    return lit + _lamps(street, random) + random.exponential(4) * sodium


def fogged(picture: Array, street: Street, random: Random) -> Array:
    distance = (
        1 / (street.below.clip(0) + random.uniform(0.05, 0.25)) * (1 + 0.15 * blotches(street.road, 3, 5, random))
    )
    veil = np.full_like(picture, random.uniform(130, 225))
    return _blend(picture, veil, 1 - np.exp(-random.uniform(0.03, 0.25) * distance.clip(0)))


def spattered(picture: Array, street: Street, random: Random) -> Array:
    """Drops on the glass, each a blurred and shifted patch."""
    drops = (3 * (blotches(street.road, 12, 20, random) - random.uniform(0.8, 2.5))).clip(0, 1)
    return _blend(picture, np.roll(cv2.blur(picture, (11, 11)), int(random.integers(12)), axis=0), drops)


# Effects in their order, and the share of the pictures that get them.
CONDITIONS = (
    ((wetted,), 0.1),
    ((wetted, spattered), 0.08),
    ((wetted, fogged), 0.06),
    ((darkened,), 0.27),
    ((darkened, wetted, spattered), 0.08),
    ((snowed,), 0.1),
    ((wetted, snowed), 0.13),
    ((wetted, snowed, fogged, spattered), 0.04),
    ((fogged,), 0.07),
    ((paved,), 0.07),
)


def _street_of(road: Array, random: Random) -> Street:
    height, rows = len(road), np.flatnonzero(road.max(axis=1) > 0.5)
    horizon = int(min(rows[0], 0.8 * height) - random.uniform(0, 0.05) * height) if len(rows) else height // 2
    return Street(road, horizon, (np.arange(height, dtype=np.float32)[:, None] - horizon) / (height - horizon))


def _lamps(street: Street, random: Random) -> Array:
    height, width = street.road.shape
    lamps = np.zeros((height // 2, width // 2, 3), np.float32)
    for _ in range(random.integers(1, 14)):
        row = street.horizon + height * (0.04 - random.exponential(0.12))
        colour = ((255, 255, 255), (120, 210, 255), (40, 40, 255), (180, 255, 90))[random.choice([0, 0, 1, 1, 2, 3])]
        cv2.circle(lamps, (int(random.integers(width // 2)), int(row / 2)), int(random.integers(4)), colour, -1)
    glare = cv2.blur(cv2.blur(lamps, (13, 13)), (13, 13)) * random.uniform(1, 7)
    return cv2.resize(lamps + glare, (width, height))


def _on_ground(
    tile: Array, street: Street, scale: float, random: Random, stretch: tuple[float, float] = (1, 1)
) -> Array:
    """The tile repeated over level ground, as the camera sees it."""
    width = street.road.shape[1]
    distance = 1 / (street.below.clip(0) + 0.08)
    across = (np.linspace(-1, 1, width, dtype=np.float32) - np.float32(random.normal(0, 0.1))) * distance
    x, y = np.broadcast_arrays(across * (scale * stretch[0]), distance * (2 * scale * stretch[1]))
    return cv2.remap(tile, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)


def _grey(plane: Array) -> Array:
    return cv2.cvtColor(plane.astype(np.float32, copy=False), cv2.COLOR_GRAY2BGR)


def _blend(under: Array, over: Array, share: Array) -> Array:
    share = share.astype(np.float32, copy=False)
    return cv2.blendLinear(under, over, 1 - share, share)
