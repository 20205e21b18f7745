"""Road labels beside a recording's images."""

from pathlib import Path
from typing import NamedTuple

import cv2

from ros_road_depth.arrays import Array
from ros_road_depth.recordings.files import read_image

CAMVID_ROAD, CAMVID_UNLABELLED = 3, 11


class RoadLabel(NamedTuple):
    road: Array
    valid: Array


def kitti_road_label(folder: Path, name: str) -> RoadLabel | None:
    """`gt_image_2/NAME.png`, or KITTI's `um_road_000000.png` for `um_000000`. Blue marks road, and red valid."""
    for stem in (name.replace("_", "_road_", 1), name):
        if (path := folder / "gt_image_2" / f"{stem}.png").exists():
            colours = read_image(path)
            return RoadLabel(colours[..., 0] > 0, colours[..., 2] > 0)
    return None


def camvid_road_label(path: Path) -> RoadLabel:
    classes = read_image(path, cv2.IMREAD_GRAYSCALE)
    return RoadLabel(classes == CAMVID_ROAD, classes != CAMVID_UNLABELLED)
