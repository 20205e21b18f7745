from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ros_road_depth.errors import InputError
from ros_road_depth.ros.environment import process_variables
from ros_road_depth.settings import Settings
from ros_road_depth.tools.reference import parameter_file, parameter_page

ROOT = Path(__file__).resolve().parents[1]
RANGED = [(name, rule) for name, value, rule in Settings().entries() if rule.limits and isinstance(value, float)]


@given(st.sampled_from(RANGED), st.floats() | st.floats(0, 3))
def test_a_number_is_kept_exactly_or_refused_by_name(entry, value):
    name, rule = entry
    if rule.limits[0] <= value <= rule.limits[1]:
        assert (name, value, rule) in Settings().changed({name: str(value)}).entries()
    else:
        with pytest.raises(InputError, match=name):
            Settings().changed({name: value})


def test_types_are_those_of_the_defaults():
    settings = Settings().changed({"grid.resolution": 1, "lidar.deskew": "False"})
    assert (repr(settings.grid.resolution), settings.lidar.deskew) == ("1.0", False)
    for name, value in {"compute.threads": 1.5, "lidar.deskew": "maybe", "road.threshold": True}.items():
        with pytest.raises(InputError, match=name):
            Settings().changed({name: value})


def test_a_misspelling_names_the_nearest_setting():
    with pytest.raises(InputError, match=r"nearest is stereo\.backend"):
        Settings().changed({"stereo.backned": "sgm"})


def test_the_shipped_parameters_and_their_page_are_the_defaults():
    assert (ROOT / "config/params.yaml").read_text() == parameter_file(), "run: make reference"
    assert (ROOT / "docs/parameters.md").read_text() == parameter_page(), "run: make reference"
    sections = yaml.safe_load(parameter_file())["/**"]["ros__parameters"]
    flat = {f"{section}.{name}": value for section, own in sections.items() for name, value in own.items()}
    assert flat == {name: value for name, value, _ in Settings().entries()}


def test_the_dds_profile_yields_to_the_users_and_respects_localhost():
    name = "FASTRTPS_DEFAULT_PROFILES_FILE"
    assert process_variables({})[name].endswith("fastdds.xml")
    assert process_variables({"ROS_LOCALHOST_ONLY": "1"})[name].endswith("fastdds_localhost.xml")
    assert name not in process_variables({name: "mine.xml"})
