"""Starts the pipeline, and on request a bag and RViz. `ros2 launch --show-args` lists the arguments."""

import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessExit
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from ros_road_depth.geometry.calibration import Calibration
from ros_road_depth.messages.topics import INPUTS, NAMESPACE
from ros_road_depth.recordings.sources import open_calibration
from ros_road_depth.ros.environment import process_variables
from ros_road_depth.ros.topology import MISCONFIGURED, executables_for, nodes_for, remappings
from ros_road_depth.settings import SENSORS, parse_sensors
from ros_road_depth.support.resources import shipped

ARGUMENTS = {
    **{name: (topic, f"The {name.replace('_', ' ')} topic.") for name, topic in INPUTS.items()},
    "sensors": (",".join(SENSORS), "The sensors in use, as a comma list. The left camera always is."),
    "calibration": ("", "A KITTI calibration file or folder, a YAML or a bag. Empty takes extrinsics from TF."),
    "params_file": ("", "ROS parameters, as in config/params.yaml."),
    "namespace": (NAMESPACE, "The namespace of the nodes and their outputs."),
    "single_process": ("false", "Run all nodes in one process, which saves CPU time and memory."),
    "use_sim_time": ("false", "Follow /clock. A bag given here then publishes it."),
    "bag": ("", "A bag to replay once the nodes are ready."),
    "rviz": ("false", "Open RViz with the shipped layout."),
}


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=about)
        for name, (default, about) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_actions)])


def _actions(context: LaunchContext) -> list[Any]:
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    for name in ("calibration", "params_file", "bag"):
        if given[name]:
            given[name] = str(Path(given[name]).expanduser().resolve(strict=True))
    calibration = open_calibration(Path(given["calibration"])) if given["calibration"] else Calibration()
    sensors = parse_sensors(given["sensors"])
    actions = [_node(name, given) for name in executables_for(sensors, _flag(given, "single_process"))]
    if calibration.lidar_to_camera is not None:
        actions.append(_node("calibration_tf", given))
    if given["bag"]:
        actions += _replay(given, nodes_for(sensors))
    if _flag(given, "rviz"):
        actions.append(_rviz(given, calibration))
    return actions


def _flag(given: dict[str, str], name: str) -> bool:
    if given[name].lower() not in ("true", "false", "1", "0"):
        raise ValueError(f"{name} takes true or false, not {given[name]!r}")
    return given[name].lower() in ("true", "1")


def _node(name: str, given: dict[str, str]) -> Node:
    texts = {key: ParameterValue(given[key], value_type=str) for key in ("calibration", "sensors")}
    return Node(
        package="ros_road_depth",
        executable=name,
        namespace=given["namespace"] or "/",
        parameters=[*filter(None, [given["params_file"]]), {"use_sim_time": _flag(given, "use_sim_time"), **texts}],
        remappings=remappings({key: given[key] for key in INPUTS}),
        additional_env=process_variables(os.environ),
        output="screen",
        respawn=True,
        respawn_delay=0.5,
        on_exit=lambda event, _: [Shutdown(reason=f"{name} cannot start")] if event.returncode == MISCONFIGURED else [],
    )


def _replay(given: dict[str, str], names: list[str]) -> list[Any]:
    clock = ["--clock"] * _flag(given, "use_sim_time")
    if find_spec("rosbag2_py"):
        # The delay lets the nodes find the player's publishers and take on their QoS.
        command = ["ros2", "bag", "play", given["bag"], "--delay", "2", "--disable-keyboard-controls", *clock]
    else:
        options = [f"--{key.replace('_', '-')}={given[key]}" for key in (*INPUTS, "calibration") if given[key]]
        # This player passes on rectified images, so it must know when the bag's are not.
        options += ["--set=camera.raw=true"] * _raw(given["params_file"])
        command = [sys.executable, "-m", "ros_road_depth", "play", given["bag"], *options, *clock]
    shared = {"additional_env": process_variables(os.environ), "output": "screen"}
    ready = ExecuteProcess(
        cmd=[sys.executable, "-m", "ros_road_depth.ros.readiness", given["namespace"], *names],
        name="readiness",
        **shared,
    )
    player = ExecuteProcess(cmd=command, name="player", **shared)
    on_ready = OnProcessExit(target_action=ready, on_exit=lambda event, _: [player] if event.returncode == 0 else [])
    return [RegisterEventHandler(on_ready), ready]


def _raw(params_file: str) -> bool:
    def sets_raw(tree: Any, path: str) -> bool:
        if isinstance(tree, dict):
            return any(sets_raw(branch, f"{path}.{key}") for key, branch in tree.items())
        return path.endswith(".camera.raw") and tree is True

    return bool(params_file) and sets_raw(yaml.safe_load(Path(params_file).read_bytes()), "")


def _rviz(given: dict[str, str], calibration: Calibration) -> Node:
    layout = shipped("config/road_depth.rviz")
    topics = re.findall(rf"/{NAMESPACE}/(\S+)", layout.read_text(encoding="utf-8"))
    return Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", str(layout), "-f", calibration.lidar_frame],
        remappings=[(f"/{NAMESPACE}/{topic}", str(Path("/", given["namespace"], topic))) for topic in topics],
        parameters=[{"use_sim_time": _flag(given, "use_sim_time")}],
        additional_env=process_variables(os.environ),
    )
