"""Fits the stumps of the method boosted_crf."""

from typing import Any

import numpy as np

from ros_road_depth.road.boosted_crf import STEPS, boosting_features, step_of
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array
from ros_road_depth.training.frames import Source
from ros_road_depth.training.road.ground_samples import sample_ground

ROUNDS, SHRINKAGE = 300, 0.5


def fit_boosted(source: Source, settings: Settings) -> dict[str, Any]:
    return boost(*sample_ground(source, settings, boosting_features))


def boost(features: dict[str, Array], road: Array, rounds: int = ROUNDS) -> dict[str, tuple[list[float], list[float]]]:
    """Gentle AdaBoost with stumps. Returns each feature's span, and the logit that each of its steps adds."""
    spans = {name: np.nanquantile(values, (0.01, 0.99)).round(4).tolist() for name, values in features.items()}
    steps = {name: step_of(values, *spans[name]) for name, values in features.items()}
    votes = {name: np.zeros(STEPS) for name in features}
    truth, weights = np.where(road > 0.5, 1.0, -1.0), np.ones(len(road))
    for _ in range(rounds):
        stumps = {name: _best_stump(own, weights, weights * truth) for name, own in steps.items()}
        name = max(stumps, key=lambda name: stumps[name][0])
        vote = SHRINKAGE * stumps[name][1]
        # AdaBoost's score is half a logit.
        votes[name] += 2 * vote
        weights *= np.exp(-truth * np.append(vote, 0)[steps[name]])
        weights /= weights.mean()
    return {name: (spans[name], own.round(3).tolist()) for name, own in votes.items() if own.any()}


def _best_stump(steps: Array, weights: Array, signed: Array) -> tuple[float, Array]:
    """How much it gains, and its vote for each step."""
    mass, lean = (np.bincount(steps, values, STEPS + 1)[:STEPS].cumsum() for values in (weights, signed))
    below, above = lean / (mass + 1), (lean[-1] - lean) / (mass[-1] - mass + 1)
    gains = below * lean + above * (lean[-1] - lean)
    cut = gains.argmax()
    return gains[cut], np.where(np.arange(STEPS) <= cut, below[cut], above[cut])
