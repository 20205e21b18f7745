"""Road labels beside a recording's images."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2

from ros_road_depth.arrays import Array
from ros_road_depth.recordings.files import files_by_stem, read_image

CAMVID_SKY, CAMVID_ROAD, CAMVID_UNLABELLED = 0, 3, 11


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


def camvid_frames(folder: Path) -> Iterator[tuple[Array, Array]]:
    """Each image and its classes, if the folder has a sibling whose name ends in `annot`, as CamVid's do."""
    annotations = Path(f"{folder}annot")
    for name, path in files_by_stem(folder).items() if annotations.is_dir() else ():
        yield read_image(path), read_image(annotations / f"{name}.png", cv2.IMREAD_GRAYSCALE)
