"""Helpers for making and judging test scenes."""

import csv

import cv2
import numpy as np

from ros_road_depth.geometry.calibration import Calibration, save_calibration
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.recordings.kitti_writer import write_kitti_frame
from ros_road_depth.settings import Settings
from ros_road_depth.support.files import write_png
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


def write_plain_folder(folder, frames):
    """`frames` are by name, and of one rig."""
    for part in ("images", "right", "clouds"):
        (folder / part).mkdir(parents=True)
    for name, frame in frames.items():
        write_png(folder / f"images/{name}.png", frame.left)
        write_png(folder / f"right/{name}.png", frame.right)
        np.save(folder / f"clouds/{name}.npy", frame.scan.points[:, :3])
    save_calibration(Calibration(frame.lidar_to_camera), folder / "rig.yaml")
    with (folder / "rig.yaml").open("a") as rig:
        rig.write(f"camera: {{matrix: {frame.camera.matrix.tolist()}, baseline: {frame.rig.baseline}}}\n")
    return folder


def table_in(folder):
    with (folder / "frames.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def results_in(folder):
    """Each result file's content by its path, without the times."""
    files = (path for path in folder.rglob("[!.]*") if path.is_file() and path.name != "timing.json")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
