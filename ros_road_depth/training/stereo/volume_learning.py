"""The loss and the export of the networks in volumes.py. They learn from the same crops as the compact GA-Net."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from ros_road_depth.training.export import contract, export
from ros_road_depth.training.layers import doubled
from ros_road_depth.training.stereo.compact import soft_argmin
from ros_road_depth.training.stereo.learning import FREE_SIZE, example_pair, level_loss


def volume_loss(predict: Callable[..., list[Tensor]], left: Tensor, right: Tensor, _: Tensor, label: Tensor) -> Tensor:
    stages = predict(left, right)
    truth, weight, visible = label.split(1, 1)
    reach = torch.arange(truth.shape[3], device=truth.device).clamp(max=2 * stages[0].shape[1] - 2)
    weight = weight * (truth <= reach) * (0.2 + 0.8 * visible)
    per_pixel = sum(0.5**age * level_loss(logits.float(), truth, 2) for age, logits in enumerate(reversed(stages)))
    return (weight * per_pixel).sum() / (weight.sum() + 1)


class _Deployed(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
        logits = doubled(self.network(left, right)[-1])
        level = soft_argmin(logits)
        near = (2 - (torch.arange(logits.shape[1]).reshape(-1, 1, 1) - level).abs()).clamp(0, 1)
        return 2 * level, (logits.softmax(1) * near).sum(1, keepdim=True)


def export_volume_network(design: str, network: nn.Module, path: Path) -> float:
    described = contract(left="BGR at half size, each channel standardised; sides divide by 8", right="as left")
    metadata = {"kind": "stereo", "design": design, "inputs": described}
    pair = example_pair()
    return export(_Deployed(network), pair, ["disparity", "confidence"], metadata, path, dict.fromkeys(pair, FREE_SIZE))
