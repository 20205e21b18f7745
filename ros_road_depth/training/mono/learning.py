"""How the monocular network learns: random views, and the loss."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ros_road_depth.mono.network_input import FOCAL, mono_input
from ros_road_depth.training.export import contract, example_image, export
from ros_road_depth.training.frames import pick
from ros_road_depth.training.lighting import relight
from ros_road_depth.training.loop import Sample
from ros_road_depth.training.mono.examples import MonoExample
from ros_road_depth.training.mono.layers import berhu

# Height and width. Batches take turns between wide and tall views.
VIEWS = ((128, 416), (192, 320), (128, 416), (160, 320))


def draw_mono_sample(sources: Sequence[Sequence[MonoExample]], random: np.random.Generator, step: int) -> Sample:
    """A zoomed view is labelled as a nearer scene, since the network takes every image for one focal length."""
    source = pick(sources, random)
    example, (height, width) = pick(source, random), VIEWS[step % len(VIEWS)]
    camera = example.camera
    zoom = np.exp(random.uniform(-0.12, 0.25)) * max(height * camera.fy / (camera.height * FOCAL) / 1.1, 1)
    down = camera.fy / FOCAL / zoom
    across = down * np.exp(random.normal(0, 0.04)) * random.choice([-1, 1])
    x = camera.width / 2 + random.uniform(-1, 1) * (abs(camera.width - width * abs(across)) / 2 + 8)
    y = camera.height / 2 + random.uniform(-1, 1) * (abs(camera.height - height * down) / 2 + 5)
    roll = random.normal(0, 0.015)
    linear = np.array([[across, -roll * down], [roll * across, down]])
    view = np.column_stack([linear, (x, y) - linear @ (width / 2, height / 2)])
    image = cv2.warpAffine(
        example.image,
        view,
        (width, height),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    label = cv2.warpAffine(
        example.label.astype(np.float32), view, (width, height), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    )
    label[..., 0] -= np.log(zoom)
    principal_row = height / 2 + (camera.cy - y) / down
    # No camera is mounted quite level.
    principal_row += random.normal(0, 1.5)
    return mono_input(relight(image, random) if random.random() < 0.7 else image, principal_row), label.transpose(
        2, 0, 1
    )


def mono_loss(predict: Callable[..., Tensor], image: Tensor, label: Tensor) -> Tensor:
    """berHu on log depth, so that near and far count by their relative error."""
    log_depth, sky = functional.interpolate(predict(image).float(), scale_factor=2.0, mode="bilinear").unbind(1)
    true_log_depth, depth_weight, true_sky, sky_weight = label.unbind(1)
    return berhu(log_depth - true_log_depth, depth_weight) + 0.5 * functional.binary_cross_entropy_with_logits(
        sky, true_sky, sky_weight
    )


def export_mono(network: nn.Module, path: Path, size: tuple[int, int] | None = None, focal: float = FOCAL) -> float:
    """Without a `size`, the model takes any whose sides divide by 32."""
    width, height = size or (160, 96)
    image = example_image(4, height, width) * torch.tensor([255, 255, 255, 0.3]).reshape(4, 1, 1)
    described = contract(image="BGR in 0-255, resized towards the focal length given; each row's angle below the axis")
    metadata = {"kind": "mono", "design": str(network.design), "focal": str(focal), "inputs": described}
    return export(
        network,
        {"image": image},
        ["log_depth_and_sky"],
        metadata,
        path,
        None if size else {"image": {2: "height", 3: "width"}},
    )
