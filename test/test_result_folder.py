import csv
import io
import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypcd4 import PointCloud
from scenes import results_in, road_depth, table_in, texture, write_plain_folder

from ros_road_depth.geometry.transforms import transformed
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.cloud_files import pcd_of, read_cloud
from ros_road_depth.recordings.own_files import is_ours, signed
from ros_road_depth.recordings.result_files import OFFERED, SUFFIXES
from ros_road_depth.recordings.result_journal import Journal
from ros_road_depth.recordings.result_table import failed_row, table_of
from ros_road_depth.recordings.result_writer import chosen_topics
from ros_road_depth.recordings.sources import open_recording
from ros_road_depth.support.files import png_of, read_image, write_png

QUICK = "--topics", "lidar/depth"


@pytest.fixture(scope="module")
def original(drive, tmp_path_factory):
    return write_plain_folder(tmp_path_factory.mktemp("results") / "rig", {"a": drive.frame(0), "b": drive.frame(1)})


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "rig")


@pytest.fixture(scope="module")
def everything(original):
    assert road_depth("run", original, "--out", original.parent / "all", "--topics", "all") == 0
    return original.parent / "all"


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_the_grid_the_obstacles_and_the_table_are_the_pipelines(original, everything, frame):
    result, row = Pipeline()(next(iter(open_recording(str(original)))).load()), table_in(everything)[0]
    assert set(results_in(everything)) == {"frames.csv"} | {
        f"{topic.replace('/', '_')}/{name}{suffix}" for topic, suffix in SUFFIXES.items() for name in "ab"
    }
    grid, obstacles = read_image(everything / "road_grid/a.png", 0), read_cloud(everything / "road_obstacles/a.pcd")
    np.testing.assert_array_equal(grid.view(np.int8)[::-1, ::-1].T, result.grid.cells)
    rows, columns = ((np.array([40, 15]) - obstacles[:, :2]) / 0.2).astype(int).T
    assert len(obstacles) == len(result.obstacles) > 100
    # The street's walls stand right on the border between two cells.
    assert cv2.dilate(np.uint8(grid == 100), np.ones((3, 3)))[rows, columns].all()
    place = PointCloud.from_path(everything / "road_obstacles/a.pcd").metadata.viewpoint[:3]
    assert np.linalg.norm(obstacles - place, axis=1) == pytest.approx(
        np.linalg.norm(result.obstacles, axis=1), abs=0.01
    )
    ground = transformed(read_cloud(everything / "terrain_ground/a.pcd"), frame.lidar_to_camera)
    np.testing.assert_allclose(ground, transformed(result.terrain.ground, frame.lidar_to_camera))
    assert (row["frame"], row["status"], row["problems"]) == ("a", "full", "")
    assert float(row["road_share"]) == pytest.approx(np.mean(result.road.mask > 0), abs=1e-4)
    assert float(row["nearest_obstacle"]) == pytest.approx(np.hypot(*obstacles[:, :2].T).min(), abs=0.02)


@pytest.mark.parametrize(
    ("topic", "stages"),
    [
        ("lidar/depth", "lidar"),
        ("mono/depth", "mono"),
        ("terrain/ground", "terrain"),
        ("fused/depth", "lidar stereo fusion"),
        ("road/mask", "lidar stereo fusion terrain road"),
    ],
)
def test_topics_choose_what_is_computed_and_change_no_pixel(original, everything, tmp_path, topic, stages):
    assert road_depth("run", original, "--out", tmp_path, "--topics", topic) == 0
    assert set(json.loads((tmp_path / "timing.json").read_text())) == {"health", *stages.split()}
    files = results_in(tmp_path)
    del files["frames.csv"]
    assert len(files) == 2 and files.items() <= results_in(everything).items()
    assert [(row["status"], row["problems"]) for row in table_in(tmp_path)] == [("full" * ("road" in stages), "")] * 2


def test_topics_are_named_singly_or_by_group_and_a_slip_is_named(original, tmp_path, capsys):
    chosen = chosen_topics("/road_depth/road/mask, lidar,road_grid", OFFERED)
    assert set(chosen) == {"road/mask", "lidar/depth", "lidar/sparse_depth", "road/grid"}
    assert road_depth("run", original, "--out", tmp_path / "out", "--topics", "road/msk") == 2
    assert "the nearest is road/mask" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("change", ["rig.yaml", "camera.yaml", "mounting.yaml", "image", "option", "topics", "input"])
def test_a_folder_of_another_run_is_refused_and_left_alone(folder, original, frame, tmp_path, capsys, change):
    shutil.copy(folder / "rig.yaml", folder / "mounting.yaml")
    *mounting, camera = (folder / "rig.yaml").read_text().splitlines()
    (folder / "camera.yaml").write_text(camera.removeprefix("camera: "))
    (folder / "rig.yaml").write_text("\n".join([*mounting, "camera: camera.yaml"]))
    options = ["--out", tmp_path / "out", "--calibration", folder / "mounting.yaml", *QUICK]
    assert road_depth("run", folder, *options) == 0
    before = results_in(tmp_path / "out")
    if change.endswith("yaml"):
        append(folder / change, "\n# measured again")
    if change == "image":
        write_png(folder / "images/b.png", frame.left)
    options += {"option": ["--points", "/roof"], "topics": ["--topics", "lidar"]}.get(change, [])
    source = original if change == "input" else folder
    assert road_depth("run", source, *options) == 2
    cause = {"image": "b.png has changed", "option": "points topic"}.get(change, change)
    assert cause in capsys.readouterr().err.partition("another run")[2]
    assert results_in(tmp_path / "out") == before
    assert road_depth("run", source, *options, "--overwrite") == 0


def test_a_failed_frame_stays_failed_until_it_is_mended(folder, original, tmp_path):
    (folder / "clouds/a.npy").write_bytes(b"junk")
    command = "run", folder, "--out", tmp_path / "out", "--topics", "fused/depth"
    assert [road_depth(*command), road_depth(*command)] == [1, 1]
    assert ["a.npy" in row["problems"] for row in table_in(tmp_path / "out")] == [True, False]
    written = (tmp_path / "out/fused_depth/b.png").stat().st_mtime_ns
    shutil.copy(original / "clouds/a.npy", folder / "clouds")
    assert road_depth(*command) == 0
    assert [row["problems"] for row in table_in(tmp_path / "out")] == ["", ""]
    assert (tmp_path / "out/fused_depth/b.png").stat().st_mtime_ns == written


def test_overwrite_removes_all_that_a_run_wrote_and_nothing_else(original, everything, tmp_path):
    out = shutil.copytree(everything, tmp_path / "out")
    write_png(out / "road_mask/a.png", texture(40, 40))
    shutil.copy(out / "road_grid/a.png", out / "road_grid/best.png")
    append(out / "road_obstacles/b.pcd", "edited")
    own = {name: results_in(out)[name] for name in ("road_mask/a.png", "road_grid/best.png", "road_obstacles/b.pcd")}
    assert road_depth("run", original, "--out", out, "--topics", "road/mask", "--overwrite") == 1
    assert set(results_in(out)) == {*own, "road_mask/b.png", "frames.csv"}
    assert own.items() <= results_in(out).items()
    assert "a.png is not of an earlier run" in table_in(out)[0]["problems"]


@pytest.mark.parametrize("name", ["timing.json", "frames.csv"])
@pytest.mark.parametrize("after_a_run", [False, True])
def test_a_users_own_text_file_survives(original, everything, tmp_path, capsys, name, after_a_run):
    if after_a_run:
        shutil.copytree(everything, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_text('{"road": 1}')
    assert road_depth("run", original, "--out", tmp_path, "--overwrite") == 2
    assert f"{name} is not of an earlier run" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == '{"road": 1}'


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_a_folder_of_an_earlier_release_is_replaced_only_with_overwrite(original, tmp_path, version):
    for name in ("road_mask/old.png", "fused_depth/old.png", "road_mask/own.png", "road_grid/old.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_png(tmp_path / name, texture(40, 40))
    (tmp_path / ".run.json").write_text(json.dumps({"version": version, "input": str(original)}))
    (tmp_path / "timing.json").write_text('{"lidar": 5.1, "road": 16.0}')
    assert road_depth("run", original, "--out", tmp_path, *QUICK) == 2
    assert road_depth("run", original, "--out", tmp_path, *QUICK, "--overwrite") == 0
    left = {"road_mask/own.png", "road_grid/old.png", "lidar_depth/a.png", "lidar_depth/b.png", "frames.csv"}
    assert set(results_in(tmp_path)) == left


def test_an_interrupted_drive_ends_with_the_files_of_an_unbroken_one(drive, original, tmp_path, monkeypatch):
    whole = type(drive).frame

    def load(self, index):
        if index == stop_at:
            raise KeyboardInterrupt
        return whole(self, index)

    monkeypatch.setattr("ros_road_depth.tools.offline.open_recording", lambda *_: replace(drive, frames=3))
    monkeypatch.setattr(type(drive), "frame", load)
    command, stop_at = ("run", original, "--topics", "road", "--out"), 2
    assert road_depth(*command, tmp_path / "broken") == 130
    assert len(table_in(tmp_path / "broken")) == 2
    append(tmp_path / "broken/.frames.jsonl", '\n{"row": {"fra')
    stop_at = None
    assert road_depth(*command, tmp_path / "broken") == road_depth(*command, tmp_path / "whole") == 0
    assert results_in(tmp_path / "broken") == results_in(tmp_path / "whole")
    stop_at = 0
    assert road_depth(*command, tmp_path / "broken") == 0


def test_two_runs_never_write_to_one_folder(original, tmp_path, capsys):
    with Journal(tmp_path).locked():
        assert road_depth("run", original, "--out", tmp_path, *QUICK) == 2
    assert "another run is writing" in capsys.readouterr().err


@given(st.sampled_from([".png", ".pcd"]), st.integers(0, 10**6), st.integers(1, 255))
def test_any_edit_makes_a_file_the_users(tmp_path, suffix, place, flip):
    path = tmp_path / f"a{suffix}"
    content = bytearray(signed(png_of(texture(8, 8)) if suffix == ".png" else pcd_of(np.eye(3)), path))
    path.write_bytes(content)
    assert is_ours(path)
    content[33 + place % (len(content) - 33)] ^= flip
    path.write_bytes(content)
    assert not is_ours(path)


@given(st.text("=+-@;,\"' \t\r\na°", min_size=1), st.sampled_from(",;"))
def test_no_text_in_the_table_becomes_a_formula(text, delimiter):
    table = table_of([failed_row(text, text)]).decode()
    cells = [cell for row in csv.reader(io.StringIO(table, newline=""), delimiter=delimiter) for cell in row]
    assert not any(cell.strip().startswith(tuple("=+-@")) for cell in cells)
    (row,) = csv.DictReader(io.StringIO(table, newline=""))
    assert row["frame"].replace("'", "") == text.replace("'", "")
