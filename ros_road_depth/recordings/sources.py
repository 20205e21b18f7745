"""Opening whatever the user names as INPUT."""

from collections.abc import Mapping
from pathlib import Path

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration import Calibration, load_calibration
from ros_road_depth.geometry.reduction import factor_for, reduced_camera
from ros_road_depth.recordings.kitti import KittiFolder
from ros_road_depth.recordings.recording import Recording
from ros_road_depth.settings import Settings

SIMULATED = "simulated"
BAG_SUFFIXES = (".mcap", ".db3", ".bag", ".zstd")


def is_bag(path: Path) -> bool:
    return any(file.suffix in BAG_SUFFIXES for file in (path, *path.glob("*")))


def open_calibration(path: Path, topics: Mapping[str, str] | None = None) -> Calibration:
    """A calibration file, or a bag for its /tf_static."""
    if not is_bag(path):
        return load_calibration(path)
    from ros_road_depth.recordings.bag import Bag

    return Bag(path, None, topics or {}, Settings()).calibration()


def open_recording(
    source: str,
    calibration: Calibration | None = None,
    topics: Mapping[str, str] | None = None,
    settings: Settings | None = None,
) -> Recording:
    """`calibration` replaces the recording's own LiDAR-to-camera transform. `topics` apply to bags."""
    path, settings = Path(source), settings or Settings()
    if source == SIMULATED and not path.exists():
        from ros_road_depth.recordings.simulation.drive import KITTI_CAMERA, SimulatedDrive

        return SimulatedDrive(camera=reduced_camera(KITTI_CAMERA, factor_for(KITTI_CAMERA, settings.camera)))
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if (path / "image_02").is_dir() or (path / "image_2").is_dir():
        return KittiFolder(path, calibration, settings.camera)
    if is_bag(path):
        from ros_road_depth.recordings.bag import Bag

        return Bag(path, calibration, topics or {}, settings)
    raise InputError(
        f"{path} is not a KITTI raw drive (image_02/), an odometry sequence or benchmark folder (image_2/), "
        f"or a bag ({', '.join(BAG_SUFFIXES)})"
    )
