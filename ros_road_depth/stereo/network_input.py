"""What a stereo network sees. Training and inference both build it here."""

import math

import cv2
import numpy as np

from ros_road_depth.stereo.holes import filled_from_background
from ros_road_depth.support.arrays import Array

# Sides and disparity levels must divide by this.
MULTIPLE = 4
# GC-Net, PSMNet and DispNet: what their sides must divide by, and the pixels that they search.
VOLUME_MULTIPLE, VOLUME_DISPARITIES = 8, 96


def standardised(image: Array) -> Array:
    """3 x height x width, each channel by its own mean and deviation."""
    mean, deviation = (figure.astype(np.float32)[..., None] for figure in cv2.meanStdDev(image))
    planes = np.array(cv2.split(image), np.float32)
    planes -= mean
    planes *= 1 / (deviation + 1e-3)
    return planes


def hint_input(disparity: Array) -> Array:
    return np.stack([filled_from_background(disparity), np.isfinite(disparity)])


def levels_input(disparities: float) -> Array:
    """One level for every two pixels of the network's own images."""
    return np.arange(2 * math.ceil(disparities / MULTIPLE) + 1, dtype=np.float32)
