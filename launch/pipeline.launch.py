"""Starts the pipeline, and on request a bag and RViz. `ros2 launch --show-args` lists the arguments.

A setting is an argument too, as in `grid.frame:=odom`. `ros2` runs on the system's Python, so this file and what it
imports need nothing from the virtual environment.
"""

import os
from pathlib import Path
from typing import Any

import yaml
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnProcessIO
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from ros_road_depth.messages.topics import INPUTS, NAMESPACE, viewpoint_of
from ros_road_depth.ros.environment import process_variables
from ros_road_depth.ros.topology import Respawns, executables_for, nodes_for, remappings
from ros_road_depth.settings import SENSORS, Settings, parse_sensors
from ros_road_depth.support.resources import shipped, user_path

ARGUMENTS = {
    **{name: (topic, f"The {name.replace('_', ' ')} topic.") for name, topic in INPUTS.items()},
    "sensors": (",".join(SENSORS), "The sensors in use, as a comma list. The left camera always is."),
    "calibration": ("", "A KITTI calibration file or folder, a YAML or a bag. Empty takes extrinsics from TF."),
    "params_file": ("", "ROS parameters, as in config/params.yaml."),
    "namespace": (NAMESPACE, "The namespace of the nodes and their outputs."),
    "single_process": ("false", "Run all nodes in one process, which saves CPU time and memory."),
    "use_sim_time": ("false", "Follow /clock. A bag given here then publishes it."),
    "bag": ("", "A bag or a KITTI folder to replay, once the nodes and their subscribers are ready."),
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
            given[name] = str(user_path(given[name]).resolve(strict=True))
    sections = tuple(f"{section}." for section in vars(Settings()))
    changes = {name: value for name, value in context.launch_configurations.items() if name.startswith(sections)}
    Settings().changed(changes)
    sensors, displays, actions = parse_sensors(given["sensors"]), _displays(given["namespace"]), list[Any]()
    for name in executables_for(sensors, _flag(given, "single_process")):
        actions += _node(name, given, changes)
    if _flag(given, "rviz"):
        actions.append(_rviz(given, displays))
    if given["bag"]:
        viewed = [topic for topic, enabled in displays.values() if enabled and _flag(given, "rviz")]
        actions += _replay(given, nodes_for(sensors), viewed)
    return actions


def _flag(given: dict[str, str], name: str) -> bool:
    if given[name].lower() not in ("true", "false", "1", "0"):
        raise ValueError(f"{name} takes true or false, not {given[name]!r}")
    return given[name].lower() in ("true", "1")


def _supervised(objection: Any, variables: dict[str, str], **options: Any) -> list[Any]:
    """One of our programs. If `objection` gives a reason for its exit status, the launch fails with its last words."""
    last_words = [""]

    def keep(event: Any) -> None:
        last_words[0] = event.text.decode(errors="replace").strip().rpartition("\n")[2] or last_words[0]

    def on_exit(event: Any, context: LaunchContext) -> None:
        if not context.is_shutdown and (reason := objection(event.returncode)):
            raise RuntimeError(f"{reason}: {last_words[0]}" if last_words[0] else reason)

    environment = process_variables(os.environ) | variables
    node = Node(package="ros_road_depth", additional_env=environment, output="screen", on_exit=on_exit, **options)
    return [RegisterEventHandler(OnProcessIO(target_action=node, on_stderr=keep)), node]


def _node(name: str, given: dict[str, str], changes: dict[str, str]) -> list[Any]:
    texts = {key: given[key] for key in ("calibration", "sensors")} | changes
    parameters = {key: ParameterValue(text, value_type=str) for key, text in texts.items()}
    respawns = Respawns(name)
    return _supervised(
        respawns.objection,
        respawns.variables,
        executable=name,
        namespace=given["namespace"] or "/",
        parameters=[
            *filter(None, [given["params_file"]]),
            {"use_sim_time": _flag(given, "use_sim_time"), **parameters},
        ],
        remappings=remappings({key: given[key] for key in INPUTS}),
        respawn=True,
        respawn_delay=0.5,
    )


def _replay(given: dict[str, str], names: list[str], viewed: list[str]) -> list[Any]:
    options = [f"--{key.replace('_', '-')}={given[key]}" for key in (*INPUTS, "calibration", "namespace") if given[key]]
    options += ["--clock"] * _flag(given, "use_sim_time")
    arguments = [given["bag"], *options, "--nodes", *names, "--viewed", *viewed]
    return _supervised(lambda status: status and "the replay failed", {}, executable="replay", arguments=arguments)


def _displays(namespace: str) -> dict[str, tuple[str, bool]]:
    """By each topic of the layout: its name in this namespace, and whether it is shown from the start."""
    layout = yaml.safe_load(shipped("config/road_depth.rviz").read_bytes())
    shown = {
        one["Topic"]["Value"]: one["Enabled"] for one in layout["Visualization Manager"]["Displays"] if "Topic" in one
    }
    return {t: (str(Path("/", namespace, t.removeprefix(f"/{NAMESPACE}/"))), enabled) for t, enabled in shown.items()}


def _rviz(given: dict[str, str], displays: dict[str, tuple[str, bool]]) -> Node:
    return Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", str(shipped("config/road_depth.rviz")), "-f", viewpoint_of(given["namespace"])],
        remappings=[(topic, name) for topic, (name, _) in displays.items()],
        parameters=[{"use_sim_time": _flag(given, "use_sim_time")}],
        additional_env=process_variables(os.environ),
    )
