"""Every frame of a recording through the pipeline, for `run`."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import cv2

from ros_road_depth.errors import InputError
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.recording import Entry, Recording
from ros_road_depth.recordings.result_folder import ResultFolder
from ros_road_depth.recordings.result_record import RunRecord
from ros_road_depth.recordings.result_video import check_video_is_new, new_video
from ros_road_depth.recordings.result_writer import ResultWriter, stages_for
from ros_road_depth.recordings.sources import entries_for, files_of, open_calibration, open_recording, sensors_for
from ros_road_depth.tools.job import Job, Tally, named_files

# Hears after each frame how many are done, of about how many, and that frame's problems.
Progress = Callable[[int, int, Sequence[str]], None]


def run_job(job: Job, progress: Progress, kind: str = "") -> Tally:
    """`kind` is `.mcap`, `.mp4`, or anything else for a folder."""
    cv2.setNumThreads(job.settings.compute.threads)
    calibration = open_calibration(job.calibration, job.inputs) if job.calibration else None
    recording = open_recording(job.source, calibration, job.inputs, job.settings)
    stages, sensors = stages_for(job.topics), sensors_for(recording, job.sensors)
    pipeline = Pipeline(job.settings, "mono" in stages, sensors, stages)
    if kind == ".mp4":
        check_video_is_new(job.out, job.overwrite)
        with new_video(job.out) as video:
            return _process(recording, pipeline, sensors, video, progress)
    if kind == ".mcap":
        from ros_road_depth.recordings.bag_writer import new_bag
        from ros_road_depth.recordings.result_bag import ResultBag

        with new_bag(job.out, compressed=True) as bag:
            return _process(recording, pipeline, sensors, ResultBag(bag, pipeline, job.topics), progress)
    folder = ResultFolder(job.out, _record_of(job), job.topics, pipeline)
    if not job.overwrite and (frames := folder.finished_frames()):
        return Tally(frames)
    with folder.writing(job.overwrite, job.command):
        return _process(recording, pipeline, sensors, folder, progress)


def _record_of(job: Job) -> RunRecord:
    description = {
        "input": str(Path(job.source).resolve()),
        "sensors": sorted(job.sensors),
        "choice of topics": list(job.topics),
        **{f"{name} topic": topic for name, topic in job.inputs.items()},
        **{name: value for name, value, _ in job.settings.entries() if name != "compute.threads"},
    }
    others = [
        file for path in (job.calibration, *named_files(job.settings).values()) if path for file in files_of(path)
    ]
    return RunRecord(job.out, description, files_of(Path(job.source)) | dict.fromkeys(others))


def _process(
    recording: Recording, pipeline: Pipeline, sensors: tuple[str, ...], writer: ResultWriter, progress: Progress
) -> Tally:
    """A frame that fails is named, and the others are still done."""
    tally, names = Tally(), set[str]()

    def problems_of(entry: Entry) -> list[str]:
        if entry.name in names:
            raise InputError("an earlier frame has the same stamp, and its results are kept")
        names.add(entry.name)
        if writer.keep(entry.name):
            if recording.sequential and writer.leads_in(entry.name):
                with suppress(InputError):
                    pipeline(entry.load())
            return []
        frame = entry.load().only(sensors)
        pipeline.warm_up(frame)
        writer.write(entry.name, result := pipeline(frame))
        return result.problems

    for entry in entries_for(recording, sensors):
        try:
            problems = problems_of(entry)
        except InputError as error:
            problems = [str(error)]
            writer.write_failure(entry.name, str(error))
        problems = [f"frame {entry.name}: {problem}" for problem in problems]
        tally.frames, tally.failures = tally.frames + 1, tally.failures + bool(problems)
        tally.first_problem = tally.first_problem or "; ".join(problems)
        progress(tally.frames, len(recording), problems)
    return tally
