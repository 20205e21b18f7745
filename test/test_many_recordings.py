import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import results_in, road_depth, write_plain_folder
from std_msgs.msg import Header

from ros_road_depth.recordings.bag_writer import new_bag
from ros_road_depth.recordings.collection import folders_for, recordings_in
from ros_road_depth.tools.job import Tally

FRAMES = 8


@pytest.fixture(scope="module")
def fleet(drive, tmp_path_factory):
    fleet = tmp_path_factory.mktemp("many") / "fleet"
    for index, name in enumerate(["monday", "tuesday"]):
        write_plain_folder(fleet / name, dict.fromkeys(map(str, range(FRAMES)), drive.frame(index)))
    (fleet / "broken.mcap").write_bytes(b"junk")
    return fleet


@pytest.fixture(scope="module")
def alone(fleet):
    for name in ("monday", "tuesday"):
        assert road_depth("run", fleet / name, "--out", fleet.parent / "alone" / name) == 0
    return results_in(fleet.parent / "alone")


@contextmanager
def midway(fleet, out, *options):
    """The command in a process of its own, once it has written a frame."""
    command = [sys.executable, "-m", "ros_road_depth", "run", fleet, "--out", out, *options]
    with psutil.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        while run.poll() is None and not any(out.glob("*/road_mask/1.png")):
            time.sleep(0.01)
        yield run


def write_bag(path, start):
    with new_bag(path) as bag:
        for tenth in range(20):
            bag.write("/header", Header(), (10 * start + tenth) * 10**8)


def test_without_workers_a_broken_recording_is_reported_and_dask_is_not_needed(
    fleet, alone, tmp_path, monkeypatch, capsys
):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "ros_road_depth.tools.fleet.cluster", raising=False)
    assert road_depth("run", fleet, "nowhere", "--out", tmp_path) == 1
    said = capsys.readouterr()
    assert "broken.mcap cannot be read" in said.err and "nowhere does not exist" in said.err
    assert said.out.endswith(f"2 of 4 recordings and {2 * FRAMES} of {2 * FRAMES} frames had no error\n")
    assert results_in(tmp_path) == alone
    assert road_depth("run", fleet / "monday", "--out", tmp_path / "monday", "--workers", 2) == 0
    assert road_depth("run", fleet, "--out", tmp_path, "--workers", 2) == 2
    assert "install the 'cluster' extra" in capsys.readouterr().err


def test_local_workers_listen_on_loopback_and_a_killed_one_loses_nothing(fleet, alone, tmp_path):
    with midway(fleet, tmp_path, "--workers", "2", "--overwrite") as run:
        family, first = [run, *run.children(recursive=True)], next(tmp_path.glob("*/road_mask/0.png"))
        assert {one.laddr.ip for each in family for one in each.net_connections() if one.status == "LISTEN"} == {
            "127.0.0.1"
        }
        written, journal = first.stat().st_mtime_ns, str(first.parents[1] / ".frames.jsonl")
        next(each for each in family if journal in [file.path for file in each.open_files()]).kill()
        summary, errors = run.communicate(timeout=300)
    assert (run.returncode, "2 of 3 recordings" in summary) == (1, True), errors
    assert results_in(tmp_path) == alone
    assert first.stat().st_mtime_ns == written


def test_an_interrupt_stops_a_clusters_work_and_the_same_command_resumes(fleet, alone, tmp_path):
    from ros_road_depth.tools.fleet.cluster import local_client

    with local_client(1) as client:
        options = "--scheduler", client.scheduler.address
        with midway(fleet, tmp_path, *options) as run:
            os.killpg(run.pid, signal.SIGINT)
            assert run.wait(60) == 130
        while client.run(lambda dask_worker: dask_worker.state.executing_count).popitem()[1]:
            time.sleep(0.05)
        assert len(results_in(tmp_path)) < len(alone)
        assert road_depth("run", fleet, "--out", tmp_path, *options) == 1
    assert results_in(tmp_path) == alone


def test_a_recording_that_kills_its_worker_is_reported_and_the_others_finish(tmp_path, monkeypatch, capsys):
    import dask

    def deadly(job, _):
        return os._exit(1) if job.source.endswith("b") else Tally(frames=1)

    monkeypatch.setattr("ros_road_depth.tools.fleet.cluster.on_worker", deadly)
    with dask.config.set({"distributed.scheduler.allowed-failures": 0}):
        assert road_depth("run", "a", "b", "c", "--out", tmp_path, "--workers", 1) == 1
    said = capsys.readouterr()
    assert "b: every worker that took it died" in said.err and "2 of 3 recordings" in said.out


@pytest.mark.parametrize(
    ("starts", "count"),
    [
        ({"x_0": 1, "x_1": 3, "x_2": 5}, 1),
        ({"x_0": 1, "x_1": None}, 1),
        ({"only": 1}, 1),
        ({"x_0": 1, "x_1": 1}, 2),
        ({"x_0": 1, "x_1": 60}, 2),
        ({"monday": 1, "tuesday": None}, 2),
    ],
)
def test_a_split_bag_is_one_recording_and_other_bags_are_many(tmp_path, starts, count):
    for name, start in starts.items():
        write_bag(tmp_path / f"{name}.mcap", start) if start else (tmp_path / f"{name}.mcap").write_bytes(b"cut")
    assert recordings_in(tmp_path, tmp_path / "out") == ([tmp_path] if count == 1 else sorted(tmp_path.iterdir()))


def test_nested_bags_go_by_their_file_or_by_rosbag2s_folder(tmp_path):
    for name in ("car/monday.mcap", "tuesday/tuesday_0.mcap"):
        write_bag(tmp_path / name, 1)
    assert recordings_in(tmp_path, tmp_path / "out") == [tmp_path / "car/monday.mcap", tmp_path / "tuesday"]


def test_inputs_with_one_name_get_a_folder_each_and_keep_it(frame, tmp_path):
    first = write_plain_folder(tmp_path / "fleet/car1/day", {"a": frame})
    (tmp_path / "fleet/car1/circle").symlink_to(tmp_path / "fleet")
    command = "run", tmp_path / "fleet", "--out", (out := tmp_path / "fleet/out"), "--topics", "lidar/depth"
    assert road_depth(*command) == 0
    second = shutil.copytree(first, tmp_path / "fleet/car2/day")
    assert road_depth(*command) == 0
    own, other = sorted(out.iterdir())
    assert (own.name, other.name[:9]) == ("day", "day-car2-")
    assert folders_for([second], out) == {second: other}


@given(st.lists(st.tuples(st.sampled_from("xy"), st.sampled_from("aAb"), st.sampled_from(["", ".mcap", ".db3.zstd"]))))
def test_no_two_inputs_share_a_folder_whatever_their_order(tmp_path, parts):
    paths = [Path(tmp_path, folder, name + suffix) for folder, name, suffix in parts]
    folders = folders_for(paths, tmp_path / "out")
    assert len({folder.name.casefold() for folder in folders.values()}) == len(set(paths))
    assert folders == folders_for(reversed(paths), tmp_path / "out")
