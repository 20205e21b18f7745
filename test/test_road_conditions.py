"""The default road network away from dry daytime streets. The limits guard against regressions."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import configured

from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.labels import kitti_road_label
from ros_road_depth.recordings.sources import open_recording
from ros_road_depth.tools.evaluation.evaluate import evaluate
from ros_road_depth.tools.evaluation.measures import overlap, overlap_counts
from ros_road_depth.training.road import weather

SETTINGS = configured(mono__model="none")
LEAST_IOU = {"night": 81, "rain": 85, "snow": 82, "fog": 89, "low_camera": 93, "country": 95}


def test_the_mask_holds_in_every_condition(data):
    folders = [data / "roads" / name for name in LEAST_IOU]
    masks = {path.name: evaluate(open_recording(str(path)), path, SETTINGS, None)["road_mask"] for path in folders}
    print(masks)
    assert [name for name, mask in masks.items() if mask["iou_percent"] < LEAST_IOU[name]] == []
    assert np.mean([mask["precision_percent"] for mask in masks.values()]) > 93


ERASED = pytest.mark.xfail(strict=True, reason="the obstacle rule takes some reflections for pits")


@pytest.mark.parametrize(
    ("sensor", "effect"),
    [
        ("lidar", weather.darkened),
        ("lidar", weather.wetted),
        ("stereo", weather.darkened),
        pytest.param("stereo", weather.wetted, marks=ERASED),
    ],
)
def test_depth_does_not_spoil_a_dark_or_wet_road(data, sensor, effect):
    folder, pipeline, counts = data / "kitti_road/val", Pipeline(SETTINGS), []
    for seed, entry in enumerate(open_recording(str(folder))):
        if sensor not in (frame := entry.load()).sensors:
            continue
        label = kitti_road_label(folder, frame.name)
        left, right = (
            weather.weathered(image, label.road.astype(np.float32), np.random.default_rng(seed), [effect])
            for image in (frame.left, frame.right)
        )
        frame = replace(frame, left=left, right=right)
        counts.append([overlap_counts(pipeline(frame.only([name])).road.mask, *label) for name in (sensor, "camera")])
    with_depth, alone = (overlap(part)["iou_percent"] for part in np.sum(counts, axis=0))
    print(f"{sensor}, {effect.__name__}: {with_depth:.1f}, and {alone:.1f} with the camera alone")
    assert with_depth >= alone


@pytest.mark.parametrize("sensor", ["camera", "lidar"])
def test_a_brick_road_is_road_and_its_brick_pavement_is_not(data, sensor):
    frame = next(iter(open_recording(str(data / "rigs/delft")))).load()
    mask = Pipeline(SETTINGS)(frame.only([sensor])).road.mask > 0
    assert mask[1050:1200, 100:1200].mean() > 0.99
    assert mask[1050:1130, 1600:].mean() < 0.01
