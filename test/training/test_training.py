from dataclasses import replace

import numpy as np
import pytest
from scenes import configured, iou, relative_error, road_depth, texture, write_benchmark_folder

torch = pytest.importorskip("torch")

from ros_road_depth.pipeline import Pipeline
from ros_road_depth.stereo.holes import occluded, seen_from_left
from ros_road_depth.support.resources import shipped
from ros_road_depth.training import loop
from ros_road_depth.training.export import weights_of
from ros_road_depth.training.mono.network import Fcrn
from ros_road_depth.training.stereo.synthetic import synthetic_pair


@pytest.fixture(scope="module")
def unlabelled(drive, tmp_path_factory):
    return write_benchmark_folder(tmp_path_factory.mktemp("training") / "frames", replace(drive, frames=2))


def adapted(kind, folder, out, frame, *options, **changes):
    assert road_depth("train", kind, folder, "--out", out, "--steps", 2, "--batch", 2, *options) == 0
    return Pipeline(configured(**{f"{kind}.model": out / f"{kind}.onnx"}, **changes), always_mono=True)(frame)


@pytest.mark.parametrize("design", ["sne", "cross_fusion", "pyramid"])
def test_the_road_network_adapts_with_the_geometric_teacher(unlabelled, frame, truth, tmp_path, design):
    road = adapted("road", unlabelled, tmp_path, frame, "--design", design, "--teacher", "geometric").road
    assert iou(road.mask, truth.road) > 0.85
    assert not np.array_equal(road.probability, Pipeline(configured(road__method=design))(frame).road.probability)


def test_the_road_network_learns_a_users_labels_from_the_camera_alone(drive, frame, truth, tmp_path, capsys):
    folder = write_benchmark_folder(tmp_path / "frames", replace(drive, frames=1), labelled=True)
    for path in (*folder.glob("image_3/*"), *folder.glob("velodyne/*")):
        path.unlink()
    assert iou(adapted("road", folder, tmp_path / "out", frame).road.mask, truth.road) > 0.85
    assert (
        road_depth("export", "mono", "--checkpoint", tmp_path / "out/checkpoint.pt", "--out", tmp_path / "m.onnx") == 2
    )
    assert "of a road model, not a mono model" in capsys.readouterr().err
    start, mean = shipped("models/road_sne.onnx"), tmp_path / "mean.onnx"
    checkpoint = tmp_path / "out/checkpoint.pt"
    assert road_depth("export", "road", "--checkpoint", checkpoint, "--average-with", start, "--out", mean) == 0
    before, between, after = (weights_of(path)["head.bias"] for path in (start, mean, tmp_path / "out/road.onnx"))
    assert torch.equal(between, (before + after) / 2)
    assert not torch.equal(before, after)
    (folder / "gt_image_2/000000.png").unlink()
    assert road_depth("train", "road", folder, "--out", tmp_path / "other", "--teacher", "geometric") == 2
    assert "has no label" in capsys.readouterr().err


def test_ganet_adapts_to_pairs_without_any_truth(drive, frame, truth, tmp_path):
    folder = write_benchmark_folder(tmp_path / "frames", replace(drive, frames=1))
    (folder / "velodyne/000000.bin").unlink()
    assert (
        relative_error(
            adapted("stereo", folder, tmp_path / "out", frame, stereo__backend="ganet").stereo.depth, truth.depth
        )
        < 0.03
    )


def test_the_monocular_network_learns_a_recording(unlabelled, frame, truth, tmp_path):
    before = relative_error(Pipeline(always_mono=True)(frame).mono, truth.depth)
    assert relative_error(adapted("mono", unlabelled, tmp_path, frame, "--steps", 25).mono, truth.depth) < before


def test_the_published_fcrn_has_its_papers_size_and_halves_the_image():
    network = Fcrn("resnet50").eval()
    assert sum(parameter.numel() for parameter in network.parameters()) == pytest.approx(63.6e6, rel=0.005)
    assert network(torch.zeros(1, 4, 64, 96)).shape == (1, 2, 32, 48)


def test_a_synthetic_pair_matches_at_its_own_disparity():
    left, right, disparity, covered = synthetic_pair([texture(200, 300)], np.random.default_rng(1))
    seen = ~occluded(disparity, 1.0) & ~seen_from_left(covered, disparity)
    right_error, wrong_error = (
        np.abs(seen_from_left(right[..., 1], disparity + off) - left[..., 1].astype(int))[seen] for off in (0, 4)
    )
    assert np.median(right_error) < 0.5 * np.median(wrong_error)


def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_SECONDS", -1)

    def run(name, stop_at=None):
        def draw(random, step):
            if step == stop_at:
                raise KeyboardInterrupt
            return (random.random((2, 4, 4), np.float32),)

        torch.manual_seed(0)
        network = torch.nn.Conv2d(2, 1, 3)
        loop.train(
            network,
            {},
            draw,
            lambda predict, x: predict(x).float().square().mean(),
            loop.Schedule(6, 2, 0.1, 5),
            tmp_path / name,
        )
        return network.weight

    with pytest.raises(KeyboardInterrupt):
        run("broken", stop_at=3)
    assert torch.equal(run("broken", stop_at=1), run("whole"))
