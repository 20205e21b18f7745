"""The nodes as child processes, for where `ros2 launch` is not at hand. Imports no ROS."""

import json
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ros_road_depth.errors import InputError
from ros_road_depth.ros.environment import process_variables
from ros_road_depth.ros.topology import Respawns, executables_for, remappings

STOP_SECONDS = 5
_log = logging.getLogger(__name__)


class NodeProcesses(dict[str, "subprocess.Popen[bytes]"]):
    def __init__(self) -> None:
        self._respawns: dict[str, Respawns] = {}

    def start(self, name: str, command: Any) -> None:
        respawns = self._respawns.setdefault(name, Respawns(name))
        self[name] = subprocess.Popen(
            command, env={**os.environ, **process_variables(os.environ), **respawns.variables}
        )

    def restart_crashed(self) -> None:
        for name, process in self.items():
            if (status := process.poll()) is not None:
                if objection := self._respawns[name].objection(status):
                    raise InputError(f"the node {objection}: its log above says why")
                _log.warning("the node %s ended with status %d, and is started again", name, status)
                self.start(name, process.args)

    def check(self) -> None:
        for name, process in self.items():
            if process.poll() is not None:
                raise InputError(f"the node {name} ended with status {process.returncode}: its log above says why")

    def stop(self) -> None:
        for process in self.values():
            process.send_signal(signal.SIGINT)
        for process in self.values():
            try:
                process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


@contextmanager
def running_nodes(
    sensors: Collection[str],
    namespace: str,
    topics: Mapping[str, str],
    parameters: Mapping[str, Any],
    params_file: Path | None = None,
    single_process: bool = False,
) -> Iterator[NodeProcesses]:
    """`parameters` go to every node, and win over the `params_file`."""
    with TemporaryDirectory() as scratch:
        processes = NodeProcesses()
        # Through a file, as JSON, since a path on the command line would be parsed as YAML.
        overrides = Path(scratch) / "parameters.yaml"
        document = {"/**": {"ros__parameters": {**parameters, "sensors": ",".join(sensors)}}}
        overrides.write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
        arguments = ["--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"]
        for file in filter(None, (params_file, overrides)):
            arguments += ["--params-file", str(file)]
        for source, target in remappings(topics):
            arguments += ["-r", f"{source}:={target}"]
        try:
            for name in executables_for(sensors, single_process):
                processes.start(name, [sys.executable, "-m", f"ros_road_depth.ros.nodes.{name}", *arguments])
            yield processes
        finally:
            processes.stop()
