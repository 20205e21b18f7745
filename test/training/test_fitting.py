import numpy as np
import pytest

pytest.importorskip("torch")

from scenes import SMALL

from ros_road_depth.geometry.transforms import transformed
from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.recordings.simulation.world import World
from ros_road_depth.road.boosted_crf import step_of
from ros_road_depth.training.fusion.__main__ import FEATURES, READINGS, fit
from ros_road_depth.training.fusion.truth import accumulated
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
    frames = [entry.load() for entry in drive]
    x, y, z = transformed(accumulated(frames, 5), drive.camera_to_world(5) @ drive.lidar_to_camera).T
    assert np.abs(z[(np.abs(y) < 1) & (x < 17)]).max() < 0.03
    crate = (np.abs(y + 2.4) < 0.2) & (z > 0.2) & (z < 0.5) & (np.abs(x - 19) < 1)
    assert np.abs(x[crate] - 19).max() < 0.1
