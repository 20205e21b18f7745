"""Results as a video, with a picture for every frame."""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import cv2

from ros_road_depth.errors import InputError
from ros_road_depth.frame import MAX_GAP
from ros_road_depth.pipeline import Result
from ros_road_depth.recordings.own_files import is_ours, sign_video
from ros_road_depth.recordings.recording import PERIOD
from ros_road_depth.recordings.result_picture import SIZE, picture_of, picture_of_result
from ros_road_depth.recordings.result_table import FAILED
from ros_road_depth.recordings.result_writer import ResultWriter
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.files import scratch_beside

# The first frames are held back, since their stamps set the video's rate.
TIMED_FRAMES = 8
MAX_RATE = 120


class Video(ResultWriter):
    def __init__(self, file: Path) -> None:
        self._file, self._writer = file, cv2.VideoWriter()
        self._held, self._stamps, self.frames = list[Array](), list[int](), 0

    def write(self, name: str, result: Result) -> None:
        self.add(picture_of_result(name, result), result.frame.stamp)

    def write_failure(self, name: str, why: str) -> None:
        self.add(picture_of(name, FAILED, why), None)

    def add(self, picture: Array, stamp: int | None) -> None:
        self.frames += 1
        self._held.append(picture)
        if stamp is not None and self.frames <= TIMED_FRAMES:
            self._stamps.append(stamp)
        if self.frames >= TIMED_FRAMES:
            self.flush()

    def flush(self) -> None:
        if not self._writer.isOpened():
            gaps = [later - one for one, later in pairwise(self._stamps) if 1e9 / MAX_RATE < later - one <= MAX_GAP]
            rate = round(1e9 / statistics.median_low(gaps or [PERIOD]), 1)
            if not self._writer.open(str(self._file), cv2.VideoWriter.fourcc(*"mp4v"), rate, SIZE):
                raise OSError("this OpenCV cannot write MP4 video: install one that is built with FFmpeg")
        while self._held:
            self._writer.write(self._held.pop(0))

    def close(self) -> None:
        self._writer.release()


def check_video_is_new(path: Path, overwrite: bool) -> None:
    if path.exists() and not (overwrite and is_ours(path)):
        fix = "add --overwrite" if is_ours(path) else "move it, as no run wrote it"
        raise InputError(f"{path} exists already: choose another name, or {fix}")


@contextmanager
def new_video(path: Path) -> Iterator[Video]:
    """It appears only when complete."""
    with scratch_beside(path) as scratch:
        video = Video(file := scratch.absolute() / "video.mp4")
        try:
            yield video
            video.flush()
        finally:
            video.close()
        # OpenCV says nothing when a write fails.
        if not video.frames or cv2.VideoCapture(str(file)).get(cv2.CAP_PROP_FRAME_COUNT) != video.frames:
            raise InputError(f"{path} could not be written: " + ("is the disk full?" if video.frames else "no frame"))
        sign_video(file, path)
        file.replace(path)
