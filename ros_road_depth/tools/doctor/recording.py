"""Sensors, ground and calibration, from the first seconds of a recording."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ros_road_depth.errors import InputError
from ros_road_depth.health.agreement import FRAMES
from ros_road_depth.messages.topics import SENSOR_OF
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.bag import Bag
from ros_road_depth.recordings.recording import Recording
from ros_road_depth.recordings.sources import entries_for
from ros_road_depth.settings import Settings
from ros_road_depth.support.files import write_png
from ros_road_depth.support.pictures import returns_over_image
from ros_road_depth.tools.doctor.install import Finding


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
    agreement, notices = pipeline.depth_watch.agreement, list[str]()
    if isinstance(recording, Bag):
        recording.tell = notices.append
    for entry in islice(entries_for(recording, sensors), 3 * FRAMES):
        try:
            frame = entry.load()
        except InputError as error:
            findings[str(error)] = Finding("error", str(error))
            continue
        result = pipeline(frame)
        findings |= {problem: Finding("error", problem) for problem in result.problems}
        for reason in set(result.evidence.reasons) - {*result.problems, agreement.warning}:
            findings.setdefault(reason.partition(":")[0][:20], Finding("error", reason))
        if result.lidar and "picture" not in findings:
            write_png(picture, returns_over_image(frame.left, result.lidar.sparse))
            findings["picture"] = Finding("ok", f"saved {picture}: the returns should lie on their objects")
        if result.road and result.road.ground:
            findings["ground"] = Finding(
                "ok", f"the camera is {result.road.ground.camera_height:.2f} m above the ground"
            )
    unread = recording.file.inputs.unread if isinstance(recording, Bag) else []
    yield from (Finding("error" if text in unread else "warning", text) for text in notices)
    yield from findings.values()
    if agreement.warning:
        yield Finding("error", agreement.warning)
    elif agreement.share is not None:
        yield Finding("ok", f"LiDAR and stereo agree on {agreement.share:.0%} of the returns")
