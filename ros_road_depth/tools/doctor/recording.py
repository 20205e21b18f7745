"""Rates, stamps and calibration, from the first seconds of a recording."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ros_road_depth.errors import InputError
from ros_road_depth.health.agreement import FRAMES
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.topics import SENSOR_OF
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.bag import Bag
from ros_road_depth.recordings.bag_file import BagFile
from ros_road_depth.recordings.recording import Recording
from ros_road_depth.recordings.sources import entries_for
from ros_road_depth.settings import Settings
from ros_road_depth.support.files import write_png
from ros_road_depth.support.pictures import returns_over_image
from ros_road_depth.tools.doctor.install import Finding
from ros_road_depth.tools.doctor.own_body import OwnBody

SECONDS = 5
# More than transport and the length of a sweep explain.
OTHER_CLOCK_SECONDS = 0.25


def check_stamps(bag: BagFile, settings: Settings) -> Iterator[Finding]:
    seen: dict[str, list[tuple[float, float]]] = defaultdict(list)
    start = None
    for name, written, message in bag:
        if name == "tf":
            continue
        if written - (start := start or written) > SECONDS * 1e9:
            break
        seen[name].append((written / 1e9, (stamp_of(message) - written) / 1e9))
    leads = {name: statistics.median(lead for _, lead in times) for name, times in seen.items()}
    for name, topic in bag.topics.items():
        span = seen[name][-1][0] - seen[name][0][0] if seen[name] else 0
        offset = (
            leads.get(name, 0)
            - leads.get("left_image", leads.get(name, 0))
            + settings.sync.lidar_offset * (name == "points")
        )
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


def sensors_in(recording: Recording) -> set[str]:
    if isinstance(recording, Bag):
        return {"camera", *(SENSOR_OF.get(name, "camera") for name in recording.file.topics)}
    sensors = {"camera"}
    for entry in islice(recording, FRAMES):
        with suppress(InputError):
            sensors |= entry.load().sensors
    return sensors


def check_frames(
    recording: Recording, settings: Settings, sensors: tuple[str, ...], picture: Path
) -> Iterator[Finding]:
    pipeline, findings = Pipeline(settings, sensors=sensors), {}
    own_body = OwnBody()
    agreement = pipeline.depth_watch.agreement
    for entry in islice(entries_for(recording, sensors), 3 * FRAMES):
        try:
            frame = entry.load()
        except InputError as error:
            findings[str(error)] = Finding("error", str(error))
            continue
        result = pipeline(frame)
        own_body.add(result)
        findings |= {problem: Finding("error", problem) for problem in result.problems}
        for reason in set(result.evidence.reasons) - {*result.problems, agreement.warning}:
            findings.setdefault(reason.partition(":")[0][:20], Finding("error", reason))
        if result.lidar and "picture" not in findings:
            write_png(picture, returns_over_image(frame.left, result.lidar.sparse))
            findings["picture"] = Finding("ok", f"saved {picture}: the returns should lie on their objects")
        if relief := result.terrain.relief if result.terrain else result.road and result.road.relief:
            sensor = "camera" if result.frame.camera else "LiDAR"
            findings["ground"] = Finding("ok", f"the {sensor} is {relief.height:.2f} m above the ground")
    yield from findings.values()
    yield from own_body.proposals(settings.vehicle, picture.with_name(f"{picture.stem}_mask.png"))
    if agreement.warning:
        yield Finding("error", agreement.warning)
    elif agreement.share is not None:
        yield Finding("ok", f"LiDAR and stereo agree on {agreement.share:.0%} of the returns")
