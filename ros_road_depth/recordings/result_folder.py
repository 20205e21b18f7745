"""Results as folders of PNG files."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ros_road_depth import __version__
from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.pipeline import Result
from ros_road_depth.support.files import png_of, to_fixed_point, write_whole
from ros_road_depth.support.kernels import side_by_side

FOLDERS = ("lidar_depth", "stereo_disparity", "mono_depth", "fused_depth", "road_probability", "road_mask")


def write_result(folder: Path, threads: int, frame: Frame, result: Result) -> None:
    images = {name: to_fixed_point(depth) for name, depth in result.depths().items() if name != "stereo_depth"}
    if result.stereo:
        images["stereo_disparity"] = to_fixed_point(result.stereo.pixels)
    if result.road:
        images |= {"road_probability": result.road.probability, "road_mask": result.road.mask}
    for name, content in zip(images, side_by_side(png_of, zip(images.values()), threads), strict=True):
        (folder / name).mkdir(exist_ok=True)
        write_whole(folder / name / f"{frame.name}.png", content)


def claim(folder: Path, job: Mapping[str, Any], overwrite: bool) -> Callable[[str], bool]:
    """Make the folder this job's, and return a test for the frames that an earlier run of it finished."""
    record = folder / ".run.json"
    description = json.dumps({"version": __version__, **job}, indent=2).encode()
    if overwrite or not (record.exists() and record.read_bytes() == description):
        for earlier in (path for name in FOLDERS for path in (folder / name).glob("*.png")):
            if not overwrite:
                raise InputError(
                    f"{folder} holds the results of another run: choose another folder, or add --overwrite"
                )
            earlier.unlink()
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(record, description)
    # The mask is written last.
    return lambda name: (folder / "road_mask" / f"{name}.png").exists()
