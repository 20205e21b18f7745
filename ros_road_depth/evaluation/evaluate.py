"""A whole recording, scored."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ros_road_depth.errors import InputError
from ros_road_depth.evaluation.accuracy import Scores, has_sensors
from ros_road_depth.evaluation.grid_errors import BAND_METRES, grid_counts
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.labels import RoadLabel
from ros_road_depth.recordings.recording import Recording
from ros_road_depth.settings import Settings
from ros_road_depth.simulation.drive import SimulatedDrive
from ros_road_depth.topology import SENSORS


def evaluate(
    recording: Recording, folder: Path, settings: Settings, sensors: Collection[str] | None
) -> dict[str, dict[str, Any]]:
    """Where `sensors` are named, only frames that have them all count."""
    pipeline, scores, grids = Pipeline(settings, always_mono=True), Scores(), []
    for index, entry in enumerate(tqdm(recording, unit="frame", disable=None, leave=False)):
        frame = entry.load().only(sensors or SENSORS)
        if not has_sensors(frame, sensors or ()):
            continue
        result = pipeline(frame)
        if has_sensors(frame, SENSORS):
            scores.add_agreement(frame, pipeline)
        if not isinstance(recording, SimulatedDrive):
            scores.add_kitti_truth(folder, frame, result)
            continue
        truth = recording.truth(index)
        scores.add_depth(result, truth.depth)
        scores.add_road(result, RoadLabel(truth.road, np.ones_like(truth.road)), None)
        if result.road:
            grid = pipeline.road.grid(result.road, frame.camera, result.fused)
            grids.append(grid_counts(grid, recording.world, recording.camera_to_world(index), settings.road.clearance))
    summary = scores.summary()
    for band, counts in enumerate(np.sum(grids, axis=0).tolist() if grids else []):
        names = "free", "falsely_free", "blocked", "falsely_blocked"
        summary[f"grid_{band * BAND_METRES}_to_{(band + 1) * BAND_METRES}_m"] = dict(zip(names, counts, strict=True))
    if not summary:
        raise InputError(
            f"{folder} has nothing to score with these sensors: it needs gt_image_2/, disp_noc_0/ or "
            "proj_depth/groundtruth/, or both LiDAR and stereo"
        )
    return summary
