"""Results as folders of PNG files."""

from pathlib import Path

from ros_road_depth.frame import Frame
from ros_road_depth.pipeline import Result
from ros_road_depth.recordings.files import to_fixed_point, write_png


def write_result(folder: Path, frame: Frame, result: Result) -> None:
    images = {name: to_fixed_point(depth) for name, depth in result.depths().items() if name != "stereo_depth"}
    if result.stereo:
        images["stereo_disparity"] = to_fixed_point(result.stereo.pixels)
    if result.road:
        images |= {"road_probability": result.road.probability, "road_mask": result.road.mask}
    for name, image in images.items():
        (folder / name).mkdir(exist_ok=True)
        write_png(folder / name / f"{frame.name}.png", image)


def holds_results(folder: Path) -> bool:
    return any(any(folder.glob(f"{stage}_*/*.png")) for stage in ("lidar", "stereo", "mono", "fused", "road"))
