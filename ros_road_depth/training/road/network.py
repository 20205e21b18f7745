"""One road network, with three ways to fuse colour and geometry."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ros_road_depth.road.network_input import GEOMETRY_SHAPE
from ros_road_depth.training.layers import (
    convolution,
    doubled,
    mobile_stages,
    separable,
)
from ros_road_depth.training.road.propagation import Propagation
from ros_road_depth.training.road.teacher import LAYER_WIDTH

# Channels at 1/4, 1/8 and 1/16 of the image.
ENCODER_WIDTHS = (24, 40, 112)
DECODER_WIDTHS = (16, 32, 64)
_GEOMETRY = GEOMETRY_SHAPE[0]


class _Context(nn.Module):
    """Dilated layers at 1/32, whose view spans the whole image."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.shrink = convolution(width, 48, stride=2)
        self.layers = nn.ModuleList(convolution(48, 48, dilation=dilation) for dilation in (1, 2, 3))
        self.widen = convolution(48, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        context = self.shrink(features)
        for layer in self.layers:
            context = context + layer(context)
        return features + doubled(self.widen(context))


class _Merge(nn.Module):
    """One decoder step: coarser features join those of this scale."""

    def __init__(self, coarse: int, width: int) -> None:
        super().__init__()
        self.narrow, self.mix = convolution(coarse, width, 1), convolution(width, width)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.mix(doubled(self.narrow(coarse)) + fine)


class RoadNetwork(nn.Module):
    """Road logits at the geometry's size, from an image twice as large."""

    def __init__(self, design: str, pretrained: bool = False) -> None:
        """The designs that differ in their view or their context fuse as `sne` does."""
        super().__init__()
        self.design = design
        self.fusion = fusion = design if design in ("pyramid", "cross_fusion") else "sne"
        self.propagation = Propagation(DECODER_WIDTHS[2]) if design == "propagation" else nn.Identity()
        self.encoder = nn.ModuleList(mobile_stages(pretrained)[:3])
        quarter, eighth, sixteenth = ENCODER_WIDTHS
        fine, middle, coarse = DECODER_WIDTHS
        if fusion == "pyramid":
            self.pyramid = nn.ModuleList(convolution(_GEOMETRY, width) for width in DECODER_WIDTHS)
        else:
            first = nn.Sequential(convolution(_GEOMETRY, 16, stride=2), convolution(16, quarter))
            self.geometry = nn.ModuleList([first, separable(quarter, eighth, 2), separable(eighth, sixteenth, 2)])
        if fusion == "cross_fusion":
            self.exchange = nn.Parameter(torch.zeros(len(self.encoder), 2))
        if fusion == "sne":
            self.nested = _Merge(middle, fine)
        self.skips = nn.ModuleList(convolution(a, b, 1) for a, b in zip(ENCODER_WIDTHS, DECODER_WIDTHS, strict=True))
        self.context = _Context(coarse)
        self.to_eighth, self.to_quarter = _Merge(coarse, middle), _Merge(middle, fine)
        self.head = nn.Conv2d(fine, 4, 3, padding=1)
        self.imitation = nn.Conv2d(sixteenth + coarse, LAYER_WIDTH, 1)

    def forward(self, image: Tensor, geometry: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        """In training, also its guess at the teacher's features."""
        (fine, middle, coarse), encoded = self._encode(image, geometry)
        if self.fusion == "sne":
            # Dense skips: the last step also takes a shallow decoding of the two finer scales.
            fine = fine + self.nested(middle, fine)
        context = self.propagation(self.context(coarse))
        logits = functional.pixel_shuffle(self.head(self.to_quarter(self.to_eighth(context, middle), fine)), 2)
        return (logits, self.imitation(torch.cat([encoded, context], 1))) if self.training else logits

    def _encode(self, colour: Tensor, geometry: Tensor) -> tuple[list[Tensor], Tensor]:
        """What the decoder takes at each scale, and the colour encoder's last features."""
        scales = []
        for index, (stage, skip) in enumerate(zip(self.encoder, self.skips, strict=True)):
            colour = stage(colour)
            if self.fusion == "pyramid":
                geometry = functional.avg_pool2d(geometry, 2)
                scales.append(skip(colour) + self.pyramid[index](geometry))
                continue
            geometry = self.geometry[index](geometry)
            if self.fusion == "sne":
                colour = colour + geometry
                scales.append(skip(colour))
            else:
                to_colour, to_geometry = self.exchange[index].to(colour.dtype)
                colour, geometry = colour + to_colour * geometry, geometry + to_geometry * colour
                scales.append(skip(colour + geometry))
        return scales, colour
