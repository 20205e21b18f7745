"""Stage times, in milliseconds and in the unit U."""

import time
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.settings import Settings
from ros_road_depth.simulation.drive import KITTI_CAMERA, SimulatedDrive
from ros_road_depth.stereo.sgbm import opencv_matcher

RUNS = 15
# The setting that chooses each stage's method.
METHODS = {"lidar": "lidar.completion", "stereo": "stereo.backend", "road": "road.method"}


def unit_milliseconds(frames: Sequence[Frame]) -> float:
    """U: OpenCV's SGBM with 128 disparities on a 1242x375 grey pair, on one thread."""
    frame = next((frame for frame in frames if frame.right is not None), None) or SimulatedDrive().frame(0)
    assert frame.right is not None
    left, right = (
        cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), KITTI_CAMERA.size) for image in (frame.left, frame.right)
    )
    matcher, threads, times = opencv_matcher(128), cv2.getNumThreads(), []
    cv2.setNumThreads(1)
    for _ in range(7):
        start = time.perf_counter()
        matcher.compute(left, right)
        times.append(time.perf_counter() - start)
    cv2.setNumThreads(threads)
    return 1000 * float(np.median(times))


def stage_milliseconds(frames: Sequence[Frame], settings: Settings) -> dict[str, float]:
    pipeline, times = Pipeline(settings, always_mono=True), defaultdict(list)
    pipeline(frames[0])
    for run in range(max(RUNS, len(frames))):
        for stage, milliseconds in pipeline(frames[run % len(frames)]).milliseconds.items():
            times[stage].append(milliseconds)
    return {stage: float(np.median(values)) for stage, values in times.items()}


def benchmark(frames: Sequence[Frame], settings: Settings) -> dict[str, dict[str, float]]:
    """Each stage as set, then with each other method that it has."""
    unit = unit_milliseconds(frames)
    entries = {name: (value, rule) for name, value, rule in settings.entries()}
    rows = {"U": unit}
    for stage, milliseconds in stage_milliseconds(frames, settings).items():
        if stage not in METHODS:
            rows[stage] = milliseconds
            continue
        chosen, rule = entries[METHODS[stage]]
        rows[f"{stage} {chosen} (as set)"] = milliseconds
        for method in (choice for choice in rule.choices if choice != chosen):
            times = stage_milliseconds(frames, settings.changed({METHODS[stage]: method}))
            rows |= {f"{stage} {method}": times[stage]} if stage in times else {}
    return {name: {"ms": milliseconds, "U": milliseconds / unit} for name, milliseconds in rows.items()}
