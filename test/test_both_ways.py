"""A bag gives the same frames and pixels through the live nodes as through `run`."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from probe import Probe, pipeline_for
from rosbags.highlevel import AnyReader
from scenes import SMALL, road_depth

from ros_road_depth.geometry.calibration import Calibration
from ros_road_depth.messages.frames import input_messages
from ros_road_depth.messages.poses import static_transform
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.recordings.bag_writer import new_bag
from ros_road_depth.recordings.simulation.drive import SimulatedDrive

MS, COMPARED = 10**6, ["fused/depth", "road/mask", "road/grid"]
CAMERA = ("odom", "left_info", "right_info", "right_image", "left_image")
# The camera's period, the LiDAR's offset, and by input its delay and the times at which it is missing.
RIGS = {
    "late LiDAR": (100, 10, {"points": 230}, {}),
    "late camera": (100, -20, dict.fromkeys(CAMERA, 130), {}),
    "fast camera": (33, 45, {"points": 60}, {}),
    "fast and late camera": (33, 12, dict.fromkeys(CAMERA, 70), {}),
    "missing messages": (100, 0, {"points": 30}, {"points": [200], "right_image": [400], "left_image": [600]}),
}


@pytest.fixture(scope="module")
def probe(ros, frame, tmp_path_factory):
    with Probe([*COMPARED, "road/status"]) as probe, pipeline_for(probe, frame, tmp_path_factory.mktemp("rig")):
        yield probe


@pytest.fixture(scope="module")
def frames():
    return [entry.load() for entry in SimulatedDrive(frames=5, camera=SMALL.resized(320, 104), beams=32, speed=2)]


def records_of(frames, start, period, offset, delays, missing):
    """(time of arrival, input, message), in order."""
    records = []
    for names, times in ((CAMERA, range(0, 801, period)), (["points"], range(offset, 790 + min(offset, 11), 100))):
        for index, time in enumerate(times):
            frame = frames[index % len(frames)]
            messages = input_messages(replace(frame, stamp=start + time * MS), Calibration())
            there = [name for name in names if time not in missing.get(name, ())]
            records += [(start + (time + delays.get(name, 0)) * MS, name, messages[name]) for name in there]
    return sorted(records, key=lambda record: record[0])


@pytest.mark.parametrize("rig", RIGS)
def test_nodes_and_run_make_the_same_frames(probe, frames, rig, tmp_path):
    start = (list(RIGS).index(rig) + 1) * 10**11
    records, offline = records_of(frames, start, *RIGS[rig]), defaultdict(dict)
    with new_bag(tmp_path / "in.mcap") as bag:
        bag.write_static([static_transform(Calibration(frames[0].lidar_to_camera), start)], records[0][0])
        for written, name, message in records:
            bag.write(INPUTS[name], message, written)
    assert road_depth("run", tmp_path / "in.mcap", "--out", tmp_path / "out.mcap") == 0
    with AnyReader([tmp_path / "out.mcap"]) as reader:
        for connection, stamp, raw in reader.messages():
            if (topic := connection.topic.removeprefix("/road_depth/")) in probe.outputs:
                offline[stamp][topic] = reader.deserialize(raw, connection.msgtype)
    # In the same order, but slowly, so that no frame gives way to a newer one on a busy machine.
    for _, name, message in records:
        probe.publishers[name].publish(message)
        probe.spin(lambda: False, 0.15 if name == "points" else 0.01)
    assert probe.spin(lambda: all(probe.received[stamp].keys() >= offline[stamp].keys() for stamp in offline))
    live = {stamp: got for stamp, got in probe.received.items() if abs(stamp - start) < 10**10 and got}
    assert sorted(live) == sorted(offline)
    assert len(live) in (8, 9)
    for stamp, expected in offline.items():
        assert live[stamp]["road/status"].status[0].message == expected["road/status"].status[0].message
        for topic in expected.keys() & COMPARED:
            np.testing.assert_array_equal(live[stamp][topic].data, expected[topic].data, f"{topic} at {stamp}")
