"""The frames of a recording that training keeps in memory."""

import math
from collections.abc import Iterator
from itertools import islice

from tqdm import tqdm

from ros_road_depth.frame import Frame
from ros_road_depth.recordings.sources import open_recording

MAX_FRAMES = 1000
MAX_WIDTH = 1280


def training_frames(source: str) -> Iterator[Frame]:
    """Evenly spaced, so that memory does not grow with a long recording."""
    recording = open_recording(source)
    stride = max(math.ceil(len(recording) / MAX_FRAMES), 1)
    entries = islice(recording, 0, None, stride)
    for entry in tqdm(entries, f"reading {source}", math.ceil(len(recording) / stride), unit="frame", mininterval=2):
        yield entry.load()
