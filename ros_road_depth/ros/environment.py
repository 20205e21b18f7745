"""The environment variables that decide how DDS carries our messages. Imports no ROS."""

import os
import secrets
from collections.abc import Mapping

from ros_road_depth.support.resources import shipped

_PROFILES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
# Read when the libraries load. Idle BLAS threads spin, and a small compressed file can claim a huge picture.
LIBRARY_VARIABLES = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_IO_MAX_IMAGE_PIXELS": "16000000"}
_OTHER_HOSTS = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI", *_PROFILES)


def process_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """What to add to a process's environment. The user's own values stay."""
    variables = dict(LIBRARY_VARIABLES)
    if not any(environment.get(name) for name in _PROFILES):
        local = environment.get("ROS_LOCALHOST_ONLY") == "1" or (
            environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST" and not environment.get("ROS_STATIC_PEERS")
        )
        variables[_PROFILES[0]] = str(shipped("config/fastdds_localhost.xml" if local else "config/fastdds.xml"))
    return {name: value for name, value in variables.items() if not environment.get(name)}


def go_private() -> None:
    """Move this process and its children to a domain of their own, on this host alone."""
    for name in _OTHER_HOSTS:
        os.environ.pop(name, None)
    others = [str(domain) for domain in range(1, 102) if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
    os.environ.update(ROS_DOMAIN_ID=secrets.choice(others), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ.update(process_variables(os.environ))
