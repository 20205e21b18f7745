"""FCRN as its authors released it, and their `.npy` weights."""

import pickle
import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ros_road_depth.errors import InputError
from ros_road_depth.training.checkpoint import load_strictly
from ros_road_depth.training.layers import imagenet_encoder
from ros_road_depth.training.mono.layers import UpProjection
from ros_road_depth.training.mono.network import PUBLISHED_WIDTHS

# NYU Depth's camera, at the half size that the weights were trained on.
NYU_FOCAL = 259.4
_PARAMETERS = {
    "conv": {"weight": "weights", "bias": "biases"},
    "norm": {"weight": "scale", "bias": "offset", "running_mean": "mean", "running_var": "variance"},
}


class OfficialFcrn(nn.Module):
    design = "official"

    def __init__(self) -> None:
        super().__init__()
        resnet: Any = imagenet_encoder("resnet50", pretrained=False)
        resnet.conv1 = nn.Conv2d(3, 64, 7, 2, 3)
        # TensorFlow pads only the bottom and right of an even side.
        resnet.maxpool = nn.MaxPool2d(3, 2, ceil_mode=True)
        for block in (resnet.layer2[0], resnet.layer3[0], resnet.layer4[0]):
            block.conv1.stride, block.conv2.stride = (2, 2), (1, 1)
        self.encoder = resnet
        self.narrow = nn.Sequential(nn.Conv2d(2048, PUBLISHED_WIDTHS[0], 1), nn.BatchNorm2d(PUBLISHED_WIDTHS[0]))
        self.projections = nn.Sequential(*(UpProjection(*pair, top_left=True) for pair in pairwise(PUBLISHED_WIDTHS)))
        self.head = nn.Conv2d(PUBLISHED_WIDTHS[-1], 1, 3, padding=1)
        for layer in self.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eps = 1e-4

    def forward(self, image: Tensor) -> Tensor:
        """These weights know no sky, so only what they put at no distance at all is marked unknown."""
        depth = self.head(self.projections(self.narrow(self.encoder(image[:, :3].flip(1))[-1]))).relu()
        return torch.cat([depth.clamp(min=0.01).log(), 0.01 - depth], 1)


def official_name(module: str) -> str:
    """The release's name for one of our layers."""
    fixed = {
        "encoder.conv1": "conv1",
        "encoder.bn1": "bn_conv1",
        "narrow.0": "layer1",
        "narrow.1": "layer1_BN",
        "head": "ConvPred",
    }
    if module in fixed:
        return fixed[module]
    if match := re.fullmatch(r"encoder\.layer(\d)\.(\d)\.(conv|bn|downsample\.)(\d)", module):
        stage, block, kind, number = match.groups()
        branch = "1" if kind == "downsample." else "2" + "abc"[int(number) - 1]
        convolution = kind == "conv" or (kind, number) == ("downsample.", "0")
        return f"{'res' if convolution else 'bn'}{int(stage) + 1}{'abcdef'[int(block)]}_branch{branch}"
    _, level, *parts = module.split(".")
    names = {"main": "br1", "shortcut": "br2", "conv": "Conv", "norm": "BN", "phases": "Conv"}
    # A, B, C, D are the 3x3, 2x3, 3x2 and 2x2 kernels.
    return f"layer{2 << int(level)}x" + "".join(
        "ACBD"[int(part)] if part.isdigit() else "_" + names[part] for part in parts
    )


def load_official_fcrn(path: Path) -> OfficialFcrn:
    network = OfficialFcrn()
    ours = {
        f"{official_name(name)}/{theirs}": f"{name}.{own}"
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Conv2d | nn.BatchNorm2d)
        for own, theirs in _PARAMETERS["conv" if isinstance(layer, nn.Conv2d) else "norm"].items()
        if getattr(layer, own) is not None
    }
    tensors = {
        name: torch.tensor(a.transpose(3, 2, 0, 1) if a.ndim == 4 else a) for name, a in _read_arrays(path).items()
    }
    load_strictly(network, tensors, path, ours)
    return network


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        allowed = {"_reconstruct": np.empty(0).__reduce__()[0], "ndarray": np.ndarray, "dtype": np.dtype}
        if module.split(".")[0] == "numpy" and name in allowed:
            return allowed[name]
        if (module, name) == ("_codecs", "encode"):
            return lambda text, _: text.encode("latin1")
        raise pickle.UnpicklingError(f"it would load {module}.{name}, and only arrays are read")


def _read_arrays(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            np.lib.format.read_magic(file)
            np.lib.format.read_array_header_1_0(file)
            layers = _ArraysOnly(file, encoding="latin1").load().item()
            return {
                f"{layer}/{name}": np.asarray(a, np.float32) for layer, own in layers.items() for name, a in own.items()
            }
        except (pickle.UnpicklingError, ValueError, EOFError, AttributeError, TypeError) as error:
            raise InputError(f"{path} is not FCRN's .npy dictionary of weights: {error}") from error
