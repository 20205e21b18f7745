"""The ground, followed outwards from under the vehicle in all directions at once."""

import math

import numpy as np

from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel
from ros_road_depth.terrain.samples import BANDS, BANDS_PER_ROOT, WEDGES

MAX_SLOPE = 0.3
# Unseen ground may stray from its course by this much a metre, up to MAX_STRAY. Under the vehicle it is known.
STRAY, MAX_STRAY, KNOWN_REACH = 0.025, 0.6, 3.0
# Metres over which a slope is measured, and over which it is forgotten where nothing is seen.
SLOPE_RUN, SLOPE_LIFE = 4.0, 30.0


@kernel
def _onward_slope(lows: Array, reaches: Array, band: int, wedge: int, step: float, falling: bool) -> float:
    """The slope on which the next two samples lie, a metre or more apart. NaN if they lie on none.

    Rings lie far apart on ground that is `falling` away, so there one sample will do.
    """
    slope, last = np.nan, reaches[band, wedge]
    for later in range(band + 1, BANDS):
        if reaches[later, wedge] > last + 1:
            run, rise = reaches[later, wedge] - reaches[band, wedge], lows[later, wedge] - lows[band, wedge]
            if last > reaches[band, wedge]:
                return slope if abs(rise - slope * run) < step and abs(slope) <= MAX_SLOPE else np.nan
            slope, last = rise / run, reaches[later, wedge]
            if falling:
                return slope if slope >= -MAX_SLOPE else np.nan
    return np.nan


@inlined
def _is_bend(miss: float, turn: float, run: float, step: float) -> bool:
    """Whether the old course and the new one meet within the `run` between them. At a step, they never do."""
    return miss * turn > 0 and abs(miss) < abs(turn) * run + step


@kernel
def _learn_from_neighbours(found: Array, levels: Array, slopes: Array, unseen: Array, arc: float) -> None:
    """A wedge with no ground in this band leans on the nearest that have, as far as they are nearer than its own."""
    seen = np.flatnonzero(found)
    for index in range(len(seen)):
        before, after = seen[index - 1], seen[index]
        span = (after - before - 1) % WEDGES + 1
        for offset in range(1, span):
            wedge, share = (before + offset) % WEDGES, offset / span
            aside = min(offset, span - offset) * arc
            trust = unseen[wedge] ** 2 / (unseen[wedge] ** 2 + 4 * aside**2)
            levels[wedge] += trust * (levels[before] + share * (levels[after] - levels[before]) - levels[wedge])
            slopes[wedge] += trust * (slopes[before] + share * (slopes[after] - slopes[before]) - slopes[wedge])
            unseen[wedge] = min(unseen[wedge], 2 * aside)


@kernel
def follow_ground(lows: Array, reaches: Array, on_a_side: Array, step: float) -> Array:
    """The elevation at each cell's middle. The ground takes slopes and bends, and no step of over `step` metres."""
    surface, found = np.empty((BANDS, WEDGES), np.float32), np.zeros(WEDGES, np.bool_)
    levels, slopes, unseen, last = np.zeros(WEDGES), np.zeros(WEDGES), np.zeros(WEDGES), np.zeros(WEDGES)
    refused, middle = np.full(WEDGES, np.inf), 0.0
    for band in range(BANDS):
        width = ((band + 0.5) / BANDS_PER_ROOT) ** 2 - middle
        middle += width
        for wedge in range(WEDGES):
            levels[wedge] += slopes[wedge] * width
            unseen[wedge] += width * (middle > KNOWN_REACH)
            slope, reach = slopes[wedge], reaches[band, wedge]
            found[wedge], slopes[wedge] = False, slope * (1 - width / SLOPE_LIFE)
            if reach == 0:
                continue
            miss, run = lows[band, wedge] - levels[wedge] - slope * (reach - middle), reach - last[wedge]
            if on_a_side[band, wedge] and step / 4 < miss < 2 * step:
                continue
            # A deck that began with a step is no ground further out or along either.
            beside = min(abs(miss - refused[wedge - 1]), abs(miss - refused[(wedge + 1) % WEDGES]))
            on_deck = min(abs(miss - refused[wedge]), beside) < step
            if abs(miss) <= step + (0 if on_deck else min(STRAY * unseen[wedge], MAX_STRAY)):
                found[wedge], slopes[wedge] = True, min(max(slope + miss / (run + SLOPE_RUN), -MAX_SLOPE), MAX_SLOPE)
            elif refused[wedge] == np.inf:
                onward = _onward_slope(lows, reaches, band, wedge, step, miss < 0)
                if _is_bend(miss, onward - slope, run, step):
                    found[wedge], slopes[wedge] = True, onward
            refused[wedge] = np.inf if found[wedge] else miss
            if found[wedge]:
                levels[wedge] = lows[band, wedge] + slopes[wedge] * (middle - reach)
                unseen[wedge], last[wedge] = 0, reach
        _learn_from_neighbours(found, levels, slopes, unseen, middle * 2 * math.pi / WEDGES)
        for wedge in range(WEDGES):
            surface[band, wedge] = levels[wedge]
    return surface
