"""Helpers for making and judging test scenes."""

import cv2
import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.recordings.kitti_writer import write_kitti_frame
from ros_road_depth.settings import Settings
from ros_road_depth.tools.cli.main import main

SMALL = Camera(640, 208, 380.0, 380.0, 319.5, 90.0)


def configured(**changes):
    return Settings().changed({name.replace("__", "."): value for name, value in changes.items()})


def road_depth(*arguments):
    return main([str(argument) for argument in arguments])


def iou(mask, truth):
    return np.count_nonzero((mask > 0) & truth) / np.count_nonzero((mask > 0) | truth)


def relative_error(depth, truth, within=40):
    """The median, over a share of the pixels large enough to mean something."""
    errors = (np.abs(depth - truth) / truth)[truth < within]
    assert np.isfinite(errors).mean() > 0.4
    return np.nanmedian(errors)


def texture(height, width, seed=0):
    noise = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    return cv2.normalize(cv2.GaussianBlur(noise, (0, 0), 1.5), None, 0, 255, cv2.NORM_MINMAX)


def shifted(image, disparity):
    move = np.array([[1, 0, -disparity], [0, 1, 0.0]])
    return cv2.warpAffine(image, move, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def write_benchmark_folder(folder, drive, labelled=False):
    for index, entry in enumerate(drive):
        write_kitti_frame(folder, frame := entry.load())
        if labelled:
            (folder / "gt_image_2").mkdir(exist_ok=True)
            road = drive.truth(index).road
            cv2.imwrite(
                str(folder / f"gt_image_2/{frame.name}.png"),
                255 * np.dstack([road, road & False, road | True]).astype(np.uint8),
            )
    return folder
