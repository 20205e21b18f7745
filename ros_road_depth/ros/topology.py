"""The nodes, and when one that has died is started again. For the launch file too, so it imports no ROS."""

import signal
from collections.abc import Collection, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from ros_road_depth.messages.topics import INPUTS

# Each node, and the sensor that it needs.
NODES = {
    "frame_sync": "camera",
    "lidar_depth": "lidar",
    "stereo_depth": "stereo",
    "mono_depth": "camera",
    "depth_fusion": "camera",
    "road_fusion": "camera",
}
ALL_NODES = "all_nodes"
# The exit status of a node that cannot start as it is configured.
MISCONFIGURED = 2
# Names a file that a node makes once it is ready.
READY_VARIABLE = "ROAD_DEPTH_READY_FILE"
FAILED_STARTS = 3


def nodes_for(sensors: Collection[str]) -> list[str]:
    return [name for name, sensor in NODES.items() if sensor in ("camera", *sensors)]


def executables_for(sensors: Collection[str], single_process: bool) -> list[str]:
    return [ALL_NODES] if single_process else nodes_for(sensors)


def remappings(topics: Mapping[str, str]) -> list[tuple[str, str]]:
    """A relative name is taken from the root, where drivers publish, not from the nodes' namespace."""
    return [(INPUTS[name], "/" + topic.lstrip("/")) for name, topic in topics.items()]


class Respawns:
    """A node that has run is always started again. One that keeps dying before it is ready would do so for ever."""

    def __init__(self, name: str) -> None:
        self._name, self._folder, self._failed_starts = name, TemporaryDirectory(), 0
        self._marker = Path(self._folder.name, "ready")
        self.variables = {READY_VARIABLE: str(self._marker)}

    def objection(self, status: int) -> str | None:
        """Why the node, having ended with `status`, is not to be started again."""
        self._failed_starts = 0 if self._marker.exists() else self._failed_starts + 1
        self._marker.unlink(missing_ok=True)
        if status == MISCONFIGURED:
            return f"{self._name} cannot start"
        if self._failed_starts < FAILED_STARTS:
            return None
        end = f"of the signal {signal.strsignal(-status)!r}" if status < 0 else f"with status {status}"
        return f"{self._name} died at each of {FAILED_STARTS} starts, {end}"
