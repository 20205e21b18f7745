"""A footprint and a bonnet mask, proposed from what stays in place around the sensors."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ros_road_depth.geometry.transforms import transformed
from ros_road_depth.pipeline import Result
from ros_road_depth.settings import VehicleSettings
from ros_road_depth.support.arrays import Array, shrunk
from ros_road_depth.support.files import write_png
from ros_road_depth.tools.doctor.install import Finding

# Metres from the camera within which the vehicle is looked for, along and across. At rest, a neighbour stays too.
MOVING_REACH, RESTING_REACH = (4.0, 1.6), (3.0, 1.1)
CELL, MARGIN, MIN_HEIGHT = 0.2, 0.2, 0.3
# The share of the frames in which the vehicle shows at one place.
STAYS = 0.7
# The vehicle has moved if its pose has by so many metres, or else its image by so many greys.
MOVED, IMAGE_CHANGE = 2.0, 8.0
SIZE = (160, 96)
# A bonnet's outline is an edge of so many greys in this lowest share of the image, across this share of its middle.
EDGE, LOWEST_SHARE, ACROSS = 6.0, 0.33, 0.7
_MIDDLE = np.s_[SIZE[0] // 3 : -SIZE[0] // 3]


class OwnBody:
    def __init__(self) -> None:
        self._cells, self._greys, self._places = list[Array](), list[Array](), list[Array]()
        self._near, self._size = list[Array](), SIZE

    def add(self, result: Result) -> None:
        if result.terrain:
            strikes = result.terrain.strikes
            near = strikes[(np.abs(strikes[:, :2]) < MOVING_REACH).all(axis=1) & (strikes[:, 2] > MIN_HEIGHT), :2]
            self._cells.append(np.unique(np.floor(near / CELL), axis=0))
        if result.frame.camera:
            self._greys.append(shrunk(cv2.cvtColor(result.frame.left, cv2.COLOR_BGR2GRAY), SIZE).astype(np.float32))
            self._size = result.frame.camera.size
        if result.fused and result.road and result.road.relief:
            depth = cv2.resize(result.fused.depth, SIZE, interpolation=cv2.INTER_NEAREST)
            points = result.frame.camera.resized(*SIZE).unproject(depth, np.ones(depth.shape, bool))
            ahead, left, up = transformed(points, result.road.relief.frame_to_level).T
            near = (ahead < RESTING_REACH[0]) & (np.abs(left) < RESTING_REACH[1]) & (up > MIN_HEIGHT)
            self._near.append(near.reshape(depth.shape))
        if result.frame.pose is not None:
            self._places.append(result.frame.pose[:3, 3])

    def proposals(self, settings: VehicleSettings, mask_file: Path) -> Iterator[Finding]:
        moved = self._moved()
        if len(body := self._body(MOVING_REACH if moved else RESTING_REACH)):
            front, rear = max(body[:, 0].max() + MARGIN, settings.front), max(MARGIN - body[:, 0].min(), settings.rear)
            width = max(2 * (np.abs(body[:, 1]).max() + MARGIN), settings.width * bool(settings.front or settings.rear))
            doubt = "" if moved else " It stood still, so check that they are not from something beside it."
            yield Finding(
                "warning",
                f"returns stay around the vehicle, and will be obstacles.{doubt} If they are its own body, set "
                f"vehicle.front={front:.1f} vehicle.rear={rear:.1f} vehicle.width={width:.1f}",
            )
        if moved and not settings.mask and (mask := self._bonnet()) is not None:
            write_png(mask_file, cv2.resize(mask, self._size, interpolation=cv2.INTER_NEAREST))
            yield Finding(
                "warning", f"a bonnet seems to be in view: if the file covers it, set vehicle.mask={mask_file}"
            )

    def _bonnet(self) -> Array | None:
        """White from its outline down. Depth shows that if it reaches so near, and else the image may."""
        outline = _outline_in_depth(np.array(self._near)) if self._near else None
        if outline is None and self._greys:
            outline = _outline_in_images(np.array(self._greys))
        return None if outline is None else np.uint8(255) * (np.arange(SIZE[1])[:, None] >= outline - 2)

    def _moved(self) -> bool:
        if self._places:
            return bool(np.linalg.norm(self._places[-1] - self._places[0]) > MOVED)
        return bool(self._greys and np.abs(self._greys[-1] - self._greys[0]).mean() > IMAGE_CHANGE)

    def _body(self, reach: tuple[float, float]) -> Array:
        """Cells' centres."""
        cells, counts = np.unique(np.concatenate([np.empty((0, 2)), *self._cells]), axis=0, return_counts=True)
        centres = (cells + 0.5) * CELL
        return centres[(counts >= STAYS * len(self._cells)) & (np.abs(centres) < reach).all(axis=1)]


def _outline_in_depth(near: Array) -> Array | None:
    stays = near.mean(axis=0) >= STAYS
    found = stays.any(axis=0)
    return np.where(found, stays.argmax(axis=0), 2 * SIZE[1]) if found[_MIDDLE].mean() >= ACROSS else None


def _outline_in_images(greys: Array) -> Array | None:
    """An edge that lies across the image in every frame. Paint reflects, so only its outline stays."""
    top = round((1 - LOWEST_SHARE) * SIZE[1])
    steps = greys[:, top + 2 :] - greys[:, top:-2]
    lasting = np.maximum(np.quantile(steps, 1 - STAYS, axis=0), -np.quantile(steps, STAYS, axis=0))
    found, outline = lasting.max(axis=0) > EDGE, lasting.argmax(axis=0)
    smooth = found & (np.abs(outline - cv2.medianBlur(outline.astype(np.uint8)[None], 9)[0]) <= 1)
    if smooth[_MIDDLE].mean() < ACROSS or np.ptp(outline[_MIDDLE][smooth[_MIDDLE]]) > SIZE[1] // 8:
        return None
    return top + 1 + np.interp(np.arange(SIZE[0]), np.flatnonzero(smooth), outline[smooth])
