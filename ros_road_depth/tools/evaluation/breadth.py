"""Times through every interface, on simulated rigs from small to large."""

import logging
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import cv2

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.recordings.kitti_writer import write_kitti_frame
from ros_road_depth.recordings.simulation.drive import KITTI_CAMERA, SimulatedDrive
from ros_road_depth.recordings.sources import open_recording
from ros_road_depth.settings import SENSORS, Settings
from ros_road_depth.tools.evaluation.speed import benchmark
from ros_road_depth.tools.live.trial import run_trial

# Each camera with its LiDAR's beams.
RIGS = (
    (Camera(640, 480, 500.0, 500.0, 319.5, 239.5), 16),
    (KITTI_CAMERA, 64),
    (Camera(1920, 1080, 1100.0, 1100.0, 959.5, 539.5), 128),
)
THREADS = (1, 2)
SCENES, RUN_FRAMES, LIVE_PASSES = 4, 60, 20
_log = logging.getLogger(__name__)


def breadth(changes: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, float]]]:
    """Rows are named by rig, threads and interface."""
    for camera, beams in RIGS:
        frames = [entry.load() for entry in SimulatedDrive(SCENES, camera, beams=beams)]
        with TemporaryDirectory() as scratch:
            live, folder, bag = (Path(scratch, name) for name in ("live", "folder", "bag.mcap"))
            for index in range(RUN_FRAMES):
                for target in (folder, live)[: 1 + (index < SCENES)]:
                    write_kitti_frame(target, replace(frames[index % SCENES], name=f"{index:06d}"))
            _seconds("convert", folder, bag)
            for threads in THREADS:
                rig, own = (
                    f"{camera.width}x{camera.height}, {beams} beams, threads {threads}",
                    {**changes, "compute.threads": threads},
                )
                _log.info("timing %s", rig)
                cv2.setNumThreads(threads)
                settings = Settings().changed(own)
                for name, figures in benchmark([frame.reduced(settings.camera) for frame in frames], settings).items():
                    yield f"{rig}: {name}", figures
                options = [f"--set={name}={value}" for name, value in own.items()]
                for source in (folder, bag):
                    seconds = _seconds("run", source, "--out", Path(scratch, "out"), "--overwrite", *options)
                    yield f"{rig}: run from a {source.stem}", {"ms": 1000 * seconds / RUN_FRAMES}
                for name, single in (("topics", False), ("topics, one process", True)):
                    yield (
                        f"{rig}: {name}",
                        run_trial(open_recording(str(live)), SENSORS, own, LIVE_PASSES, {}, 1, single),
                    )


def _seconds(*arguments: object) -> float:
    """Of the whole command, with its start."""
    start = perf_counter()
    subprocess.run(
        [sys.executable, "-m", "ros_road_depth", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL
    )
    return perf_counter() - start
