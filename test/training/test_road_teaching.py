from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import configured, iou, road_depth, texture, write_benchmark_folder

torch = pytest.importorskip("torch")

from ros_road_depth.errors import InputError
from ros_road_depth.recordings.labels import kitti_road_label
from ros_road_depth.road.stage import RoadStage
from ros_road_depth.support.files import read_image, write_png
from ros_road_depth.support.resources import shipped
from ros_road_depth.training.checkpoint import read_checkpoint
from ros_road_depth.training.export import weights_of
from ros_road_depth.training.road import learning, teacher, weather
from ros_road_depth.training.road.examples import RoadExample
from ros_road_depth.training.road.pictures import pictures_of

SEEDS = st.integers(0, 2**32 - 1)


@pytest.fixture(scope="module")
def dinov2():
    try:
        teacher.dino_features(texture(20, 20))
    except InputError as error:
        pytest.skip(str(error))
    return teacher.Teacher(shipped("models/teacher_dinov2.onnx"))


def test_the_teacher_finds_the_road_at_night(dinov2, data):
    folder = data / "roads/night"
    label, lesson = kitti_road_label(folder, "000"), dinov2(read_image(folder / "image_2/000.jpg"))
    assert iou((lesson.probability > 127) & label.valid, label.road & label.valid) > 0.75


def test_the_network_adapts_to_plain_pictures_with_a_teacher_of_ones_own(dinov2, drive, frame, truth, tmp_path):
    folder = write_benchmark_folder(tmp_path / "frames", replace(drive, frames=1), labelled=True)
    briefly = "--steps", 2, "--batch", 2, "--out", tmp_path / "road"
    assert road_depth("train", "teacher", folder, *briefly, "--steps", 20, "--out", tmp_path / "teacher") == 0
    assert (
        road_depth("train", "road", folder / "image_2", *briefly, "--teacher", tmp_path / "teacher/teacher.onnx") == 0
    )
    road = RoadStage(configured(road__model=tmp_path / "road/road.onnx"))(frame.left, frame.camera, None)
    assert iou(road.mask, truth.road) > 0.85
    # Only the imitation of the teacher's features gives this layer a gradient.
    checkpoint = read_checkpoint(tmp_path / "road/checkpoint.pt")
    assert checkpoint.optimiser["state"][max(checkpoint.optimiser["state"])]["exp_avg"].abs().max() > 0
    stored = weights_of(tmp_path / "road/road.onnx")["head.weight"]
    assert torch.equal(stored, checkpoint.weights["head.weight"].half())


def test_a_teacher_that_cannot_be_downloaded_names_the_one_that_needs_no_download(monkeypatch):
    def offline(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr(teacher, "_backbone", teacher._backbone.__wrapped__)
    monkeypatch.setattr(teacher.timm, "create_model", offline)
    with pytest.raises(InputError, match=r"no network.*--teacher geometric"):
        teacher.dino_features(texture(20, 20))


def test_public_label_colours_are_read(tmp_path):
    pair = np.zeros((32, 64, 3), np.uint8)
    pair[:8, 32:], pair[8:16, 32:], pair[16:28, 32:] = (180, 130, 70), (232, 35, 244), (120, 70, 140)
    (tmp_path / "city").mkdir()
    write_png(tmp_path / "city/1.png", pair)
    ((image, label, _),) = pictures_of(f"cityscapes:{tmp_path / 'city'}")
    assert image.shape == (32, 32, 3)
    sky, pavement, road, bonnet = rows = [4, 12, 20, 30]
    assert [row for row in rows if label.road[row].all()] == [road]
    assert [row for row in rows if label.valid[row].all()] == [sky, pavement, road]
    assert not label.valid[bonnet].any()
    (trail := tmp_path / "trails/0").mkdir(parents=True)
    write_png(trail / "rgb.jpg", texture(1, 3))
    write_png(trail / "labels.png", np.array([[(153, 176, 178), (30, 76, 156), (0, 255, 128)]], np.uint8))
    assert next(pictures_of(str(trail.parent)))[1].road.tolist() == [[True, True, False]]
    with pytest.raises(InputError, match="not a square picture"):
        next(pictures_of(f"cityscapes:{trail}"))


@given(SEEDS, st.integers(0, 56))
def test_weather_is_seeded_and_leaves_a_picture_wherever_the_road_is(seed, top):
    image, road = texture(56, 96), np.zeros((56, 96), np.float32)
    road[top:, 20:70] = 1
    with np.errstate(all="raise", under="ignore"):
        one, other = (weather.weathered(image, road, np.random.default_rng(seed)) for _ in range(2))
    assert np.array_equal(one, other)
    assert (one.shape, one.dtype) == (image.shape, np.uint8)
    assert one.std() > 1


@given(SEEDS)
def test_a_wet_road_mirrors_what_stands_beyond_it(seed):
    picture, road = np.full((56, 96, 3), 80, np.float32), np.zeros((56, 96), np.float32)
    picture[:28, 20:40], road[28:] = 255, 1
    street = weather.Street(road, 28, (np.arange(56, dtype=np.float32)[:, None] - 28) / 28)
    wet = weather.wetted(picture, street, np.random.default_rng(seed))
    assert wet[32:, 26:34].mean() > wet[32:, 66:74].mean() + 5
    assert np.allclose(wet[:24], picture[:24], atol=0.01)


@given(SEEDS)
def test_the_teachers_features_move_with_the_label(seed):
    label = np.full((224, 384, 2), 255, np.uint8)
    label[:, :144, 0] = 0
    features = np.where(label[8::16, 8::16, :1], 2, 1).astype(np.float16).repeat(teacher.LAYER_WIDTH, axis=2)
    example = RoadExample(texture(224, 384), label, [], features=features)
    _, _, (road, weight), moved = learning.draw_road_sample([[example]], np.random.default_rng(seed), 0)
    seen = weight[8::16, 8::16] == 1
    assert np.mean(moved[0][seen] == 1 + (road[8::16, 8::16][seen] > 0.5)) > 0.9


@given(SEEDS)
def test_puddles_change_only_the_pixels_that_they_are_said_to_cover(seed):
    image, road = texture(56, 96), np.zeros((56, 96), np.float32)
    road[28:] = 1
    painted, water = weather.flooded(image, road, np.random.default_rng(seed))
    assert np.array_equal(painted[water == 0], image[water == 0])
    assert not water[:10].any()
