"""The ground's elevation over the level plane: a bilinear surface that follows slopes, crests and camber.

Samples are rows of (forward, left, up, tolerance) in the level frame, ordered by forward distance.
"""

import numpy as np

from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel, single

# Knots lie at (row * ROOT_STEP)^2 metres ahead: close where measurements are dense, and out to 90 m.
ROWS, ROOT_STEP = 26, 0.38
COLUMNS, COLUMN_STEP = 9, 3.0
MAX_BEND, MAX_SLOPE = 0.2, 0.3
# Weights against bending along, bending across, and leaving the profile at all.
STIFF_ALONG, STIFF_ACROSS, ANCHOR = 2.0, 1.5, 0.02
REFITS = 7
# A road falls away towards its edges, while a kerb rises, so the tolerance is this much wider downwards.
FALLING_AWAY = 1.7
MAX_VOTERS = 100
_STEPS = np.linspace(-1, 1, 41)
_BENDS, _HINGES = np.reshape(
    np.meshgrid(MAX_BEND * _STEPS * np.abs(_STEPS), [0, 0.2, 0.4, 0.6, 0.8, -0.5]), (2, -1)
).astype(np.float32)
_BAND = 2 * COLUMNS + 1


def fit_surface(samples: Array) -> Array:
    """ROWS x COLUMNS elevations."""
    return _spread_sideways(samples, _follow_profile(samples))


@inlined
def _cell(forward: float, left: float) -> tuple[int, int, float, float]:
    step = single(ROOT_STEP * ROOT_STEP)
    row = min(int(np.sqrt(max(forward, single(0)) / step)), ROWS - 2)
    along = (forward / step - single(row * row)) / single(2 * row + 1)
    position = min(max(left / single(COLUMN_STEP) + single(COLUMNS // 2), single(0)), single(COLUMNS - 1.001))
    return row, int(position), along, position - single(int(position))


@inlined
def elevation(surface: Array, forward: float, left: float) -> float:
    row, column, along, across = _cell(forward, left)
    near = surface[row, column] + across * (surface[row, column + 1] - surface[row, column])
    far = surface[row + 1, column] + across * (surface[row + 1, column + 1] - surface[row + 1, column])
    return near + along * (far - near)


@kernel
def elevations(surface: Array, forward: Array, left: Array) -> Array:
    heights = np.empty(forward.shape, np.float32)
    for y in range(forward.shape[0]):
        for x in range(forward.shape[1]):
            heights[y, x] = elevation(surface, forward[y, x], left[y, x])
    return heights


@kernel
def _follow_profile(samples: Array) -> Array:
    """March ahead, bending near each knot towards the line that most samples lie on. A step fits no such line."""
    knots = ((np.arange(ROWS + 1) * ROOT_STEP) ** 2).astype(np.float32)
    starts = np.searchsorted(samples[:, 0].copy(), knots)
    profile, slope = np.zeros(ROWS, np.float32), single(0)
    for row in range(ROWS - 1):
        span = knots[row + 1] - knots[row]
        bend = hinge = single(0)
        if starts[row + 1] > starts[row]:
            ahead = samples[starts[row] : starts[row + 2] : (starts[row + 2] - starts[row]) // MAX_VOTERS + 1]
            bend, hinge = _best_bend(ahead, knots[row], span, profile[row], slope)
        profile[row + 1] = profile[row] + slope * span + bend * (span - hinge)
        profile[row] += bend * max(-hinge, single(0))
        slope += bend
    return profile


@inlined
def _best_bend(samples: Array, start: float, span: float, level: float, slope: float) -> tuple[float, float]:
    """The change of slope, and how far past `start` it happens. None unless many samples agree."""
    votes, total = np.zeros(len(_BENDS), np.float32), 0.0
    for index in range(len(samples)):
        run, left, scale = samples[index, 0] - start, samples[index, 1], single(1) / samples[index, 3]
        rise = samples[index, 2] - level - slope * run
        weight = single(1 / (1 + (left / (3 + 0.1 * samples[index, 0])) ** 4))
        total += weight
        for choice in range(len(_BENDS)):
            miss = (rise - _BENDS[choice] * max(run - _HINGES[choice] * span, single(0))) * scale
            votes[choice] += weight * max(single(1) - miss * miss, single(0))
    best, best_score = -1, 0.0
    for choice in range(len(_BENDS)):
        score = votes[choice] * (1 - abs(_BENDS[choice]))
        if score > best_score and votes[choice] > max(0.42 * total, 8) and abs(slope + _BENDS[choice]) <= MAX_SLOPE:
            best, best_score = choice, score
    return (_BENDS[best], _HINGES[best] * span) if best >= 0 else (single(0), single(0))


@inlined
def _add_equation(
    band: Array, right: Array, knots: tuple[int, ...], shares: tuple[float, ...], weight: float, value: float
) -> None:
    for i in range(len(knots)):
        right[knots[i]] += weight * shares[i] * value
        for j in range(i, len(knots)):
            band[knots[i], knots[j] - knots[i]] += weight * shares[i] * shares[j]


@kernel
def _spread_sideways(samples: Array, profile: Array) -> Array:
    """Reweighted least squares for a stiff correction, which takes in camber but leaves out kerbs and boxes."""
    stiffness, right = np.zeros((ROWS * COLUMNS, _BAND)), np.zeros(ROWS * COLUMNS)
    stiffness[:, 0] = ANCHOR
    for knot in range(ROWS * COLUMNS):
        if knot % COLUMNS < COLUMNS - 2:
            _add_equation(stiffness, right, (knot, knot + 1, knot + 2), (1.0, -2.0, 1.0), STIFF_ACROSS, 0.0)
        if knot // COLUMNS < ROWS - 1:
            _add_equation(stiffness, right, (knot, knot + COLUMNS), (1.0, -1.0), STIFF_ALONG, 0.0)
    base = np.repeat(profile, COLUMNS).reshape(ROWS, COLUMNS)
    surface = base
    for _ in range(REFITS):
        band, right = stiffness.copy(), np.zeros(ROWS * COLUMNS)
        for sample in range(len(samples)):
            forward, left, up, tolerance = samples[sample]
            miss = (up - elevation(surface, forward, left)) / tolerance
            fit = 1 - (miss if miss > 0 else miss / FALLING_AWAY) ** 2
            if fit > 0:
                row, column, along, across = _cell(forward, left)
                a, b, knot = np.float64(along), np.float64(across), row * COLUMNS + column
                shares = ((1 - a) * (1 - b), (1 - a) * b, a * (1 - b), a * b)
                # A far sample stands for more ground.
                area = max(forward / 10, 0.5) ** 2
                corners = (knot, knot + 1, knot + COLUMNS, knot + COLUMNS + 1)
                _add_equation(band, right, corners, shares, fit * fit * area, up - elevation(base, forward, left))
        surface = base + _solve_banded(band, right).reshape(ROWS, COLUMNS).astype(np.float32)
    return surface


@kernel
def _solve_banded(band: Array, right: Array) -> Array:
    """Solve a positive definite system, given as its diagonal and what lies right of it. LAPACK needs SciPy here."""
    size = len(right)
    for row in range(size):
        for offset in range(1, min(_BAND, size - row)):
            factor = band[row, offset] / band[row, 0]
            right[row + offset] -= factor * right[row]
            for column in range(_BAND - offset):
                band[row + offset, column] -= factor * band[row, offset + column]
    for row in range(size - 1, -1, -1):
        for offset in range(1, min(_BAND, size - row)):
            right[row] -= band[row, offset] * right[row + offset]
        right[row] /= band[row, 0]
    return right
