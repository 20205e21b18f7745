"""The connected parts of a mask."""

import cv2
import numpy as np

from ros_road_depth.support.arrays import Array


def regions_of(mask: Array) -> tuple[int, Array]:
    """Their count, and each pixel's number. Corners do not connect. OpenCV 4.5.5's default algorithm crashes."""
    return cv2.connectedComponentsWithAlgorithm(mask.view(np.uint8), 4, cv2.CV_32S, cv2.CCL_WU)
