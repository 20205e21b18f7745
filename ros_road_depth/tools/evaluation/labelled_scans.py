"""The terrain's split against labelled sweeps: NAME.bin as KITTI's, and NAME.label with a byte for each point."""

from pathlib import Path

import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.geometry.scan import Scan
from ros_road_depth.recordings.kitti import read_velodyne
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array
from ros_road_depth.terrain.mounting import Mounting
from ros_road_depth.terrain.split import IS_GROUND
from ros_road_depth.terrain.stage import TerrainStage

UNSCORED, GROUND, NOT_GROUND = range(3)


def label_files(folder: Path) -> list[Path]:
    """In the folder, or else one level down."""
    return sorted(folder.glob("*.label")) or sorted(folder.glob("*/*.label"))


def score_scans(folder: Path, settings: Settings) -> dict[str, dict[str, float]]:
    """Points are pooled over each folder's sweeps."""
    stage, files, summary = TerrainStage(settings), label_files(folder), {}
    for place in sorted({file.parent for file in files}):
        counts = [_counts(stage, file) for file in files if file.parent == place]
        right, found, true = np.sum(counts, axis=0).tolist()
        summary["ground" if place == folder else f"ground_{place.name}"] = {
            "frames": len(counts),
            "precision": 100 * right / max(found, 1),
            "recall": 100 * right / max(true, 1),
            "f1": 200 * right / max(found + true, 1),
        }
    return summary


def _counts(stage: TerrainStage, file: Path) -> Array:
    if not file.with_suffix(".bin").exists():
        raise InputError(f"{file} has no scan {file.stem}.bin beside it")
    xyz, labels = read_velodyne(file.with_suffix(".bin")), np.fromfile(file, np.uint8)
    if len(labels) != len(xyz) or labels.max(initial=0) > NOT_GROUND:
        raise InputError(f"{file} needs one byte for each of {len(xyz)} points: 1 ground, 2 not ground, 0 not scored")
    found = stage(Frame(file.stem, 0, scan=Scan.from_xyz(xyz)), Mounting()).labels == IS_GROUND
    true = labels == GROUND
    return np.array([np.sum(found & true), np.sum(found & (labels != UNSCORED)), np.sum(true)])
