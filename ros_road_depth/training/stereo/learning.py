"""How the compact GA-Net learns: random crops, and the loss."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ros_road_depth.stereo.network_input import levels_input, standardised
from ros_road_depth.support.arrays import Array
from ros_road_depth.training.export import contract, example_image, export
from ros_road_depth.training.frames import pick
from ros_road_depth.training.loop import Sample
from ros_road_depth.training.stereo.compact import CompactGaNet, Estimate
from ros_road_depth.training.stereo.examples import StereoExample

CROP = (72, 256)
LEVELS = levels_input(56)
PHOTOMETRIC = 0.1
FREE_SIZE = {2: "height", 3: "width"}


def draw_stereo_sample(sources: Sequence[Sequence[StereoExample]], random: np.random.Generator, _step: int) -> Sample:
    source = pick(sources, random)
    example = pick(source, random)
    gamma, colours = np.exp(random.normal(0, 0.2)), random.permutation(3) if random.random() < 0.3 else np.arange(3)
    colours = colours[[0, 0, 0]] if random.random() < 0.15 else colours
    left, right = (standardised(_exposed(image, gamma, random))[colours] for image in (example.left, example.right))
    planes = np.concatenate([left, right, example.hint, example.label])
    planes = np.pad(
        planes, [(0, 0), *((0, max(side - has, 0)) for side, has in zip(CROP, planes.shape[1:], strict=True))]
    )
    # Crops go where the labels are.
    rows = planes[-2].sum(axis=1).astype(np.float64) + 1e-3
    top = np.clip(random.choice(len(rows), p=rows / rows.sum()) - random.integers(CROP[0]), 0, len(rows) - CROP[0])
    start = random.integers(planes.shape[2] - CROP[1] + 1)
    crop = planes[:, top : top + CROP[0], start : start + CROP[1]]
    return tuple(np.split(crop[:, ::-1] if random.random() < 0.1 else crop, [3, 6, 8]))


def _exposed(image: Array, gamma: float, random: np.random.Generator) -> Array:
    return cv2.LUT(image, (255 * (np.arange(256) / 255) ** (gamma * np.exp(random.normal(0, 0.04)))).astype(np.uint8))


def stereo_loss(predict: Callable[..., Estimate], left: Tensor, right: Tensor, hint: Tensor, label: Tensor) -> Tensor:
    estimate = predict(left, right, hint, torch.from_numpy(LEVELS)[None].to(left.device))
    truth, weight, visible = label.split(1, 1)
    columns = torch.arange(truth.shape[3], device=truth.device)
    weight = weight * (truth <= columns)
    error = (estimate.disparity - truth).abs()
    closeness = -((estimate.candidates - truth).abs().clamp(max=4) ** 2) / 1.5
    choice = -(estimate.choice.log_softmax(1) + closeness).logsumexp(1, keepdim=True)
    trusted = (error.detach() < 1.5) * visible
    per_pixel = (
        (0.2 + 0.8 * visible) * (choice + 0.5 * error.clamp(max=2))
        + 0.3 * functional.binary_cross_entropy_with_logits(estimate.confidence_logit, trusted, reduction="none")
        + 0.15 * (level_loss(estimate.coarse, truth, 4) + 2 * level_loss(estimate.middle, truth, 2))
    )
    return (weight * per_pixel).sum() / (weight.sum() + 1) + PHOTOMETRIC * _photometric(left, right, estimate)


def level_loss(logits: Tensor, truth: Tensor, scale: int) -> Tensor:
    """Cross-entropy against the two levels around each finer pixel's truth."""
    level = functional.pixel_unshuffle((truth / scale).clamp(0, logits.shape[1] - 1.001), scale)
    low, likelihoods = level.long(), logits.log_softmax(1)
    mixed = torch.lerp(likelihoods.gather(1, low), likelihoods.gather(1, low + 1), level - low)
    return -functional.pixel_shuffle(mixed, scale)


def _photometric(left: Tensor, right: Tensor, estimate: Estimate) -> Tensor:
    """Where the network is sure, the right image's detail should look like the left's once it is moved there."""
    left, right = (grey - functional.avg_pool2d(grey, 5, 1, 2) for grey in (left[:, 1:2], right[:, 1:2]))
    source = torch.arange(left.shape[3], device=left.device) - estimate.disparity
    low = source.detach().long().clamp(0, left.shape[3] - 2)
    moved = torch.lerp(right.gather(3, low), right.gather(3, low + 1), (source - low).clamp(0, 1))
    return ((moved - left).abs() * estimate.confidence_logit.detach().sigmoid() * (source > 0)).mean()


class _Deployed(nn.Module):
    def __init__(self, network: CompactGaNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, left: Tensor, right: Tensor, hint: Tensor, levels: Tensor) -> tuple[Tensor, Tensor]:
        estimate = self.network(left, right, hint, levels)
        return estimate.disparity, estimate.confidence_logit.sigmoid()


def example_pair() -> dict[str, Tensor]:
    scene = 4 * example_image(3, 48, 104) - 2
    return {"left": scene[..., :96], "right": scene[..., 8:]}


def export_compact(network: CompactGaNet, path: Path) -> float:
    hint = torch.cat([torch.full((1, 1, 48, 96), 8.0), torch.ones(1, 1, 48, 96)], 1)
    inputs = {
        **example_pair(),
        "hint": hint,
        "levels": torch.from_numpy(levels_input(24))[None],
    }
    described = contract(
        left="BGR at the census matcher's reduced size, each channel standardised; sides divide by 4",
        right="as left",
        hint="the census matcher's disparity with holes filled; 1 where it matched",
        levels="0, 1, 2, ... an odd count, one for every two pixels of disparity",
    )
    free = dict.fromkeys(("left", "right", "hint"), FREE_SIZE) | {"levels": {1: "levels"}}
    metadata = {"kind": "stereo", "design": "hrnet" if network.exchange else "compact", "inputs": described}
    return export(_Deployed(network), inputs, ["disparity", "confidence"], metadata, path, free)
