"""The command that starts the nodes as they were checked, on this install."""

import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ros_road_depth.messages.topics import INPUTS


@dataclass(frozen=True)
class Checked:
    """`recording` is None for a live rig. `changes` are the settings that differ from the defaults."""

    sensors: Collection[str]
    topics: Mapping[str, str]
    changes: Mapping[str, Any]
    calibration: str | None
    recording: str | None

    def command(self, ros_install: bool) -> str:
        return self._launch() if ros_install else self._standalone()

    def _launch(self) -> str:
        arguments = {"sensors": ",".join(self.sensors), "calibration": self.calibration, "bag": self.recording}
        arguments |= {"use_sim_time": "true" if self.recording else None, **self._own_topics(), **self.changes}
        given = [f"{name}:={_text(value)}" for name, value in arguments.items() if value not in (None, "")]
        return shlex.join(["ros2", "launch", "ros_road_depth", "pipeline.launch.py", *given])

    def _standalone(self) -> str:
        """Without TF, the recording serves as the calibration."""
        calibration = self.calibration or (self.recording if "lidar" in self.sensors else None)
        topics = [f"--{name.replace('_', '-')}={topic}" for name, topic in self._own_topics().items()]
        nodes = ["road-depth", "nodes", f"--sensors={','.join(self.sensors)}", *topics]
        nodes += [f"--calibration={calibration}"] * bool(calibration)
        nodes += [f"--set={name}={_text(value)}" for name, value in self.changes.items()]
        if not self.recording:
            return shlex.join(nodes)
        play = ["road-depth", "play", self.recording, *topics, "--clock", "--loop"]
        return f"{shlex.join([*nodes, '--use-sim-time'])} & {shlex.join(play)}"

    def _own_topics(self) -> dict[str, str]:
        return {name: topic for name, topic in self.topics.items() if topic != INPUTS[name]}


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
