"""Newton's method on a score, and how far its peak can be trusted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ros_road_depth.support.arrays import Array

ROUNDS, LONGEST_MOVE, SETTLED = 7, 4.0, 0.08
# A direction is taken to curve by at least this share of the steepest, so that no move is without bound.
FLATTEST = 0.01
UNKNOWN = 1e3


@dataclass(frozen=True)
class Estimate:
    values: Array
    covariance: Array

    @property
    def spread(self) -> Array:
        return np.sqrt(np.diag(self.covariance))

    def widened(self, bias: Array) -> "Estimate":
        return Estimate(self.values, self.covariance + np.diag(bias**2))


def climb(score: Callable[[Array], Array], start: Array, free: Sequence[int], steps: Array) -> Estimate:
    """`score` takes K x P values, and gives K x G: a score for each of G independent parts of the data.

    The covariance follows from how far those parts pull in different directions at the peak.
    """
    values, basis = start, np.diag(steps)[:, free]
    for index in range(ROUNDS):
        slopes, curvature = _derivatives(score, values, basis)
        sizes, directions = np.linalg.eigh(curvature)
        if not sizes[-1] > 0:
            return Estimate(values, UNKNOWN**2 * basis @ basis.T)
        inverse = directions / np.maximum(np.abs(sizes), FLATTEST * sizes[-1]) @ directions.T
        move = inverse @ slopes.sum(axis=1)
        move *= min(1, LONGEST_MOVE / max(float(np.linalg.norm(move)), 1e-9))
        tries = values + np.outer([0, 0.3, 0.6, 1, 1.6], basis @ move)
        best = int(score(tries).sum(axis=1).argmax())
        values, pulls = tries[best], basis @ inverse @ (slopes - slopes.mean(axis=1, keepdims=True))
        flat = basis @ directions[:, sizes < FLATTEST * sizes[-1]]
        if index and (best == 0 or np.linalg.norm(move) < SETTLED):
            break
        if index == 0:
            # Along a valley, a longer step tells the slope from the noise.
            basis = basis @ directions * np.sqrt(sizes[-1] / np.clip(sizes, sizes[-1] / 9, None))
    return Estimate(values, pulls @ pulls.T + 25 * flat @ flat.T)


def _derivatives(score: Callable[[Array], Array], values: Array, basis: Array) -> tuple[Array, Array]:
    """Each part's slope along each column of `basis`, and how the sum falls off."""
    count = basis.shape[1]
    pairs, axes = list(combinations(range(count), 2)), np.eye(count)
    offsets = np.array([*axes, *((axes[i] + sign * axes[j]) / np.sqrt(2) for i, j in pairs for sign in (1, -1))])
    scores = score(values + np.vstack([np.zeros(count), offsets, -offsets]) @ basis.T)
    ahead, behind = np.split(scores[1:], 2)
    falls = (2 * scores[0] - ahead - behind).sum(axis=1)
    curvature = np.diag(falls[:count])
    for (i, j), (along, across) in zip(pairs, falls[count:].reshape(-1, 2), strict=True):
        curvature[i, j] = curvature[j, i] = (along - across) / 2
    return np.linalg.lstsq(offsets, (ahead - behind) / 2, rcond=None)[0], curvature


def fused(estimates: Sequence[Estimate], free: Sequence[int]) -> Estimate:
    """Of the values `free`. Each counts by its certainty, and the less the farther it lies from the others."""
    values = np.array([one.values[free] for one in estimates])
    own = weights = np.array([np.linalg.inv(one.covariance[np.ix_(free, free)]) for one in estimates])
    for _ in range(8):
        covariance = np.linalg.inv(weights.sum(axis=0))
        mean = covariance @ np.einsum("kij,kj->i", weights, values)
        misfits = np.einsum("ki,kij,kj->k", values - mean, own, values - mean) / len(free)
        weights = own / np.maximum(misfits, 1)[:, None, None]
    return Estimate(mean, covariance)
