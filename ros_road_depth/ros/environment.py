"""The environment variables that decide how DDS carries our messages. Imports no ROS."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile, gettempdir

from ros_road_depth.support.resources import shipped, user_path

_PROFILES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
# Read when the libraries load. Idle BLAS threads spin, and a small compressed file can claim a huge picture.
LIBRARY_VARIABLES = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_IO_MAX_IMAGE_PIXELS": "16000000"}
_USUAL_OFFSET = "<offsetd3>11</offsetd3>"
_OTHER_HOSTS = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI", *_PROFILES)


def process_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """What to add to a process's environment. The user's own values stay."""
    variables = dict(LIBRARY_VARIABLES)
    home = user_path(environment.get("ROS_HOME") or "~/.ros")
    if not os.access(home if home.exists() else home.parent, os.W_OK):
        # ROS does not start without a folder for its log.
        variables["ROS_LOG_DIR"] = str(Path(gettempdir(), f"ros_road_depth_log_{os.getuid()}"))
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


@contextmanager
def port_of_its_own() -> Iterator[None]:
    """Goes round the making of a process's first node.

    By default a restarted process takes the dead one's shared-memory port. Its peers may then go on writing to the old
    segment, or remove the new one as the dead one's, and the process hears nothing.
    """
    path = os.environ.get(_PROFILES[0], "")
    profile = Path(path).read_text(encoding="utf-8", errors="replace") if Path(path).is_file() else ""
    if _USUAL_OFFSET not in profile:
        yield
        return
    first = 7400 + 250 * int(os.environ.get("ROS_DOMAIN_ID") or 0)
    # Odd, since discovery has the even ports; and above those of the domains that most people use.
    port = secrets.choice(range(max(first + 11, 32769), 65437, 2))
    with NamedTemporaryFile("w", encoding="utf-8", suffix=".xml") as own:
        own.write(profile.replace(_USUAL_OFFSET, f"<offsetd3>{port - first}</offsetd3>"))
        own.flush()
        os.environ[_PROFILES[0]] = own.name
        try:
            yield
        finally:
            os.environ[_PROFILES[0]] = path
