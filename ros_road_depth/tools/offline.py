"""Every frame of a recording through the pipeline, for `run`."""

import statistics
import sys
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from tqdm import tqdm

from ros_road_depth.errors import InputError
from ros_road_depth.pipeline import Pipeline, Result
from ros_road_depth.recordings.recording import Entry, Recording
from ros_road_depth.recordings.sources import entries_for

# Finished frames that a resumed run goes through again, so that it remembers what an unbroken one would.
LEAD_IN = 10


@dataclass
class Tally:
    frames: int = 0
    failures: int = 0
    times: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    @property
    def timing(self) -> dict[str, float]:
        """Each stage's median milliseconds."""
        return {stage: round(statistics.median(values), 3) for stage, values in self.times.items()}


def process(
    recording: Recording,
    pipeline: Pipeline,
    sensors: tuple[str, ...],
    write: Callable[[str, Result], None],
    done: Callable[[str], bool] = lambda _: False,
) -> Tally:
    """A frame that fails is named, and the others are still done."""
    tally, names, lead_in = Tally(), set[str](), deque[Entry](maxlen=LEAD_IN * recording.sequential)
    for entry in tqdm(entries_for(recording, sensors), total=len(recording), unit="frame", disable=None):
        tally.frames += 1
        try:
            if entry.name in names:
                raise InputError("an earlier frame has the same stamp, and its results are kept")
            names.add(entry.name)
            if done(entry.name):
                lead_in.append(entry)
                continue
            while lead_in:
                with suppress(InputError):
                    pipeline(lead_in.popleft().load())
            frame = entry.load().only(sensors)
            pipeline.warm_up(frame)
            write(entry.name, result := pipeline(frame))
            problems = result.problems
            for stage, milliseconds in result.milliseconds.items():
                tally.times[stage].append(milliseconds)
        except InputError as error:
            problems = [str(error)]
        tally.failures += bool(problems)
        for problem in problems:
            tqdm.write(f"road-depth: frame {entry.name}: {problem}", sys.stderr)
    return tally
