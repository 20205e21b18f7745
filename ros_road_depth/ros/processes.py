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
from ros_road_depth.ros.topology import executables_for, remappings

STOP_SECONDS = 5
_log = logging.getLogger(__name__)


class NodeProcesses(dict[str, "subprocess.Popen[bytes]"]):
    def start(self, name: str, command: Any) -> None:
        self[name] = subprocess.Popen(command, env={**os.environ, **process_variables(os.environ)})

    def restart_crashed(self) -> None:
        """A node that a signal ended is started again. One that ended by itself would only do so again."""
        for name, process in self.items():
            if (process.poll() or 0) < 0:
                _log.warning("the node %s died of signal %d, and is started again", name, -process.returncode)
                self.start(name, process.args)
        self.check()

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
    processes = NodeProcesses()
    with TemporaryDirectory() as scratch:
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
