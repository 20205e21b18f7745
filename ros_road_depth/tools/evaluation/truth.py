"""Whatever truth a recording holds for one frame."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.recordings.labels import RoadLabel, birds_eye_pixels, kitti_road_label
from ros_road_depth.recordings.recording import Recording
from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.files import read_fixed_point


@dataclass(frozen=True)
class Truth:
    """`cells` are the pixels under the view from above."""

    depth: Array | None = None
    disparity: Array | None = None
    label: RoadLabel | None = None
    cells: tuple[Array, Array] | None = None


def truth_of(recording: Recording, folder: Path, frame: Frame) -> Truth:
    if isinstance(recording, SimulatedDrive):
        exact = recording.truth(int(frame.name))
        return Truth(exact.depth, None, RoadLabel(exact.road, np.ones_like(exact.road)))
    paths = (folder / kind / f"{frame.name}.png" for kind in ("proj_depth/groundtruth/image_02", "disp_noc_0"))
    depth, disparity = (read_fixed_point(path) if path.exists() else None for path in paths)
    label, calibration = kitti_road_label(folder, frame.name), folder / "calib" / f"{frame.name}.txt"
    for plane in (depth, disparity, label.road if label else None):
        if plane is not None and plane.shape != frame.camera.shape:
            raise InputError(
                f"the truth of frame {frame.name} is {plane.shape[1]}x{plane.shape[0]}, but its image, within "
                f"camera.max_megapixels, is {frame.camera.width}x{frame.camera.height}"
            )
    cells = birds_eye_pixels(calibration, frame.camera.shape) if label and calibration.exists() else None
    return Truth(depth, disparity, label, cells)
