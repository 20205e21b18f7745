"""Trials of `run` that print figures, and the README's picture: python test/run_trials.py NAME [INPUT]"""

import math
import resource
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import psutil
from scenes import SMALL, write_benchmark_folder

from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.result_picture import picture_of_result
from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.recordings.sources import open_recording

COMMAND = [sys.executable, "-m", "ros_road_depth"]
FRAMES_A_SECOND = 10


@contextmanager
def bag_of(source):
    """Its kernels are compiled by then."""
    with TemporaryDirectory() as scratch:
        bag = Path(scratch, "drive.mcap")
        subprocess.run([*COMMAND, "convert", source, bag], check=True, capture_output=True)
        subprocess.run([*COMMAND, "run", bag, "--out", Path(scratch, "alone")], check=True, capture_output=True)
        yield bag


def command_for(bag, copies, workers):
    (fleet := bag.parent / f"{copies}-{workers}").mkdir()
    for index in range(copies):
        (fleet / f"{index}.mcap").hardlink_to(bag)
    return [*COMMAND, "run", fleet, "--out", f"{fleet}-out", "--workers", str(workers)]


def cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def workers(source="simulated", least_frames="500"):
    """The times are those of the whole command, with its start."""
    with bag_of(source) as bag:
        length, seconds = len(open_recording(str(bag))), {}
        copies = 2 * math.ceil(int(least_frames) / length / 2)
        for count in (1, 2):
            cpu, start = cpu_seconds(), time.monotonic()
            subprocess.run(command_for(bag, copies, count), check=True)
            seconds[count], frames = time.monotonic() - start, copies * length
            cpu = (cpu_seconds() - cpu) / frames
            print(
                f"--workers {count}: {seconds[count]:.1f} s, {frames / seconds[count]:.1f} frames a second, "
                f"{1000 * cpu:.0f} ms of CPU a frame: {cpu * FRAMES_A_SECOND * 1000:.0f} core-hours for 1,000 hours"
            )
        size = sum(path.stat().st_size for path in bag.parent.glob("alone/*/*")) / length
        print(f"two workers are {seconds[1] / seconds[2]:.2f} times as fast as one; {size / 1e6:.2f} MB a frame")


def memory():
    with TemporaryDirectory() as scratch:
        folder = write_benchmark_folder(Path(scratch), SimulatedDrive(frames=1, camera=SMALL))
        with bag_of(folder) as bag:
            for copies in (10, 100):
                run, peak = psutil.Popen(command_for(bag, copies, 1)), 0
                while run.poll() is None:
                    with suppress(psutil.Error):
                        peak = max(peak, sum(one.memory_info().rss for one in (run, *run.children(recursive=True))))
                    time.sleep(0.2)
                print(f"{copies} recordings: at most {peak / 1e6:.0f} MB in all processes")


def picture(source, frames="30"):
    """docs/frame.jpg, from KITTI raw drive 0009."""
    pipeline = Pipeline()
    for entry in islice(open_recording(source), int(frames)):
        result = pipeline(entry.load())
    path = Path(__file__).parents[1] / "docs/frame.jpg"
    cv2.imwrite(str(path), picture_of_result(entry.name, result), [cv2.IMWRITE_JPEG_QUALITY, 85])


if __name__ == "__main__":
    {trial.__name__: trial for trial in (workers, memory, picture)}[sys.argv[1]](*sys.argv[2:])
