"""Rates, stamps and calibration, from the first seconds of a recording."""

import shlex
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from ros_road_depth.errors import InputError
from ros_road_depth.health.agreement import FRAMES, Agreement
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.bag_file import BagFile
from ros_road_depth.recordings.recording import Recording
from ros_road_depth.settings import Settings
from ros_road_depth.support.files import write_png
from ros_road_depth.support.pictures import returns_over_image
from ros_road_depth.tools.doctor.findings import Finding

SECONDS = 5
# More than transport and the length of a sweep explain.
OTHER_CLOCK_SECONDS = 0.25


def check_stamps(bag: BagFile, settings: Settings) -> Iterator[Finding]:
    seen: dict[str, list[tuple[float, float]]] = defaultdict(list)
    start = None
    for name, written, message in bag:
        if written - (start := start or written) > SECONDS * 1e9:
            break
        seen[name].append((written / 1e9, (stamp_of(message) - written) / 1e9))
    leads = {name: statistics.median(lead for _, lead in times) for name, times in seen.items()}
    for name, topic in bag.topics.items():
        span = seen[name][-1][0] - seen[name][0][0] if seen[name] else 0
        offset = leads.get(name, 0) - leads.get("left_image", 0) + settings.sync.lidar_offset * (name == "points")
        if not seen[name]:
            yield Finding("warning", f"{topic} is silent for the first {SECONDS} s")
        elif abs(offset) > OTHER_CLOCK_SECONDS and not name.endswith("info"):
            fix = (
                f"set sync.lidar_offset to {settings.sync.lidar_offset - offset:.3f}"
                if name == "points"
                else "share one clock"
            )
            yield Finding("error", f"the stamps of {topic} are {offset:+.3f} s from the left image's: {fix}")
        else:
            yield Finding(
                "ok", f"{name}: {topic}, " + (f"{(len(seen[name]) - 1) / span:.1f} Hz" if span else "sent once")
            )


def check_frames(recording: Recording, settings: Settings, picture: Path) -> Iterator[Finding]:
    pipeline, agreement, findings = Pipeline(settings), Agreement(), {}
    for entry in islice(recording, 3 * FRAMES):
        try:
            frame = entry.load()
        except InputError as error:
            findings[str(error)] = Finding("error", str(error))
            continue
        result = pipeline(frame)
        findings |= {problem: Finding("error", problem) for problem in result.problems}
        if result.lidar and result.stereo:
            agreement.add(frame.camera, result.lidar, result.stereo)
        if result.lidar and "picture" not in findings:
            write_png(picture, returns_over_image(frame.left, result.lidar.sparse))
            findings["picture"] = Finding("ok", f"saved {picture}: the returns should lie on their objects")
        if result.road and result.road.ground:
            findings["ground"] = Finding(
                "ok", f"the camera is {result.road.ground.camera_height:.2f} m above the ground"
            )
    yield from findings.values()
    if agreement.warning:
        yield Finding("error", agreement.warning)
    elif agreement.share is not None:
        yield Finding("ok", f"LiDAR and stereo agree on {agreement.share:.0%} of the returns")


def launch_command(topics: Mapping[str, str], calibration: Path | None, bag: str | None) -> str:
    sensors = ["camera", *["lidar"] * ("points" in topics), *["stereo"] * bool({"right_image", "depth"} & set(topics))]
    arguments = {"sensors": ",".join(sensors), "calibration": calibration, "bag": bag}
    arguments |= {name: topic for name, topic in topics.items() if topic != INPUTS[name]}
    given = [f"{name}:={value}" for name, value in arguments.items() if value]
    return shlex.join(["ros2", "launch", "ros_road_depth", "pipeline.launch.py", *given])
