from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("torch")

from scenes import SMALL, configured, iou, relative_error, road_depth, write_benchmark_folder

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.transforms import transformed
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.labels import kitti_road_label
from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.recordings.simulation.world import World
from ros_road_depth.road.boosted_crf import step_of
from ros_road_depth.training import frames
from ros_road_depth.training.fusion.learning import FEATURES, READINGS, fit
from ros_road_depth.training.fusion.truth import accumulated
from ros_road_depth.training.road import ground_samples
from ros_road_depth.training.road.boosting import boost


def test_boosting_finds_the_band_that_is_road_and_ignores_noise():
    useful, noise = np.random.default_rng(0).random((2, 5000))
    road = np.abs(useful - 0.5) < 0.2
    useful[:500] = np.nan
    tables = boost({"useful": useful, "noise": noise}, road, 20)
    span, votes = tables["useful"]
    assert np.mean((np.array(votes)[step_of(useful[500:], *span)] > 0) == road[500:]) > 0.96
    assert "noise" not in tables or np.abs(tables["noise"][1]).max() < 1


def test_the_fusion_learns_to_choose_the_reading_that_a_feature_names():
    random = np.random.default_rng(0)
    features, readings = random.uniform(-1, 1, (4000, FEATURES)), random.uniform(5, 30, (4000, READINGS))
    truth = np.where(features[:, 0] > 0, readings[:, 1], readings[:, 4])
    layers = fit(np.column_stack([features, readings, truth, np.ones(4000)]).astype(np.float32), 300)
    hidden, output = (np.array(layers[name]) for name in ("hidden", "output"))
    logits = np.maximum(features @ hidden[:, :-1].T + hidden[:, -1], 0) @ output[:, :-1].T + output[:, -1]
    assert np.mean(logits[:, :READINGS].argmax(axis=1) == np.where(features[:, 0] > 0, 1, 4)) > 0.95


def test_neighbouring_scans_are_laid_on_the_same_ground():
    drive = SimulatedDrive(frames=11, camera=SMALL.resized(64, 32), beams=32, world=World(((0.0, 0.0),)))
    loaded = [entry.load() for entry in drive]
    x, y, z = transformed(accumulated(loaded, 5), drive.camera_to_world(5) @ drive.lidar_to_camera).T
    assert np.abs(z[(np.abs(y) < 1) & (x < 17)]).max() < 0.03
    crate = (np.abs(y + 2.4) < 0.2) & (z > 0.2) & (z < 0.5) & (np.abs(x - 19) < 1)
    assert np.abs(x[crate] - 19).max() < 0.1


@pytest.mark.parametrize(("kind", "method"), [("geometric", "geometric"), ("boosted", "boosted_crf")])
def test_a_method_without_a_network_takes_the_weights_that_train_fits(data, tmp_path, monkeypatch, kind, method):
    monkeypatch.setattr(frames, "MAX_FRAMES", 6)
    monkeypatch.setattr(ground_samples, "SAMPLES", 5000)
    folder, weights = data / "kitti_road/train", tmp_path / f"{kind}.json"
    assert road_depth("train", kind, folder, "--out", tmp_path) == 0
    frame = next(frame for frame in frames.Source(str(folder)).frames() if frame.rig)
    own, shipped = (
        Pipeline(configured(road__method=method, **{f"road.{kind}_weights": path}))(frame).road
        for path in (weights, "")
    )
    assert iou(own.mask, kitti_road_label(folder, frame.name).road) > 0.7
    assert not np.array_equal(own.probability, shipped.probability)
    fitted = weights.read_bytes()
    assert road_depth("train", kind, folder, "--out", tmp_path) == 2
    assert weights.read_bytes() == fitted


def test_the_fusion_takes_the_model_that_train_fits(frame, truth, tmp_path, monkeypatch):
    drive = SimulatedDrive(frames=11, camera=SMALL.resized(320, 104))
    monkeypatch.setattr("ros_road_depth.tools.cli.options.recording_of", lambda *_: drive)
    monkeypatch.setattr("ros_road_depth.training.fusion.learning.STEPS", 100)
    assert road_depth("train", "fusion", "simulated", "--out", tmp_path) == 0
    own = Pipeline(configured(fusion__model=tmp_path / "fusion.json"))(frame).fused.depth
    assert relative_error(own, truth.depth) < 0.01
    assert not np.array_equal(own, Pipeline()(frame).fused.depth, equal_nan=True)


@pytest.mark.parametrize(("kind", "cause"), [("fusion", "no drive of over 10"), ("geometric", "no labelled stereo")])
def test_an_input_that_lacks_what_a_fit_needs_is_named(drive, tmp_path, capsys, kind, cause):
    folder = write_benchmark_folder(tmp_path / "frames", replace(drive, frames=1))
    assert road_depth("train", kind, folder, "--out", tmp_path / "out") == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("content", ["", "[1]", '{"hidden": [[1]], "output": [[1]]}', '{"prior": NaN, "curves": {}}'])
@pytest.mark.parametrize(
    ("setting", "method"),
    [("fusion.model", "network"), ("road.geometric_weights", "geometric"), ("road.boosted_weights", "boosted_crf")],
)
def test_a_file_of_another_layout_is_refused(tmp_path, setting, method, content):
    (path := tmp_path / "weights.json").write_text(content)
    with pytest.raises(InputError, match="is not a model from road-depth train"):
        Pipeline(configured(road__method=method, **{setting: path}))
