"""Road labels beside a recording's images."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ros_road_depth.geometry.calibration import KittiEntries
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.files import files_by_stem, read_image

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


def birds_eye_pixels(calibration: Path, shape: tuple[int, ...]) -> tuple[Array, Array] | None:
    """The row and column under each 5 cm cell of KITTI's view from above, or None without Tr_cam_to_road."""
    entries = KittiEntries(calibration)
    camera_to_road, projection = entries.transform("Tr_cam_to_road"), entries.matrix(4, "P2")
    if camera_to_road is None or projection is None:
        return None
    road_to_image = projection[:, :3] @ (entries.reference_to_left() @ np.linalg.inv(camera_to_road))[:3]
    x, z = np.meshgrid(np.arange(-9.975, 10, 0.05), np.arange(6.025, 46, 0.05))
    u, v, w = road_to_image[:, [0, 2, 3]] @ np.stack([x.ravel(), z.ravel(), np.ones(x.size)])
    u, v = u / w, v / w
    inside = (u >= 1) & (u <= shape[1]) & (v >= 1) & (v <= shape[0])
    # KITTI's own scoring counts pixels from 1.
    return v[inside].astype(int) - 1, u[inside].astype(int) - 1
