"""The frames to calibrate from, and how far their stereo pair is out of line."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.health.freeze import VISIBLE_CHANGE, thumbnail
from ros_road_depth.health.pair import COLUMN, DISPARITY, RISE, ROW, sure_matches
from ros_road_depth.health.stage import InputWatch
from ros_road_depth.recordings.recording import Entry
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array

# A minute at 10 Hz is searched for frames in which something has moved.
MOST_ENTRIES = 600
# A larger image costs time and memory, and the LiDAR is no finer.
MEGAPIXELS = 1.0
FEWEST_MATCHES = 10


@dataclass
class Footage:
    """`rises` holds N x 2: a match's place from -1 to 1 across the image, and its pixels down in the right one."""

    frames: list[Frame] = field(default_factory=list)
    rises: list[Array] = field(default_factory=list)
    problems: dict[str, None] = field(default_factory=dict)

    def misalignment(self) -> tuple[float, float] | None:
        """At the image's left edge and at its right one, from the median of each half."""
        matches = np.concatenate([np.empty((0, 2)), *self.rises])
        halves = matches[matches[:, 0] < 0], matches[matches[:, 0] >= 0]
        if min(map(len, halves)) < FEWEST_MATCHES:
            return None
        places, rises = np.transpose([np.median(half, axis=0) for half in halves])
        left, right = np.polyval(np.polyfit(places, rises, 1), np.array([-1.0, 1.0]))
        return float(left), float(right)


def gather(entries: Iterable[Entry], count: int, sensors: tuple[str, ...], settings: Settings) -> Footage:
    footage, watch = Footage(), InputWatch(settings)
    small = replace(settings.camera, max_megapixels=MEGAPIXELS)
    for entry in islice(entries, max(MOST_ENTRIES, count)):
        try:
            whole = entry.load().only(sensors)
        except InputError as error:
            footage.problems[str(error)] = None
            continue
        frame = watch(whole)[0].reduced(small)
        footage.problems |= dict.fromkeys(frame.problems)
        if frame.camera and frame.scan and (not footage.frames or _is_new(frame, footage.frames[-1])):
            footage.frames.append(frame)
            if whole.right is not None and whole.right.shape == whole.left.shape:
                footage.rises.append(_rises(whole.left, whole.right))
        if len(footage.frames) == count:
            break
    if not footage.frames:
        raise InputError("; ".join(["no frame has both an image and a sweep", *islice(footage.problems, 3)]))
    return footage


def _is_new(frame: Frame, last: Frame) -> bool:
    """Of the same rig, but another view: a scene that stands still would only pass for more evidence."""
    same_rig = np.allclose(frame.lidar_to_frame, last.lidar_to_frame, atol=1e-3)
    return same_rig and cv2.absdiff(thumbnail(frame.left), thumbnail(last.left)).max() > VISIBLE_CHANGE


def _rises(left: Array, right: Array) -> Array:
    """The sure matches, refined to a fraction of a pixel."""
    if not len(matches := sure_matches(left, right)):
        return np.empty((0, 2))
    start = np.ascontiguousarray(matches[:, [COLUMN, ROW]])
    guess = np.column_stack([start[:, 0] - matches[:, DISPARITY], start[:, 1] + matches[:, RISE]])
    one, other = (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in (left, right))
    end, found, _ = cv2.calcOpticalFlowPyrLK(
        one, other, start, guess, winSize=(11, 11), maxLevel=0, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    return np.column_stack([2 * start[:, 0] / left.shape[1] - 1, (end - start)[:, 1]])[found.ravel() > 0]
