"""OpenCV's semi-global block matcher. With 128 disparities it is also the unit of time, U."""

import math

import cv2
import numpy as np

from ros_road_depth.stereo.match import PLAIN_CONFIDENCE, Match
from ros_road_depth.stereo.sgm import grey
from ros_road_depth.support.arrays import Array


def opencv_matcher(disparities: int) -> cv2.StereoSGBM:
    return cv2.StereoSGBM.create(0, disparities, 5, 200, 800, 1, 63, 10, 100, 2, cv2.STEREO_SGBM_MODE_SGBM_3WAY)


class OpenCvMatcher:
    description = "sgbm"

    def __call__(self, left: Array, right: Array, disparities: int) -> Match:
        count = 16 * math.ceil(disparities / 16)
        # OpenCV skips as many columns on the left as it has disparities, so those are padding.
        pair = (cv2.copyMakeBorder(grey(image), 0, 0, count, 0, cv2.BORDER_REPLICATE) for image in (left, right))
        pixels = opencv_matcher(count).compute(*pair)[:, count:] / np.float32(16)
        pixels[(pixels < 0) | (pixels > np.arange(left.shape[1]))] = np.nan
        return Match(pixels, np.full(pixels.shape, PLAIN_CONFIDENCE, np.uint8))
