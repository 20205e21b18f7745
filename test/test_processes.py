"""Nodes that die, and nodes that cannot start."""

import os
import re
import signal
import sys
from pathlib import Path

from scenes import road_depth

from ros_road_depth.errors import InputError
from ros_road_depth.ros.environment import port_of_its_own, process_variables
from ros_road_depth.ros.processes import NodeProcesses
from ros_road_depth.ros.topology import FAILED_STARTS, READY_VARIABLE


def starts_until_given_up(program, most=6):
    processes = NodeProcesses()
    processes.start("node", [sys.executable, "-c", f"import os; {program}"])
    for starts in range(1, most):
        processes["node"].wait()
        try:
            processes.restart_crashed()
        except InputError as error:
            return starts, str(error)
    return most, processes["node"].wait()


def test_a_node_is_started_again_only_if_it_can_get_ready():
    kill = f"os.kill(os.getpid(), {signal.SIGKILL.value})"
    starts, cause = starts_until_given_up(kill)
    assert (starts, "Killed" in cause) == (FAILED_STARTS, True)
    assert starts_until_given_up(f"open(os.environ['{READY_VARIABLE}'], 'w'); {kill}") == (6, -signal.SIGKILL)


def test_a_tab_in_a_parameter_file_is_named(tmp_path, capfd):
    (tmp_path / "params.yaml").write_text("/**:\n\tros__parameters:\n")
    assert road_depth("nodes", "--single-process", "--params-file", tmp_path / "params.yaml") == 2
    said = capfd.readouterr().err
    assert "YAML takes no tabs" in said
    assert "Traceback" not in said


def test_each_start_takes_another_port_and_leaves_a_users_profile_alone(monkeypatch, tmp_path):
    name, offsets = "FASTRTPS_DEFAULT_PROFILES_FILE", set()
    shipped = os.environ[name]
    for _ in range(5):
        with port_of_its_own():
            offsets |= set(re.findall(r"<offsetd3>(\d+)<", Path(os.environ[name]).read_text()))
    assert len(offsets) > 3
    assert os.environ[name] == shipped
    (tmp_path / "own.xml").write_text("<profiles/>")
    monkeypatch.setenv(name, str(tmp_path / "own.xml"))
    with port_of_its_own():
        assert os.environ[name] == str(tmp_path / "own.xml")


def test_the_log_goes_elsewhere_without_a_home(tmp_path):
    assert "ROS_LOG_DIR" not in process_variables({"ROS_HOME": str(tmp_path / ".ros")})
    assert "ROS_LOG_DIR" in process_variables({"ROS_HOME": str(tmp_path / "no/home/.ros")})
