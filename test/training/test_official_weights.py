"""Importing the authors' checkpoints, on files of the same layout with random values."""

from pathlib import Path

import numpy as np
import pytest
from scenes import SMALL, configured, road_depth, texture

torch = pytest.importorskip("torch")

from ros_road_depth.mono.stage import MonoStage
from ros_road_depth.stereo.network import NetworkMatcher
from ros_road_depth.training.mono.official import NYU_FOCAL, OfficialFcrn, official_name
from ros_road_depth.training.stereo.official import OfficialGaNet, load_official_ganet


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def ganet_weights(deep):
    torch.manual_seed(0)
    return {f"module.{name}": tensor for name, tensor in OfficialGaNet(deep).state_dict().items()}


@pytest.mark.parametrize(("deep", "parameters"), [(True, 6_580_112), (False, 4_483_728)])
def test_both_ganets_load_whole_and_have_the_upstream_size(tmp_path, deep, parameters):
    weights = ganet_weights(deep)
    torch.save({"epoch": 10, "state_dict": weights}, tmp_path / "official.pth")
    network = load_official_ganet(tmp_path / "official.pth")
    assert sum(parameter.numel() for parameter in network.parameters()) == parameters
    assert all(torch.equal(tensor, weights[f"module.{name}"]) for name, tensor in network.state_dict().items())


def test_an_exported_ganet_serves_as_the_backend_at_another_size(tmp_path):
    torch.save({"state_dict": ganet_weights(False)}, tmp_path / "official.pth")
    assert (
        road_depth("export", "ganet", "--checkpoint", tmp_path / "official.pth", "--out", tmp_path / "ganet.onnx") == 0
    )
    match = NetworkMatcher(configured(stereo__model=tmp_path / "ganet.onnx"))(texture(50, 230), texture(50, 230), 100)
    assert match.pixels.shape == match.confidence.shape == (50, 230)
    # Random weights favour no disparity, so their mean is near the middle of 0 to 192.
    assert np.nanmedian(np.abs(match.pixels)) == pytest.approx(96, abs=15)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda w, _: w.pop("module.conv_x.conv.weight"), "conv_x.conv.weight is missing"),
        (lambda w, _: w.update({"module.extra": torch.zeros(1)}), "extra is unexpected"),
        (lambda w, _: w.update({"module.conv_refine.weight": torch.zeros(2)}), "has the shape (2,)"),
        (lambda w, path: w.update(trap=Trap(path)), "plain tensors"),
    ],
)
def test_a_ganet_checkpoint_that_does_not_fit_is_refused(tmp_path, capsys, spoil, cause):
    weights = ganet_weights(False)
    spoil(weights, tmp_path / "ran")
    torch.save({"state_dict": weights}, tmp_path / "official.pth")
    assert (
        road_depth("export", "ganet", "--checkpoint", tmp_path / "official.pth", "--out", tmp_path / "ganet.onnx") == 2
    )
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["official.pth"]


def test_fcrns_layers_carry_the_releases_names():
    names = {
        "encoder.layer1.0.downsample.0": "res2a_branch1",
        "encoder.layer3.5.bn2": "bn4f_branch2b",
        "projections.0.main.phases.2": "layer2x_br1_ConvB",
        "projections.3.shortcut.norm": "layer16x_br2_BN",
        "projections.1.conv": "layer4x_Conv",
    }
    assert {ours: official_name(ours) for ours in names} == names


def test_an_exported_fcrn_gives_metres_scaled_by_the_focal_length(tmp_path):
    layers = {}
    for name, layer in OfficialFcrn().named_modules():
        if isinstance(layer, torch.nn.Conv2d):
            biases = {} if layer.bias is None else {"biases": layer.bias.detach().numpy()}
            layers[official_name(name)] = {"weights": layer.weight.detach().permute(2, 3, 1, 0).numpy(), **biases}
        elif isinstance(layer, torch.nn.BatchNorm2d):
            ones = np.ones(layer.num_features, np.float32)
            layers[official_name(name)] = {"scale": ones / 2, "offset": 0 * ones, "mean": 0 * ones, "variance": ones}
    layers["ConvPred"]["biases"][:] = 5
    np.save(tmp_path / "NYU.npy", layers)
    assert road_depth("export", "fcrn", "--checkpoint", tmp_path / "NYU.npy", "--out", tmp_path / "fcrn.onnx") == 0
    depth = MonoStage(configured(mono__model=tmp_path / "fcrn.onnx"))(texture(*SMALL.shape), SMALL)
    assert np.median(depth) == pytest.approx(5 * SMALL.resized(304, 228).fy / NYU_FOCAL, rel=0.05)


def test_an_npy_file_runs_no_code_and_must_be_whole(tmp_path, capsys):
    for layers, cause in [
        ({"conv1": Trap(tmp_path / "ran")}, "only arrays"),
        ({"conv1": {"biases": np.zeros(64)}}, "missing"),
    ]:
        np.save(tmp_path / "NYU.npy", layers)
        assert road_depth("export", "fcrn", "--checkpoint", tmp_path / "NYU.npy", "--out", tmp_path / "fcrn.onnx") == 2
        assert cause in capsys.readouterr().err
    assert not (tmp_path / "ran").exists()
