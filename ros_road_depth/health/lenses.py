"""Telling when a camera that still sends images sees nothing, or has a part of its lens covered."""

import cv2
import numpy as np

from ros_road_depth.support.arrays import Array

BLACK, WHITE = 6, 250
# The share of pixels that may be otherwise: hot pixels, or a stamp burnt into a corner.
EXCEPTIONS = 0.005
# The image is judged as means of 4 x 4 samples, which have little noise, in tiles of 4 x 4 such means.
TILES = (20, 10)
# Grey levels that a tile's detail stays under where nothing is seen.
BLANK = 1.2
# Of the image: a blank strip from top to bottom, which no night has where it reaches the middle; and the part that only
# the other camera sees.
WIDE_STRIP, ONE_EYED = 0.35, 0.12


class Lens:
    """What one image shows of its camera's health."""

    def __init__(self, image: Array) -> None:
        samples = cv2.resize(image, (16 * TILES[0], 16 * TILES[1]), interpolation=cv2.INTER_NEAREST)
        self._samples = samples[::4, ::4]
        grey = cv2.cvtColor(samples, cv2.COLOR_BGR2GRAY).astype(np.float32)
        means = cv2.resize(grey, (4 * TILES[0], 4 * TILES[1]), interpolation=cv2.INTER_AREA)
        # Light that falls through a cover varies smoothly, so only what differs from its surroundings counts.
        detail = _tile_power(means - cv2.blur(means, (3, 3)))
        # What noise alone adds to that, by the plainest tile of each column.
        noise = np.median(_tile_power(grey[:, ::2] - grey[:, 1::2]).min(axis=0)) / 36
        self.detail = np.sqrt(np.maximum(detail - 3.5 * noise, 0))

    def fault(self) -> str | None:
        for fault, usable in (("black", self._samples > BLACK), ("saturated", self._samples < WHITE)):
            if np.count_nonzero(usable) < EXCEPTIONS * usable.size:
                return fault
        return "covered" if self._blank_strip() else None

    def hides_what(self, other: "Lens") -> bool:
        """Whether a part of the scene that the other camera of the pair sees is blank here."""
        around = cv2.dilate(self.detail, np.ones((1, 3), np.uint8))
        return bool(np.mean((around < BLANK) & (other.detail > max(3 * BLANK, np.median(other.detail) / 2))) > ONE_EYED)

    def _blank_strip(self) -> bool:
        blank = self.detail < BLANK
        if blank[TILES[1] // 2 + 1 :].all():
            return True
        columns, middle = blank.all(axis=0), TILES[0] // 2
        length = round(WIDE_STRIP * TILES[0])
        return any(columns[start : start + length].all() for start in range(middle - length - 1, middle + 2))


def _tile_power(values: Array) -> Array:
    return cv2.resize(values * values, TILES, interpolation=cv2.INTER_AREA)
