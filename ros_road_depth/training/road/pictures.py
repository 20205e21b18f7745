"""Road pictures that come without a calibration: public labelled sets, and plain folders of photographs."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.recordings.labels import CAMVID_ROAD, CAMVID_UNLABELLED, RoadLabel, camvid_frames
from ros_road_depth.recordings.sources import is_bag
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.files import IMAGE_SUFFIXES, read_image
from ros_road_depth.training.frames import stride_for

CITYSCAPES = "cityscapes:"
# In BGR. Cityscapes does not score its black classes, nor ground that vehicles and people share.
CITYSCAPES_ROAD, CITYSCAPES_UNLABELLED = [(128, 64, 128)], [(0, 0, 0), (20, 20, 20), (81, 0, 81)]
YAMAHA_TRAILS = [(153, 176, 178), (30, 76, 156)]
JPEG_TOLERANCE = 23


class Picture(NamedTuple):
    image: Array
    label: RoadLabel | None = None
    unpaved: bool = False


def pictures_of(name: str) -> Iterator[Picture]:
    """Nothing, where the input is a recording."""
    folder = Path(name.removeprefix(CITYSCAPES))
    if name.startswith(CITYSCAPES):
        yield from _cityscapes(folder)
    elif Path(f"{folder}annot").is_dir():
        for image, classes in camvid_frames(folder):
            yield Picture(image, RoadLabel(classes == CAMVID_ROAD, classes != CAMVID_UNLABELLED))
    elif trails := sorted(folder.glob("*/labels.png")):
        for path in trails:
            road = _coloured(read_image(path), YAMAHA_TRAILS)
            yield Picture(read_image(path.with_name("rgb.jpg")), RoadLabel(road, np.ones_like(road)), unpaved=True)
    elif _holds_only_pictures(folder):
        paths = _picture_files(folder)
        yield from (Picture(read_image(path)) for path in paths[:: stride_for(len(paths))])


def _picture_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES)


def _holds_only_pictures(folder: Path) -> bool:
    """A screenshot beside a recording does not make it a folder of photographs."""
    return folder.is_dir() and not is_bag(folder) and not any(path.is_dir() for path in folder.iterdir())


def _cityscapes(folder: Path) -> Iterator[Picture]:
    """In the form made for pix2pix: each file has the picture on the left, and its classes' colours on the right."""
    if not (paths := _picture_files(folder)):
        raise InputError(f"{folder} holds no pictures")
    for path in paths:
        pair = read_image(path)
        if pair.shape[1] != 2 * pair.shape[0]:
            raise InputError(f"{path} is not a square picture beside its labels")
        image, colours = (half.copy() for half in np.hsplit(pair, 2))
        # The median drops the specks that JPEG leaves along edges.
        road, unlabelled = (
            cv2.medianBlur(_coloured(colours, kind).view(np.uint8), 3) > 0
            for kind in (CITYSCAPES_ROAD, CITYSCAPES_UNLABELLED)
        )
        # Blended with its neighbour, the road's outermost pixel has no class's colour.
        rim = cv2.dilate(road.view(np.uint8), np.ones((3, 3), np.uint8)) > road
        yield Picture(image, RoadLabel(road, ~(unlabelled | rim)))


def _coloured(image: Array, colours: list[tuple[int, int, int]]) -> Array:
    centres = np.array(colours, float)
    return np.any([cv2.inRange(image, centre - JPEG_TOLERANCE, centre + JPEG_TOLERANCE) for centre in centres], axis=0)
