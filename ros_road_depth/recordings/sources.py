"""Opening whatever the user names as INPUT."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration import YAML_SUFFIXES, Calibration, load_calibration
from ros_road_depth.geometry.reduction import factor_for, reduced_camera
from ros_road_depth.recordings.kitti import KittiFolder
from ros_road_depth.recordings.plain_folder import IMAGES, RIG, PlainFolder, frame_files
from ros_road_depth.recordings.recording import Entry, Recording
from ros_road_depth.settings import Settings

SIMULATED = "simulated"
BAG_SUFFIXES = (".mcap", ".db3", ".bag", ".zstd")
_SHARED_FILES = ("calib.txt", "times.txt", "image_02/timestamps.txt", "velodyne_points/timestamps.txt")
_FRAME_FOLDERS = (
    "image_2",
    "image_3",
    "velodyne",
    "calib",
    "image_02/data",
    "image_03/data",
    "velodyne_points/data",
    "oxts/data",
)


def is_bag(path: Path) -> bool:
    return any(file.suffix in BAG_SUFFIXES for file in (path, *path.glob("*")))


def is_kitti(path: Path) -> bool:
    return (path / "image_02").is_dir() or (path / "image_2").is_dir()


def is_plain(path: Path) -> bool:
    """A bag stays a bag, though pictures were extracted beside it."""
    return (path / IMAGES).is_dir() and ((path / RIG).exists() or not is_bag(path))


def open_calibration(path: Path, topics: Mapping[str, str] | None = None) -> Calibration:
    """A calibration file, a plain folder, a bag for its /tf_static, or a KITTI folder for its first frame's."""
    if is_kitti(path):
        return KittiFolder(path, None, Settings().camera).first_calibration()
    if is_plain(path):
        return load_calibration(path / RIG)
    if not is_bag(path):
        return load_calibration(path)
    from ros_road_depth.recordings.bag import Bag

    return Bag(path, None, topics or {}, Settings(), strict=False).calibration()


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
    if is_kitti(path):
        return KittiFolder(path, calibration, settings.camera)
    if is_plain(path):
        return PlainFolder(path, calibration, settings.camera)
    if is_bag(path):
        from ros_road_depth.recordings.bag import Bag

        return Bag(path, calibration, topics or {}, settings)
    raise InputError(
        f"{path} is not a KITTI raw drive (image_02/), an odometry sequence or benchmark folder (image_2/), "
        f"a plain folder ({IMAGES}/ and {RIG}), or a bag ({', '.join(BAG_SUFFIXES)})"
    )


def sensors_for(recording: Recording, sensors: tuple[str, ...]) -> tuple[str, ...]:
    """A plain folder without right/ or clouds/ is of a rig without that sensor, so its frames do not lack it."""
    return tuple(name for name in sensors if not isinstance(recording, PlainFolder) or name in recording.sensors)


def entries_for(recording: Recording, sensors: tuple[str, ...]) -> Iterator[Entry]:
    """All that nodes would work on, which includes the sweeps that have no image."""
    everything = getattr(recording, "everything", None)
    return everything(sensors) if everything else iter(recording)


def files_of(path: Path) -> dict[Path, str | None]:
    """The files that an INPUT or a calibration consists of, each with the name of the one frame it belongs to."""
    if is_plain(path) and not is_kitti(path):
        return files_of(path / RIG) | frame_files(path.resolve())
    if path.suffix.lower() in YAML_SUFFIXES and path.is_file():
        cameras = load_calibration(path).cameras
        return dict.fromkeys(file.resolve() for file in (path, *(cameras.files if cameras else ())))
    path = path.resolve()
    if is_bag(path) and not is_kitti(path):
        parts = (path, *path.glob("*"))
        return {file: None for file in parts if file.suffix in BAG_SUFFIXES or file.name == "metadata.yaml"}
    days = [folder for folder in (path, path.parent) if (folder / "calib_cam_to_cam.txt").exists()]
    shared = [*(file for day in days[:1] for file in day.glob("calib_*.txt")), *(path / name for name in _SHARED_FILES)]
    files: dict[Path, str | None] = {file: None for file in (path, *shared) if file.is_file()}
    return files | {file: file.stem for name in _FRAME_FOLDERS for file in sorted((path / name).glob("[!.]*"))}
