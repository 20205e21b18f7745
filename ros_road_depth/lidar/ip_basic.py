"""IP-Basic (Ku et al. 2018), in its Gaussian form, without the extrapolation above the top ring."""

import cv2
import numpy as np

from ros_road_depth.support.arrays import Array

_DIAMOND = (np.abs(np.mgrid[-2:3, -2:3]).sum(axis=0) <= 2).astype(np.uint8)


def complete_ip_basic(sparse: Array) -> Array:
    # Depth is inverted so that dilation favours what is near. The paper's fixed 100 m would lose farther returns.
    ceiling = np.nanmax(sparse, initial=0) + 1
    image = cv2.dilate(np.nan_to_num(ceiling - sparse), _DIAMOND)
    image = cv2.morphologyEx(image, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    for side in (7, 31):
        under_a_return = np.logical_or.accumulate(image > 0, axis=0)
        image = np.where((image == 0) & under_a_return, cv2.dilate(image, np.ones((side, side), np.uint8)), image)
    image = cv2.medianBlur(image, 5)
    known = (image > 0).astype(np.float32)
    known_share = np.where(known, cv2.GaussianBlur(known, (5, 5), 0), np.nan)
    return ceiling - cv2.GaussianBlur(image, (5, 5), 0) / known_share
