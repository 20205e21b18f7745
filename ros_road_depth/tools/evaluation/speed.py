"""Stage times, in milliseconds and in the unit U."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import cycle, islice

import cv2

from ros_road_depth.frame import Frame
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.simulation.drive import KITTI_CAMERA, SimulatedDrive
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.sgbm import opencv_matcher
from ros_road_depth.stereo.sgm import grey
from ros_road_depth.tools.methods import CHOOSERS, methods_of

RUNS = 9


def _unit_timer(frames: Sequence[Frame]) -> Callable[[], float]:
    frame = next((frame for frame in frames if frame.right is not None), None) or SimulatedDrive().frame(0)
    assert frame.right is not None
    left, right = (cv2.resize(grey(image), KITTI_CAMERA.size) for image in (frame.left, frame.right))
    matcher = opencv_matcher(128)

    def once() -> float:
        threads = cv2.getNumThreads()
        cv2.setNumThreads(1)
        start = time.perf_counter()
        matcher.compute(left, right)
        milliseconds = 1000 * (time.perf_counter() - start)
        cv2.setNumThreads(threads)
        return milliseconds

    return once


def unit_milliseconds(frames: Sequence[Frame]) -> float:
    """U: OpenCV's SGBM with 128 disparities on a 1242x375 grey pair, on one thread."""
    once = _unit_timer(frames)
    return statistics.median(once() for _ in range(RUNS))


def benchmark(frames: Sequence[Frame], settings: Settings) -> dict[str, dict[str, float]]:
    """Each stage as set, and with each other method that it has. They take turns with U, as machines vary in speed."""
    values = {name: value for name, value, _ in settings.entries()}
    as_set, unit = Pipeline(settings, always_mono=True), _unit_timer(frames)
    stages = list(as_set(frames[0]).milliseconds)
    names = {stage: f"{stage} {values[CHOOSERS[stage]]} (as set)" if stage in CHOOSERS else stage for stage in stages}
    others = {
        (stage, method): Pipeline(own)
        for stage in stages
        if stage in CHOOSERS
        for method, own in methods_of(stage, settings).items()
        if own != settings
    }
    times = defaultdict(list)
    for frame in islice(cycle(frames), max(RUNS, len(frames))):
        as_set(frame)
        times["U"].append(unit())
        for stage, milliseconds in as_set(frame).milliseconds.items():
            times[names.get(stage, stage)].append(milliseconds)
        for (stage, method), pipeline in others.items():
            if stage in (taken := pipeline(frame).milliseconds):
                times[f"{stage} {method}"].append(taken[stage])
    medians = {name: statistics.median(times[name]) for name in sorted(times)}
    return {name: {"ms": milliseconds, "U": milliseconds / medians["U"]} for name, milliseconds in medians.items()}
