"""OpenCV's semi-global block matcher. With 128 disparities it is also the unit of time, U."""

import math

import cv2
import numpy as np

from ros_road_depth.arrays import Array
from ros_road_depth.errors import InputError
from ros_road_depth.stereo.match import PLAIN_CONFIDENCE, Match
from ros_road_depth.stereo.sgm import grey


def opencv_matcher(disparities: int) -> cv2.StereoSGBM:
    return cv2.StereoSGBM.create(0, disparities, 5, 200, 800, 1, 63, 10, 100, 2, cv2.STEREO_SGBM_MODE_SGBM_3WAY)


class OpenCvMatcher:
    description = "sgbm"

    def __call__(self, left: Array, right: Array, disparities: int) -> Match:
        count = 16 * math.ceil(disparities / 16)
        if left.shape[1] <= count + 2:
            raise InputError(f"sgbm needs an image wider than its {count} disparities: raise stereo.min_depth")
        fixed = opencv_matcher(count).compute(grey(left), grey(right))
        return Match(
            np.where(fixed >= 0, fixed / np.float32(16), np.float32(np.nan)),
            np.full(fixed.shape, PLAIN_CONFIDENCE, np.uint8),
        )
