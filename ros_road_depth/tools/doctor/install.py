"""Packages and providers."""

import shutil
from collections.abc import Iterator
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

from ros_road_depth.errors import InputError
from ros_road_depth.settings import Settings

_RIVALS = (("onnxruntime", "onnxruntime-gpu"), ("opencv-python", "opencv-python-headless", "opencv-contrib-python"))


class Finding(NamedTuple):
    level: Literal["ok", "warning", "error"]
    text: str


def installed_versions() -> dict[str, str]:
    return {(d.metadata["Name"] or "").lower(): d.version for d in metadata.distributions()}


def check_packages(versions: dict[str, str], ros_install: bool) -> Iterator[Finding]:
    for rivals in _RIVALS:
        if len(present := [name for name in rivals if name in versions]) > 1:
            yield Finding("error", f"{' and '.join(present)} overwrite each other: uninstall both, then install one")
    if "cv-bridge" in versions and not ros_install:
        yield Finding("error", "PyPI's cv-bridge is a broken ROS 1 copy: pip uninstall cv-bridge")
    if ros_install and not versions.get("numpy", "1").startswith("1"):
        yield Finding("error", f"NumPy {versions['numpy']} breaks ROS's cv_bridge: pip install 'numpy<2'")
    if ros_install and "ros-jazzy-rclpy" in versions:
        yield Finding("warning", "the standalone extra is installed over a ROS install: use an environment without it")


def check_install(settings: Settings) -> Iterator[Finding]:
    ros_install = has_ros_install()
    yield from check_packages(installed_versions(), ros_install)
    if not find_spec("rclpy"):
        yield Finding("error", "rclpy is missing: source ROS 2, or install the standalone extra")
    else:
        yield Finding("ok", "ROS 2 install" if ros_install else "standalone ROS wheels: no ros2 launch and no TF")
    from ros_road_depth.road.stage import RoadStage
    from ros_road_depth.support.inference import listed_providers

    try:
        yield Finding(
            "ok", f"providers listed: {', '.join(listed_providers())}; road: {RoadStage(settings).description}"
        )
    except InputError as error:
        yield Finding("error", str(error))
    if Path("/dev/shm").is_dir() and (free := shutil.disk_usage("/dev/shm").free // 2**20) < 600:
        yield Finding("warning", f"/dev/shm has {free} MB free, and the nodes need 600: give a container --shm-size=1g")


def has_ros_install() -> bool:
    return find_spec("launch_ros") is not None
