import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from scenes import SMALL

from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.ros.environment import go_private

go_private()
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("ros_install") and not (find_spec("launch_ros") and shutil.which("ros2")):
        pytest.skip("no ROS 2 install is sourced")


@pytest.fixture(scope="session")
def data():
    path = Path(os.environ.get("ROAD_DEPTH_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
    if not path.is_dir():
        pytest.skip("ROAD_DEPTH_DATA names no folder of real frames")
    return path


@pytest.fixture(scope="session")
def drive():
    return SimulatedDrive(frames=4, camera=SMALL)


@pytest.fixture(scope="session")
def frame(drive):
    return drive.frame(0)


@pytest.fixture(scope="session")
def truth(drive):
    return drive.truth(0)


@pytest.fixture(scope="session")
def ros():
    from ros_road_depth.ros.spin import ros_session

    with ros_session([]):
        yield
