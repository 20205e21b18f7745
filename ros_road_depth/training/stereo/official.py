"""GA-Net-deep and GA-Net-11, for the authors' weights. Attribute names are those in their checkpoints."""

from collections import OrderedDict
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ros_road_depth.errors import InputError
from ros_road_depth.training.checkpoint import load_strictly, read_tensors
from ros_road_depth.training.export import contract, example_image, export
from ros_road_depth.training.stereo.aggregation import lga, sga

DISPARITIES = 192
_FEATURE_WIDTHS, _VOLUME_WIDTHS = (32, 48, 64, 96, 128), (32, 48, 64)


def _unit(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, axes: int = 2, relu: bool = True, up: bool = False
) -> nn.Sequential:
    if up:
        kind, size = (nn.ConvTranspose2d, (4, 4)) if axes == 2 else (nn.ConvTranspose3d, (3, 4, 4))
        conv = kind(inputs, outputs, size, 2, 1, bias=False)
    else:
        conv = (nn.Conv2d if axes == 2 else nn.Conv3d)(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    norm = (nn.BatchNorm2d if axes == 2 else nn.BatchNorm3d)(outputs)
    return nn.Sequential(OrderedDict(conv=conv, bn=norm, relu=nn.ReLU() if relu else nn.Identity()))


def _plain(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)


class _Resample(nn.Module):
    """Halve or double the size, then merge with what was there at that size."""

    def __init__(self, inputs: int, outputs: int, axes: int, up: bool, relu: bool = True) -> None:
        super().__init__()
        self.conv1 = _unit(inputs, outputs, stride=2, axes=axes, up=up)
        self.conv2 = _unit(2 * outputs, outputs, axes=axes, relu=relu)

    def forward(self, features: Tensor, earlier: Tensor) -> Tensor:
        return self.conv2(torch.cat([self.conv1(features), earlier], 1))


class _Hourglasses(nn.ModuleDict):
    """One or two trips down the scales and back, lettered a and b."""

    def __init__(self, widths: tuple[int, ...], trips: str, axes: int) -> None:
        super().__init__()
        self._depth, self._trips = len(widths) - 1, trips
        for trip in trips:
            for level, (fine, coarse) in enumerate(pairwise(widths), start=1):
                first = trip == "a"
                self[f"conv{level}{trip}"] = (
                    _unit(fine, coarse, 3, 2, axes) if first else _Resample(fine, coarse, axes, False)
                )
                self[f"deconv{level}{trip}"] = _Resample(coarse, fine, axes, True, relu=axes == 2 or level > 1)

    def travel(self, features: Tensor, guidance: dict[str, Tensor]) -> Tensor:
        """Each entry of `guidance` asks for SGA after the layer that it is named for."""

        def apply(name: str, *inputs: Tensor) -> Tensor:
            result = self[name](*inputs)
            return self["sga" + _SGA_AFTER[name]](result, guidance[name]) if name in guidance else result

        scales = {0: apply("conv_start", features)}
        for trip in self._trips:
            for level in range(1, self._depth + 1):
                scales[level] = apply(f"conv{level}{trip}", scales[level - 1], *[scales[level]] if trip == "b" else [])
            for level in range(self._depth, 0, -1):
                scales[level - 1] = apply(f"deconv{level}{trip}", scales[level], scales[level - 1])
        return scales[0]


# SGA layers 1 to 3 work at a third of the image's size, and 11 to 14 at a sixth. GA-Net-11 has the first four here.
_SGA_AFTER = {
    "conv_start": "1",
    "deconv1a": "2",
    "conv1a": "11",
    "deconv2a": "12",
    "deconv1b": "3",
    "conv1b": "13",
    "deconv2b": "14",
}


class _GuidedBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.bn_relu = nn.Sequential(nn.BatchNorm3d(channels), nn.ReLU())
        self.conv_refine = _unit(channels, channels, axes=3, relu=False)

    def forward(self, volume: Tensor, guidance: Tensor) -> Tensor:
        return (volume + self.conv_refine(self.bn_relu(sga(volume, guidance)))).relu()


class OfficialGaNet(nn.Module):
    def __init__(self, deep: bool) -> None:
        super().__init__()
        self._sites = dict(list(_SGA_AFTER.items())[: 7 if deep else 4])
        self._last = "disp2" if deep else "disp1"
        self.conv_start = nn.Sequential(_unit(3, 16), _unit(16, 32))
        self.conv_x, self.conv_y, self.conv_refine = _unit(32, 32), _unit(32, 32), _plain(32, 32)
        self.bn_relu = nn.Sequential(nn.BatchNorm2d(32), nn.ReLU())
        self.feature = _Hourglasses(_FEATURE_WIDTHS, "ab", 2)
        self.feature["conv_start"] = nn.Sequential(_unit(3, 32), _unit(32, 32, 5, 3), _unit(32, 32))
        self.cost_agg = _Hourglasses(_VOLUME_WIDTHS, "ab" if deep else "a", 3)
        self.cost_agg["conv_start"] = _unit(64, 32, axes=3, relu=False)
        self.guidance = nn.ModuleDict({"conv0": _unit(64, 16)})
        entries = {
            "1": nn.Sequential(_unit(16, 32, 5, 3), _unit(32, 32)),
            "11": nn.Sequential(_unit(32, 48, 3, 2), _unit(48, 48)),
        }
        for number in self._sites.values():
            width = 32 if len(number) == 1 else 48
            self.guidance["conv" + number] = entries.get(number) or _unit(width, width)
            self.guidance["weight_sg" + number] = _plain(width, 4 * 5 * width)
            self.cost_agg["sga" + number] = _GuidedBlock(width)
        for name in ("weight_lg1", "weight_lg2"):
            self.guidance[name] = nn.Sequential(_unit(16, 16), _plain(16, 75))
        # The checkpoints also hold the heads that only training reads, and in the deep one a layer that nothing does.
        for head in range(3 if deep else 2):
            self.cost_agg[f"disp{head}"] = nn.ModuleDict({"conv32x1": nn.Conv3d(32, 1, 3, padding=1, bias=False)})
        if deep:
            self.cost_agg["deconv0b"] = _Resample(8, 8, 3, True)

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        features = self.feature.travel(left, {})
        enlarged = functional.interpolate(self.conv_refine(features), scale_factor=3.0, mode="bilinear")
        full_size = guide = self.guidance["conv0"](torch.cat([self.conv_start(left), self.bn_relu(enlarged)], 1))
        weights = {}
        for layer, number in sorted(self._sites.items(), key=lambda site: int(site[1])):
            guide = self.guidance["conv" + number](guide)
            weights[layer] = self.guidance["weight_sg" + number](guide)
        volume = self.cost_agg.travel(
            _pair_up(self.conv_x(features), self.conv_y(self.feature.travel(right, {}))), weights
        )
        cost = self.cost_agg[self._last]["conv32x1"](volume)
        cost = functional.interpolate(cost, (DISPARITIES + 1, left.shape[2], left.shape[3]), mode="trilinear")[:, 0]
        likelihood = (-lga(cost, self.guidance["weight_lg1"](full_size))).softmax(1)
        likelihood = functional.normalize(lga(likelihood, self.guidance["weight_lg2"](full_size)), p=1, dim=1)
        return (likelihood * torch.arange(DISPARITIES + 1.0).reshape(-1, 1, 1)).sum(1, keepdim=True)


def _pair_up(left: Tensor, right: Tensor) -> Tensor:
    """Each left feature beside the right one d columns away; zeros where that is out of view."""
    sources = torch.arange(left.shape[3]) - torch.arange(DISPARITIES // 3 + 1)[:, None]
    seen = (sources >= 0).to(left.dtype)[:, None]
    return torch.cat([left[:, :, None] * seen, right[..., sources.clamp(min=0)].transpose(2, 3) * seen], 1)


def load_official_ganet(path: Path) -> OfficialGaNet:
    content = read_tensors(path)
    tensors = content.get("state_dict", content) if isinstance(content, dict) else None
    if not isinstance(tensors, dict):
        raise InputError(f"{path} holds no dictionary of weights")
    tensors = {str(name).removeprefix("module."): tensor for name, tensor in tensors.items()}
    network = OfficialGaNet(deep=any(name.startswith("cost_agg.sga3.") for name in tensors))
    load_strictly(network, tensors, path)
    return network


def export_official_ganet(network: OfficialGaNet, path: Path) -> float:
    scene = 4 * example_image(3, 48, 104) - 2
    described = contract(
        left="RGB, each channel standardised, padded at the top and left to a multiple of 48", right="as left"
    )
    free = {name: {2: "height", 3: "width"} for name in ("left", "right")}
    metadata = {"kind": "stereo", "design": "official", "inputs": described}
    return export(network, {"left": scene[..., :96], "right": scene[..., 8:]}, ["disparity"], metadata, path, free)
