"""Typed settings: the one source of ROS parameters, --set, validation and the parameter reference."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from ros_road_depth.errors import InputError

SENSORS = ("camera", "lidar", "stereo")
# In place of a model's path, where a stage can do without.
NO_MODEL = "none"


@dataclass(frozen=True)
class Rule:
    description: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()

    @property
    def allowed(self) -> str:
        return f"{self.limits[0]} to {self.limits[1]}" if self.limits else ", ".join(self.choices)


def _setting(default: Any, description: str, limits: tuple[float, float] | None = None, choices: str = "") -> Any:
    return field(default=default, metadata={"rule": Rule(description, limits, tuple(choices.split()))})


@dataclass(frozen=True)
class SyncSettings:
    scan_tolerance: float = _setting(
        0.06, "Most seconds between an image and when the beams faced that way.", (0.001, 1.0)
    )
    stereo_tolerance: float = _setting(0.01, "Most seconds between a left and a right image.", (0.0001, 0.1))
    lidar_offset: float = _setting(0.0, "Seconds added to the LiDAR's stamps, for one on its own clock.", (-4e9, 4e9))
    deadline: float = _setting(0.15, "Seconds to wait for an input past its usual delay.", (0.01, 10.0))
    max_age: float = _setting(1.5, "A frame that is more seconds older than the clock is never full.", (0.05, 600.0))


@dataclass(frozen=True)
class CameraSettings:
    raw: bool = _setting(False, "The image topics are unrectified, so rectify them by their CameraInfo.")
    rectified: bool = _setting(False, "The images are rectified, though a topic's name such as image_raw denies it.")
    max_megapixels: float = _setting(
        16.0, "A larger image is reduced by a whole factor, and all outputs have that size.", (0.05, 16.0)
    )


@dataclass(frozen=True)
class VehicleSettings:
    mask: str = _setting("", "Path of a left image painted white where it shows the vehicle, and black elsewhere.")
    front: float = _setting(0.0, "Metres that the vehicle reaches ahead of the camera. 0 is no footprint.", (0.0, 10.0))
    rear: float = _setting(0.0, "Metres that the vehicle reaches behind the camera.", (0.0, 30.0))
    width: float = _setting(2.0, "Metres across that footprint, centred on the left camera.", (0.1, 10.0))


@dataclass(frozen=True)
class LidarSettings:
    completion: str = _setting("planar", "How gaps between returns are filled.", choices="planar bilateral ip_basic")
    deskew: bool = _setting(True, "Move each return to the image's time, where odometry is given.")
    min_range: float = _setting(0.5, "Returns nearer to the LiDAR than this many metres are ignored.", (0.0, 20.0))


@dataclass(frozen=True)
class StereoSettings:
    backend: str = _setting(
        "auto",
        "The matcher. auto takes stereo.model if set, else ganet where a GPU runs it in time, else sgm.",
        choices="auto sgm sgbm ganet cost_filter gcnet psmnet dispnet",
    )
    model: str = _setting("", "Path of your own network in ONNX, in place of the shipped one.")
    features: str = _setting("plain", "The features of the shipped GA-Net.", choices="plain hrnet")
    filter: str = _setting("cross", "How cost_filter smooths the costs.", choices="cross guided")
    frame_period: float = _setting(0.1, "Seconds that GA-Net may take for auto to choose it.", (0.001, 60.0))
    min_depth: float = _setting(2.1, "Nearest depth searched, in metres; sets the disparity range.", (0.1, 50.0))


@dataclass(frozen=True)
class MonoSettings:
    model: str = _setting("", "Path of your own model in ONNX, or none for no monocular depth.")
    camera_height: float = _setting(
        0.0, "The camera's metres above the road, which fix mono's scale and stereo's ground. 0 is unknown.", (0.0, 6.0)
    )


@dataclass(frozen=True)
class FusionSettings:
    model: str = _setting("", "Path of your own model from train fusion, or none for a fixed rule.")
    camera_baseline: float = _setting(0.12, "Baseline in metres of a camera that gives its own depth.", (0.01, 5.0))
    max_depth: float = _setting(120.0, "Fused depth past this many metres is unknown.", (1.0, 255.0))


@dataclass(frozen=True)
class RoadSettings:
    method: str = _setting(
        "network",
        "How the road is found. network is sne, or your own road.model.",
        choices="network sne cross_fusion pyramid spherical birds_eye propagation geometric inverse_depth boosted_crf "
        "lidar_camera_crf",
    )
    model: str = _setting("", "Path of your own ONNX road model, used by the method network.")
    geometric_weights: str = _setting("", "Path of your own weights from train geometric.")
    boosted_weights: str = _setting("", "Path of your own stumps from train boosted.")
    threshold: float = _setting(0.5, "Probability above which a pixel is road in the mask.", (0.01, 0.99))
    obstacle_height: float = _setting(
        0.15, "A surface this many metres above or below the ground is never road.", (0.03, 2.0)
    )
    preview_rate: float = _setting(2.0, "Most JPEG overlays a second.", (0.1, 60.0))
    clearance: float = _setting(2.5, "What hangs more metres than this above the ground blocks nothing.", (0.3, 10.0))


@dataclass(frozen=True)
class GridSettings:
    resolution: float = _setting(0.2, "Side of a cell, in metres.", (0.05, 2.0))
    length: float = _setting(40.0, "Metres ahead that the grid and the obstacles cover.", (2.0, 100.0))
    behind: float = _setting(20.0, "Metres behind that they cover.", (0.0, 100.0))
    width: float = _setting(30.0, "Metres from side to side that they cover.", (2.0, 100.0))
    frame: str = _setting("", "A TF frame with z up, such as odom, for the grid. Empty is the camera's.")
    lifetime: float = _setting(0.6, "Seconds without a frame after which the grid turns unknown.", (0.05, 60.0))
    memory: float = _setting(10.0, "Seconds after which free ground that is out of sight turns unknown.", (0.01, 600.0))
    trust_mono: bool = _setting(False, "Let monocular depth, which is only an estimate, free cells.")


@dataclass(frozen=True)
class ComputeSettings:
    threads: int = _setting(1, "Threads that a stage may use. Results do not depend on it.", (1, 64))
    provider: str = _setting(
        "auto", "Where networks run. auto takes the first that works.", choices="auto tensorrt cuda cpu"
    )


@dataclass(frozen=True)
class Settings:
    sync: SyncSettings = SyncSettings()
    camera: CameraSettings = CameraSettings()
    vehicle: VehicleSettings = VehicleSettings()
    lidar: LidarSettings = LidarSettings()
    stereo: StereoSettings = StereoSettings()
    mono: MonoSettings = MonoSettings()
    fusion: FusionSettings = FusionSettings()
    road: RoadSettings = RoadSettings()
    grid: GridSettings = GridSettings()
    compute: ComputeSettings = ComputeSettings()

    def __post_init__(self) -> None:
        for name, value, rule in self.entries():
            in_range = not rule.limits or rule.limits[0] <= value <= rule.limits[1]
            if not in_range or (rule.choices and value not in rule.choices):
                raise InputError(f"{name} cannot be {value!r}: it takes {rule.allowed}")

    def entries(self) -> Iterator[tuple[str, Any, Rule]]:
        for section in fields(self):
            values = getattr(self, section.name)
            for entry in fields(values):
                yield f"{section.name}.{entry.name}", getattr(values, entry.name), entry.metadata["rule"]

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """A copy with `section.name` entries replaced. Values may be given as text."""
        current = {name: value for name, value, _ in self.entries()}
        sections: dict[str, Any] = {}
        for name, value in changes.items():
            if name not in current:
                nearest = difflib.get_close_matches(name, current, n=1, cutoff=0)[0]
                raise InputError(f"there is no setting {name!r}: the nearest is {nearest}")
            section, entry = name.split(".")
            typed = _as_type(type(current[name]), name, value)
            sections[section] = replace(sections.get(section, getattr(self, section)), **{entry: typed})
        return replace(self, **sections)


def _as_type(kind: type, name: str, value: Any) -> Any:
    try:
        return {"true": True, "false": False}[str(value).lower()] if kind is bool else kind(str(value))
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
        raise InputError(f"{name} cannot be {value!r}: it takes {wanted}") from None


def parse_sensors(text: str) -> tuple[str, ...]:
    names = tuple(name.strip() for name in text.split(","))
    for name in names:
        if name not in SENSORS:
            raise InputError(f"there is no sensor {name!r}: choose from {', '.join(SENSORS)}")
    return names
