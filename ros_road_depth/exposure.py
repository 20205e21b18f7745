"""Telling when a camera that still sends images sees nothing."""

import numpy as np

from ros_road_depth.arrays import Array
from ros_road_depth.errors import InputError

BLACK, WHITE = 6, 250
# The share of pixels that may be otherwise: hot pixels, or a stamp burnt into a corner.
EXCEPTIONS = 0.005


def check_exposure(image: Array, name: str) -> None:
    sample = image[::8, ::8]
    for fault, usable in (("black", sample > BLACK), ("saturated", sample < WHITE)):
        if np.count_nonzero(usable) < EXCEPTIONS * sample.size:
            raise InputError(f"the {name} is {fault}, so that camera counts as lost: check its cover and exposure")
