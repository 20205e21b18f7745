"""The frames of a recording that training keeps in memory."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from ros_road_depth.frame import Frame
from ros_road_depth.recordings.recording import Recording
from ros_road_depth.recordings.sources import open_recording

MAX_FRAMES = 1000
Item = TypeVar("Item")


@dataclass(frozen=True)
class Source:
    """A training input. It is opened late, because some inputs are not recordings."""

    name: str
    opener: Callable[[str], Recording] = open_recording

    @property
    def folder(self) -> Path:
        return Path(self.name)

    def frames(self) -> Iterator[Frame]:
        """Evenly spaced, so that memory does not grow with a long recording."""
        recording = self.opener(self.name)
        stride = stride_for(len(recording))
        entries = islice(recording, 0, None, stride)
        for entry in tqdm(
            entries, f"reading {self.name}", math.ceil(len(recording) / stride), unit="frame", mininterval=2
        ):
            yield entry.load()


def stride_for(count: int) -> int:
    return max(math.ceil(count / MAX_FRAMES), 1)


def pick(items: Sequence[Item], random: np.random.Generator) -> Item:
    return items[int(random.integers(len(items)))]
