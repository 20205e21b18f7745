"""Images of 16 bits as images of 8."""

import numpy as np

from ros_road_depth.support.arrays import Array


class BitDepth:
    """Cameras often fill only the low 10 or 12 of 16 bits. The most seen so far count, so a dark image stays dark."""

    def __init__(self) -> None:
        self._unused = 0

    def to_8_bits(self, pixels: Array) -> Array:
        self._unused = max(self._unused, (int(pixels.max()).bit_length() - 7) // 2 * 2)
        return (pixels >> self._unused).astype(np.uint8)
