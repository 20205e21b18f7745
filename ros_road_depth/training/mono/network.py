"""FCRN with a small encoder, or with ResNet-50 as published. Both give log depth and a sky logit at half size."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ros_road_depth.training.layers import ImagenetColours, convolution, imagenet_encoder, mobile_stages
from ros_road_depth.training.mono.layers import UpProjection

PUBLISHED_WIDTHS = (1024, 512, 256, 128, 64)
COMPACT_WIDTHS = (128, 64, 32, 16, 8)
TYPICAL_LOG_DEPTH = 2.8


class Fcrn(nn.Module):
    """The compact form adds skips from the encoder, which a decoder this narrow needs to find edges."""

    def __init__(self, encoder: str, pretrained: bool = False) -> None:
        super().__init__()
        self.design = encoder
        if encoder == "resnet50":
            resnet: Any = imagenet_encoder("resnet50.a1_in1k", pretrained)
            self.encoder = nn.ModuleList([nn.Sequential(ImagenetColours(), *resnet.children())])
            widths, deepest, skipped = PUBLISHED_WIDTHS, 2048, []
        else:
            self.encoder = nn.ModuleList(mobile_stages(pretrained))
            widths, deepest, skipped = COMPACT_WIDTHS, 160, [112, 40, 24]
        self.narrow = nn.Sequential(nn.Conv2d(deepest, widths[0], 1), nn.BatchNorm2d(widths[0]))
        self.rows = nn.Sequential(nn.Conv2d(1, 32, 1), nn.ReLU(), nn.Conv2d(32, widths[0], 1))
        self.projections = nn.ModuleList(UpProjection(*pair) for pair in pairwise(widths))
        self.skips = nn.ModuleList(convolution(*pair, 1) for pair in zip(skipped, widths[1:], strict=False))
        self.head = nn.Conv2d(widths[-1], 2, 3, padding=1, padding_mode="replicate")
        with torch.no_grad():
            self.head.weight.mul_(0.2)
            self.head.bias.copy_(torch.tensor([TYPICAL_LOG_DEPTH, -2]))

    def forward(self, image: Tensor) -> Tensor:
        scales = [image[:, :3]]
        for stage in self.encoder:
            scales.append(stage(scales[-1]))
        features = self.narrow(scales.pop()) + self.rows(10 * functional.avg_pool2d(image[:, 3:], 32))
        for index, projection in enumerate(self.projections):
            features = projection(features)
            if index < len(self.skips):
                features = features + self.skips[index](scales.pop())
        # bfloat16 holds a log depth only to about 1.5 %.
        with torch.autocast(image.device.type, enabled=False):
            return self.head(features.float())
