"""From rest, round a crate and a crossing pedestrian, to a stop before a trailer and before a drop."""

from importlib.util import find_spec

import numpy as np
import pytest
from street import ENDS, RIG, PlainNavigator, check, drive_to

from ros_road_depth.pipeline import Pipeline


@pytest.fixture
def navigator(ros):
    if not find_spec("nav2_msgs"):
        pytest.skip("Nav2 is not installed")
    from nav2 import nav2

    with nav2() as running:
        yield running


@pytest.mark.parametrize("end", ENDS)
def test_a_plain_planner_drives_the_street(end):
    check(drive_to(ENDS[end], PlainNavigator()), ENDS[end])


@pytest.mark.ros_install
@pytest.mark.parametrize("end", ENDS)
def test_nav2_drives_the_street(navigator, end):
    check(drive_to(ENDS[end], navigator), ENDS[end])


@pytest.mark.ros_install
def test_nav2_plans_only_once_the_blind_ground_is_vouched_for_and_stops_for_a_silent_node(navigator):
    pipeline, place = Pipeline(), np.zeros(3)
    navigator.see(pipeline(RIG.frame(0)), place)
    assert navigator.plan(place, (14.0, 0.0)) is None
    pipeline.surroundings.vouch(5)
    navigator.see(pipeline(RIG.frame(1)), place)
    assert navigator.plan(place, (14.0, 0.0)) is not None
    assert navigator.limit(1, 0) == (1, 0)
    navigator.wait(0.6)
    assert navigator.limit(1, 0) == (0, 0)
