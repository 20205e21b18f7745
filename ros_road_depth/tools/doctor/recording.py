"""Sensors, ground and calibration, from the first seconds of a recording."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.health.agreement import FRAMES, LOOKS, PERIOD, Agreement
from ros_road_depth.messages.sectors import WHOLE, arc_of
from ros_road_depth.messages.topics import SENSOR_OF
from ros_road_depth.pipeline import Pipeline, Result
from ros_road_depth.recordings.bag import Bag
from ros_road_depth.recordings.recording import PERIOD as FRAME_PERIOD
from ros_road_depth.recordings.recording import Recording
from ros_road_depth.recordings.sources import entries_for
from ros_road_depth.settings import Settings
from ros_road_depth.support.files import write_png
from ros_road_depth.support.pictures import returns_over_image
from ros_road_depth.tools.doctor.install import Finding
from ros_road_depth.tools.doctor.own_body import OwnBody

# Enough for a whole verdict on the calibration.
MOST_FRAMES = 45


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
    # Unlike the pipeline's, this one remembers across frames that do not follow each other.
    agreement = Agreement(min(PERIOD, len(recording) // LOOKS * FRAME_PERIOD) * recording.sequential)
    own_body, notices = OwnBody(), list[str]()
    if isinstance(recording, Bag):
        recording.tell = notices.append
    for entry in islice(entries_for(recording, sensors), MOST_FRAMES):
        try:
            frame = entry.load()
        except InputError as error:
            findings[str(error)] = Finding("error", str(error))
            continue
        result = pipeline(frame)
        own_body.add(result)
        findings |= {problem: Finding("error", problem) for problem in result.problems}
        for reason in set(result.evidence.reasons) - {*result.problems, pipeline.depth_watch.agreement.warning}:
            findings.setdefault(reason.partition(":")[0][:20], Finding("error", reason))
        if result.lidar and "picture" not in findings:
            write_png(picture, returns_over_image(frame.left, result.lidar.sparse))
            findings["picture"] = Finding("ok", f"saved {picture}: the returns should lie on their objects")
        findings |= _passed(result) | _coverage(frame)
        if result.lidar:
            agreement.add(result.frame, result.lidar, result.stereo)
            has_failed = "calibration" in findings and findings["calibration"].level == "error"
            findings["calibration"] = findings["calibration"] if has_failed else _calibration(agreement)
    unread = recording.file.inputs.unread if isinstance(recording, Bag) else []
    yield from (Finding("error" if text in unread else "warning", text) for text in notices)
    yield from findings.values()
    yield from own_body.proposals(settings.vehicle, picture.with_name(f"{picture.stem}_mask.png"))
    yield from (Finding("error", text) for name, text in _failures(sensors).items() if name not in findings)


def _failures(sensors: tuple[str, ...]) -> dict[str, str]:
    """What is said of each check that no frame has passed."""
    failures = {"ground": "no ground was found in any frame: the camera must be upright, and see the road ahead"}
    if "lidar" in sensors:
        failures["picture"] = "no frame has LiDAR returns in its image, so the calibration is not checked"
    if "stereo" in sensors:
        failures["stereo"] = "no frame has a stereo match: check the pair's topics, stamps and rectification"
    return failures


def _passed(result: Result) -> dict[str, Finding]:
    passed = {}
    if relief := result.terrain.relief if result.terrain else result.road and result.road.relief:
        sensor = "camera" if result.frame.camera else "LiDAR"
        passed["ground"] = Finding("ok", f"the {sensor} is {relief.height:.2f} m above the ground")
    if result.stereo and "stereo" in result.evidence.lane:
        passed["stereo"] = Finding("ok", f"stereo matches {(result.stereo.pixels > 0).mean():.0%} of the image")
    return passed


def _coverage(frame: Frame) -> dict[str, Finding]:
    arc = frame.scan and arc_of(frame.scan, frame.lidar_to_frame) if frame.camera else None
    if arc and arc.width < WHOLE:
        return {"sweep": Finding("warning", f"the sweeps are partial: only {arc.width:.0f}° around the LiDAR is seen")}
    return {}


def _calibration(agreement: Agreement) -> Finding:
    if doubt := agreement.doubt:
        return Finding("error" if agreement.warning else "warning", doubt)
    if agreement.share is not None:
        return Finding("ok", f"LiDAR and stereo agree on {agreement.share:.0%} of the returns")
    if agreement.confirmed:
        return Finding("ok", "the LiDAR's outlines lie on the image's edges")
    return Finding(
        "warning",
        "the LiDAR's outlines do not confirm the calibration: it is far off, or the scene has too few. Look at the "
        "picture, and run `road-depth calibrate` on a drive past parked cars or poles",
    )
