"""A teacher for unlabelled frames: a frozen DINOv2, which has seen all weathers, and a small head that finds road."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import timm
import torch
from torch import nn

from ros_road_depth.errors import InputError
from ros_road_depth.settings import ComputeSettings
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.inference import Model
from ros_road_depth.training.export import contract, example_image, export
from ros_road_depth.training.layers import ImagenetColours
from ros_road_depth.training.loop import has_bfloat16, training_device

BACKBONE = "vit_small_patch14_dinov2.lvd142m"
# One patch for each of the road network's cells at 1/16.
PATCHES, PATCH_PIXELS = (24, 14), 14
LAYERS, LAYER_WIDTH = (8, 11), 384
FEATURE_SHAPE = (len(LAYERS) * LAYER_WIDTH, *PATCHES[::-1])
LOGITS_A_PATCH = 4


class Lesson(NamedTuple):
    """An 8-bit road probability at the image's size, and the last layer's features, channels last."""

    probability: Array
    features: Array


@cache
def _backbone() -> Any:
    try:
        size = [PATCH_PIXELS * side for side in PATCHES[::-1]]
        network = timm.create_model(BACKBONE, pretrained=True, img_size=size)
    except Exception as error:  # the hub's errors share no base class
        raise InputError(
            f"the teacher needs timm's {BACKBONE}, which could not be downloaded ({error}); "
            "with LiDAR or stereo, --teacher geometric needs no download"
        ) from error
    device = training_device()
    return network.eval().to(device, torch.bfloat16 if has_bfloat16(device) else torch.float32)


@torch.no_grad()
def dino_features(image: Array) -> Array:
    """FEATURE_SHAPE in half precision, for an 8-bit BGR image of any size."""
    small = cv2.resize(image, [PATCH_PIXELS * side for side in PATCHES], interpolation=cv2.INTER_AREA)
    colours, network = ImagenetColours()(torch.from_numpy(small).permute(2, 0, 1)[None].float()), _backbone()
    layers = network.forward_intermediates(colours.to(network.cls_token), LAYERS, norm=True, intermediates_only=True)
    return torch.cat(layers, 1)[0].half().cpu().numpy()


class TeacherHead(nn.Sequential):
    def __init__(self, width: int = 128) -> None:
        hidden, output = nn.Conv2d(FEATURE_SHAPE[0], width, 1), nn.Conv2d(width, LOGITS_A_PATCH**2, 3, padding=1)
        super().__init__(hidden, nn.ReLU(), output, nn.PixelShuffle(LOGITS_A_PATCH))


def export_teacher(head: TeacherHead, path: Path) -> float:
    metadata = {"kind": "teacher", "design": "dinov2", "inputs": contract(features=f"layers {LAYERS} of {BACKBONE}")}
    return export(head, {"features": example_image(*FEATURE_SHAPE)}, ["logits"], metadata, path, half=True)


class Teacher:
    def __init__(self, head: Path) -> None:
        self._head = Model(head, "teacher", lambda _: {"features": FEATURE_SHAPE}, ComputeSettings(provider="cpu"))

    def __call__(self, image: Array) -> Lesson:
        features = dino_features(image)
        logits = self._head(features=features.astype(np.float32))[0][0]
        probability = 127.5 + 127.5 * np.tanh(cv2.resize(logits, image.shape[1::-1]) / 2)
        return Lesson(probability.round().astype(np.uint8), features[-LAYER_WIDTH:].transpose(1, 2, 0).copy())
