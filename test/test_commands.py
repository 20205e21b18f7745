import json
import shutil
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import iou, relative_error, road_depth, write_benchmark_folder

from ros_road_depth.recordings.result_picture import BAR, CELL_COLOURS, OBSTACLE_COLOUR, STATUS_COLOURS, VIEW
from ros_road_depth.support.files import read_fixed_point, to_fixed_point
from ros_road_depth.support.pictures import fitted

FOLDERS = {"lidar_depth", "stereo_disparity", "mono_depth", "fused_depth", "road_probability", "road_mask"}


@pytest.fixture(scope="module")
def folder(drive, tmp_path_factory):
    return write_benchmark_folder(
        tmp_path_factory.mktemp("commands") / "frames", replace(drive, frames=2), labelled=True
    )


def test_run_writes_kittis_formats(folder, frame, truth, tmp_path):
    assert road_depth("run", folder, "--out", tmp_path) == 0
    assert {path.name for path in tmp_path.iterdir()} == FOLDERS | {
        "timing.json",
        "frames.csv",
        ".run.json",
        ".frames.jsonl",
    }
    assert set(json.loads((tmp_path / "timing.json").read_text())) == {
        "health",
        "lidar",
        "terrain",
        "stereo",
        "mono",
        "fusion",
        "road",
        "grid",
    }
    assert relative_error(read_fixed_point(tmp_path / "fused_depth/000000.png"), truth.depth) < 0.01
    assert (
        relative_error(
            frame.rig.focal_baseline / read_fixed_point(tmp_path / "stereo_disparity/000000.png"), truth.depth
        )
        < 0.02
    )
    assert iou(cv2.imread(str(tmp_path / "road_mask/000000.png"), 0), truth.road) > 0.9


def test_sixteen_bits_never_wrap():
    assert to_fixed_point(np.array([1.5, 255.9, 300, np.nan, np.inf, -1])).tolist() == [384, 65510, 0, 0, 0, 0]


def test_run_uses_only_the_sensors_named_and_keeps_earlier_results(folder, tmp_path, capsys):
    assert road_depth("run", folder, "--out", tmp_path, "--sensors", "camera,lidar") == 0
    assert not (tmp_path / "stereo_disparity").exists()
    assert road_depth("run", folder, "--out", tmp_path) == 2
    assert "results of another run" in capsys.readouterr().err
    assert road_depth("run", folder, "--out", tmp_path, "--overwrite") == 0


def test_run_resumes_where_it_stopped(folder, tmp_path):
    assert road_depth("run", folder, "--out", tmp_path) == 0
    first, second = sorted(tmp_path.glob("road_mask/*.png"))
    written, content = first.stat().st_mtime_ns, second.read_bytes()
    second.unlink()
    assert road_depth("run", folder, "--out", tmp_path) == 0
    assert (first.stat().st_mtime_ns, second.read_bytes()) == (written, content)


def test_a_bad_frame_is_named_and_the_others_are_done(folder, tmp_path, capsys):
    broken = shutil.copytree(folder, tmp_path / "broken")
    (broken / "image_2/000000.png").write_bytes(b"")
    assert road_depth("run", broken, "--out", tmp_path / "out") == 1
    assert "000000.png is not a whole PNG" in capsys.readouterr().err
    assert [path.name for path in (tmp_path / "out/road_mask").iterdir()] == ["000001.png"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["eval", "nowhere"], "does not exist"),
        (["eval", "."], "is not a KITTI raw drive"),
        (["eval", "--set", "road.methd=x"], "nearest is road.method"),
        (["eval", "--set", "road.method"], "SECTION.NAME=VALUE"),
        (["eval", "--sensors", "radar"], "no sensor 'radar'"),
        (["nodes", "--calibration", "none.yaml"], "none.yaml"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(arguments, cause, capsys):
    assert road_depth(*arguments) == 2
    assert cause in capsys.readouterr().err


def test_eval_scores_a_users_labels(folder, capsys):
    assert road_depth("eval", folder, "--json") == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["road_image"]["max_f"] > 95
    assert figures["lidar_against_stereo"]["mask_iou"] > 0.93


def test_eval_reports_grid_errors_by_range_on_the_simulated_drive(drive, monkeypatch, capsys):
    monkeypatch.setattr("ros_road_depth.recordings.sources.open_recording", lambda *_: drive)
    assert road_depth("eval", "--json") == 0
    band = json.loads(capsys.readouterr().out)["grid_10_to_20_m"]
    assert band["falsely_free"] < 0.005 * band["free"]
    assert band["falsely_blocked"] < 0.1 * band["blocked"]


def test_bench_gives_every_method_in_the_unit(folder, capsys):
    assert road_depth("bench", folder, "--json") == 0
    rows = json.loads(capsys.readouterr().out)
    assert {"stereo sgbm", "stereo ganet", "lidar ip_basic", "road geometric", "mono", "fusion"} <= set(rows)
    assert all(row["U"] == pytest.approx(row["ms"] / rows["U"]["ms"]) for row in rows.values())


def test_demo_leaves_a_picture_of_the_road_and_a_video(folder, drive, tmp_path):
    subprocess.run([sys.executable, "-m", "ros_road_depth", "demo", folder, "--out", tmp_path], check=True, timeout=300)
    picture = cv2.imread(str(tmp_path / "demo.png")).astype(int)
    overlay, depth = np.vsplit(picture[BAR:, : VIEW[0]], 2)
    road = fitted(np.dstack([drive.truth(1).road] * 3).astype(np.uint8), VIEW)[..., 0] > 0
    assert np.mean((overlay[..., 1] - overlay[..., 2])[road] > 50) > 0.9
    assert depth[road].any(axis=1).mean() > 0.9
    assert tuple(picture[0, 0]) in (STATUS_COLOURS["full"], STATUS_COLOURS["degraded"])
    for colour in (CELL_COLOURS[0], OBSTACLE_COLOUR):
        assert (picture[BAR:, VIEW[0] :] == colour).all(axis=2).mean() > 0.002
    assert cv2.VideoCapture(str(tmp_path / "demo.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) > 3


BREADTH = """
from ros_road_depth.tools.cli.main import main
from ros_road_depth.tools.evaluation import breadth
breadth.RIGS = [(breadth.KITTI_CAMERA.resized(192, 64), 16)]
breadth.THREADS, breadth.RUN_FRAMES, breadth.LIVE_PASSES = [2], 4, 5
main(["bench", "--breadth", "--json"])
"""


def test_breadth_times_every_interface():
    output = subprocess.check_output([sys.executable, "-c", BREADTH], timeout=400)
    rows = {name.removeprefix("192x64, 16 beams, threads 2: "): row for name, row in json.loads(output).items()}
    assert {"fusion", "stereo gcnet", "road boosted_crf", "run from a folder", "run from a bag"} <= set(rows)
    assert rows["topics"]["frames"] == 20
    assert rows["topics, one process"]["memory_pss_mb"] < 0.6 * rows["topics"]["memory_pss_mb"]
