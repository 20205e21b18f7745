"""A whole recording, scored."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.recording import Recording
from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.settings import SENSORS, Settings
from ros_road_depth.tools.evaluation.accuracy import Scores, has_sensors
from ros_road_depth.tools.evaluation.drive import DriveScores
from ros_road_depth.tools.evaluation.grid_errors import BAND_METRES, grid_counts
from ros_road_depth.tools.evaluation.held_out import hold_out_rings
from ros_road_depth.tools.evaluation.truth import Truth, truth_of


def labelled_frames(
    recording: Recording, folder: Path, sensors: Collection[str] | None
) -> Iterator[tuple[Frame, Truth]]:
    """Where `sensors` are named, only frames that have them all count."""
    for entry in recording:
        frame = entry.load().only(sensors or SENSORS)
        if has_sensors(frame, sensors or ()):
            yield frame, truth_of(recording, folder, frame)


def evaluate(
    recording: Recording, folder: Path, settings: Settings, sensors: Collection[str] | None, every_ring: int = 1
) -> dict[str, dict[str, Any]]:
    """With `every_ring` above 1, the pipeline gets only one ring in so many, and is also scored on the others."""
    pipeline, scores, grids = Pipeline(settings, always_mono=True), Scores(), []
    drive, one_sensor = DriveScores(), Pipeline(settings)
    frames = labelled_frames(recording, folder, sensors)
    for frame, truth in tqdm(frames, total=len(recording), unit="frame", disable=None, leave=False):
        held_out = None
        if every_ring > 1 and frame.scan:
            frame, held_out = hold_out_rings(frame, every_ring, pipeline.lidar)
        result = pipeline(frame)
        if result.grid and recording.sequential:
            drive.add(frame, result.grid)
        scores.add(frame, result, truth)
        if held_out is not None:
            scores.add_depth(result, held_out, "held_out_")
        if has_sensors(frame, SENSORS):
            scores.add_agreement(frame, one_sensor)
        if isinstance(recording, SimulatedDrive) and result.grid:
            pose = recording.camera_to_world(int(frame.name))
            grids.append(grid_counts(result.grid, recording.world, pose, settings.road.clearance))
    summary = scores.summary() | drive.summary()
    for band, counts in enumerate(np.sum(grids, axis=0).tolist() if grids else []):
        names = "free", "falsely_free", "blocked", "falsely_blocked"
        summary[f"grid_{band * BAND_METRES}_to_{(band + 1) * BAND_METRES}_m"] = dict(zip(names, counts, strict=True))
    if not summary:
        raise InputError(
            f"{folder} has nothing to score with these sensors: it needs gt_image_2/, disp_noc_0/ or "
            "proj_depth/groundtruth/, LiDAR with stereo or odometry, or labelled scans"
        )
    return summary
