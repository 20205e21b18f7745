"""The plane under the vehicle, from a sweep."""

import numpy as np

from ros_road_depth.geometry.plane import Plane, fit_plane
from ros_road_depth.geometry.polar import turn_of
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import kernel

# Cells widen with their distance, so the near ground has as many as the far. They span 1.3 m, past a roof, to 17 m.
WEDGES, BANDS, NEAREST, GROWTH = 36, 12, 1.3, 1.24
SAMPLES = 6000
# A cloud in the vehicle's own frame has its origin on the ground.
LOWEST = -0.2
# Ground past a drop lies under the plane too, so that says little against it.
UNDERCUT = 0.1
# Metres to each side that are the vehicle's track, by which it may be off the plane, and the samples that show so.
TRACK, CAMBER, MIN_TRACK = 1.2, 0.25, 6
CLEAR_SUPPORT = 0.6
_UPSIDE_DOWN = np.diag([1.0, -1, -1])
# Of the cells that a direction has, the nearer ones.
_PICKS = np.arange(6) / 9


def plane_under(points: Array, kept: Array, to_body: Array, may_hang: bool) -> Plane | None:
    """In the LiDAR's axes, which `to_body` turns roughly upright and forward, unless it `may_hang` upside down."""
    share, plane = _supported_plane(points, kept, to_body)
    if may_hang and share < CLEAR_SUPPORT:
        other_share, other = _supported_plane(points, kept, _UPSIDE_DOWN @ to_body)
        return other if other_share > share else plane
    return plane


def _supported_plane(points: Array, kept: Array, to_body: Array) -> tuple[float, Plane | None]:
    """With the share of the samples that lie near it."""
    lows = _lowest(packed(points), kept, packed(to_body), len(points) // SAMPLES | 1)
    # Each direction has the same say, or a deck, which is nearer than the ground, would have the most.
    lows = np.take_along_axis(lows, np.argsort(lows < 0, axis=1, kind="stable"), axis=1)
    picks = (np.sum(lows >= 0, axis=1)[:, None] * _PICKS).astype(int)
    lows = np.take_along_axis(lows, picks, axis=1)
    samples = points[lows[lows >= 0], :3]
    plane = fit_plane(samples, to_body, LOWEST, UNDERCUT)
    if plane and abs(level := _level_all_round(plane, points[lows[lows[:, 0] >= 0, 0], :3])) > CAMBER:
        on_it = np.abs(samples @ plane.up + plane.height - level) < CAMBER
        plane = fit_plane(samples[on_it], to_body, LOWEST, UNDERCUT) or plane
    if plane is None:
        return 0.0, None
    # A street has camber and pavements, and the wheels stand on their own part of it.
    heights = samples @ plane.up + plane.height
    track = heights[(np.abs(samples @ to_body[1]) < TRACK) & (np.abs(heights) < CAMBER)]
    offset = float(np.sort(track)[2 * len(track) // 5]) if len(track) >= MIN_TRACK else 0.0
    return float(np.mean(np.abs(heights) < CAMBER)), Plane(plane.up, plane.height - offset)


def _level_all_round(plane: Plane, nearest: Array) -> float:
    """The height over the plane that most directions begin at. A deck or the foot of a drop lies to one side."""
    heights = nearest @ plane.up + plane.height
    votes = np.sum(np.abs(heights[:, None] - heights) < CAMBER, axis=1)
    best = votes.argmax()
    return float(heights[best]) if votes[best] > len(heights) / 2 else 0.0


@kernel
def _lowest(points: Array, kept: Array, turn: Array, stride: int) -> Array:
    lows, heights = np.full(WEDGES * BANDS, -1), np.full(WEDGES * BANDS, np.inf, np.float32)
    for index in range(0, len(points), stride):
        if kept[index]:
            a, b, c = points[index, 0], points[index, 1], points[index, 2]
            x, y = turn[0, 0] * a + turn[0, 1] * b + turn[0, 2] * c, turn[1, 0] * a + turn[1, 1] * b + turn[1, 2] * c
            z = turn[2, 0] * a + turn[2, 1] * b + turn[2, 2] * c
            band = np.log(x * x + y * y) / (2 * np.log(GROWTH)) - np.log(NEAREST) / np.log(GROWTH)
            if 0 <= band < BANDS:
                cell = int(turn_of(x, y) * WEDGES) * BANDS + int(band)
                if z < heights[cell]:
                    lows[cell], heights[cell] = index, z
    return lows.reshape(WEDGES, BANDS)
