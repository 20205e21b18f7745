"""Dense depth and road segmentation from a LiDAR and a stereo camera."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

_HOMES = {
    "Camera": "geometry.camera",
    "Frame": "frame",
    "InputError": "errors",
    "Motion": "geometry.scan",
    "Pipeline": "pipeline",
    "Result": "pipeline",
    "Scan": "geometry.scan",
    "Settings": "settings",
    "StereoRig": "geometry.camera",
    "load_calibration": "geometry.calibration",
    "open_recording": "recordings.sources",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Loaded on first use, because the launch file imports this package where Numba is not installed."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
