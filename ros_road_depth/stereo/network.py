"""Disparity from a network: our compact GA-Net, the official one, or a compact GC-Net, PSMNet or DispNet."""

import math

import cv2
import numpy as np

from ros_road_depth.settings import Settings
from ros_road_depth.stereo.census import featureless
from ros_road_depth.stereo.holes import occluded, seen_from_left
from ros_road_depth.stereo.match import FINEST_SIGMA, Match
from ros_road_depth.stereo.network_input import (
    MULTIPLE,
    VOLUME_DISPARITIES,
    VOLUME_MULTIPLE,
    hint_input,
    levels_input,
    standardised,
)
from ros_road_depth.stereo.refinement import enlarged
from ros_road_depth.stereo.sgm import SemiGlobalMatcher, grey, reduced, reduction_for
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.inference import Model, model_path

MIN_CONFIDENCE = 0.3
OCCLUSION_MARGIN = 1.5
# Pixels of standard deviation that a probability of 0 of being right would add.
DOUBT_SIGMA = 4.0
OFFICIAL_DISPARITIES, OFFICIAL_MULTIPLE = 192, 48
VOLUME_DESIGNS = ("gcnet", "psmnet", "dispnet")


def input_shapes(design: str) -> dict[str, tuple[int, ...]]:
    pair = {"left": (3, 48, 96), "right": (3, 48, 96)}
    return {**pair} if design in ("official", *VOLUME_DESIGNS) else {**pair, "hint": (2, 48, 96), "levels": (9,)}


class NetworkMatcher:
    """The file says which design it is, so a user's own may be of any."""

    def __init__(self, settings: Settings) -> None:
        stereo = settings.stereo
        name = stereo.backend if stereo.backend in VOLUME_DESIGNS else "ganet" + "_hrnet" * (stereo.features == "hrnet")
        self._model = Model(model_path(stereo.model, f"stereo_{name}"), "stereo", input_shapes, settings.compute)
        self._census = SemiGlobalMatcher(settings.compute.threads)
        self._name = name

    @property
    def provider(self) -> str:
        return self._model.provider

    @property
    def description(self) -> str:
        return f"{self._name}: {self._model.description}"

    def __call__(self, left: Array, right: Array, disparities: int) -> Match:
        shape, design = left.shape, self._model.design
        reduction = reduction_for(shape[0] * shape[1], disparities)
        if design == "official":
            reduction = math.ceil(disparities / OFFICIAL_DISPARITIES)
        elif design in VOLUME_DESIGNS:
            reduction = max(reduction, math.ceil(disparities / (VOLUME_DISPARITIES - 2)))
        multiple = VOLUME_MULTIPLE if design in VOLUME_DESIGNS else MULTIPLE
        left, right = (reduced(image, reduction, multiple) for image in (left, right))
        disparity, confidence = (
            self._official(left, right) if design == "official" else self._compact(left, right, disparities / reduction)
        )
        disparity[(confidence < MIN_CONFIDENCE) | featureless(grey(left))] = np.nan
        disparity[occluded(disparity, OCCLUSION_MARGIN)] = np.nan
        sigma = FINEST_SIGMA + DOUBT_SIGMA * (1 - confidence)
        return enlarged(Match(disparity, (255 * FINEST_SIGMA / sigma).astype(np.uint8)), reduction, shape)

    def _compact(self, left: Array, right: Array, disparities: float) -> tuple[Array, Array]:
        inputs = {"left": standardised(left), "right": standardised(right)}
        if self._model.design not in VOLUME_DESIGNS:
            hint = hint_input(self._census.match(grey(left), grey(right), disparities).pixels)
            inputs |= {"hint": hint, "levels": levels_input(disparities)}
        outputs = self._model(**inputs)
        return outputs[0][0], outputs[1][0]

    def _official(self, left: Array, right: Array) -> tuple[Array, Array]:
        """These weights give no confidence, so it falls with the brightness difference that their match leaves."""
        top, side = (-size % OFFICIAL_MULTIPLE for size in left.shape[:2])
        one, other = (standardised(image)[::-1] for image in (left, right))
        padding = (0, 0), (top, 0), (side, 0)
        disparity = self._model(left=np.pad(one, padding), right=np.pad(other, padding))[0][0, top:, side:].copy()
        return disparity, np.exp(-cv2.blur(np.abs(one[1] - seen_from_left(other[1], disparity)), (5, 5)))
