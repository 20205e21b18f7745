"""A node's extrinsics: its `calibration` parameter, or TF."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from rclpy.node import Node

from ros_road_depth.errors import InputError
from ros_road_depth.messages.extrinsics import Extrinsics
from ros_road_depth.recordings.sources import open_calibration
from ros_road_depth.ros.parameters import declare_text


class LiveExtrinsics:
    def __init__(self, node: Node) -> None:
        self._node, self._loaded = node, None
        self._path = declare_text(
            node, "calibration", "", "A calibration file or a bag. Empty takes extrinsics from TF."
        )
        # TF must be listened to from the start. A bad file is reported with the first scan.
        with suppress(InputError):
            self._loaded = self._load()

    def __call__(self) -> Extrinsics:
        """A calibration that failed is tried again, so that mending the file needs no restart."""
        self._loaded = self._loaded or self._load()
        return self._loaded

    def _load(self) -> Extrinsics:
        calibration = open_calibration(Path(self._path).expanduser()) if self._path else None
        if not find_spec("tf2_ros") or (calibration and calibration.odometry_to_lidar is not None):
            return Extrinsics(calibration, None)
        from ros_road_depth.ros.tf import TfLookup

        return Extrinsics(calibration, TfLookup(self._node))
