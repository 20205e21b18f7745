"""The seeded, resumable training loop that every network uses."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from ros_road_depth.errors import InputError
from ros_road_depth.support.arrays import Array
from ros_road_depth.training.checkpoint import Checkpoint, read_checkpoint, write_checkpoint

SAVE_SECONDS = 30
Sample = tuple[Array, ...]


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    rate: float
    seed: int


def use_threads(count: int | None) -> None:
    """None leaves the choice to PyTorch."""
    if count:
        torch.set_num_threads(count)


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Without hardware for it, bfloat16 is far slower than float32."""
    return torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Small gradients would otherwise slow a CPU several times over."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_flushing_denormals()
def train(
    network: nn.Module,
    identity: dict[str, str],
    draw: Callable[[np.random.Generator, int], Sample],
    loss_of: Callable[..., Tensor],
    schedule: Schedule,
    path: Path,
) -> None:
    """Train until `path` holds the last step. Each step seeds itself, so a resumed run equals an unbroken one."""
    device = training_device()
    network.to(device).train()
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)
            slow_gradient = layer.groups > 1 and (layer.stride[0] > 1 or layer.kernel_size[0] > 3)
            if device.type == "cpu" and slow_gradient and layer.weight.requires_grad:
                layer.forward = partial(_in_float32, layer)
    optimiser = torch.optim.AdamW(network.parameters(), schedule.rate, weight_decay=0.02, fused=True)
    first = _resume(network, optimiser, identity, path)
    halved = has_bfloat16(device)

    def predict(*inputs: Tensor) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=halved):
            return network(*inputs)

    saved, mean_loss = time.monotonic(), 0.0
    progress = tqdm(range(first, schedule.steps), initial=first, total=schedule.steps, unit="step", mininterval=2)
    for step in progress:
        random = np.random.default_rng([schedule.seed, step])
        columns = zip(*(draw(random, step) for _ in range(schedule.batch)), strict=True)
        batch = [torch.from_numpy(np.stack(part)).to(device, memory_format=torch.channels_last) for part in columns]
        optimiser.param_groups[0]["lr"] = schedule.rate * _rate_factor(step, schedule.steps)
        loss = loss_of(predict, *batch)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0, error_if_nonfinite=True)
        optimiser.step()
        mean_loss += (loss.item() - mean_loss) / min(step - first + 1, 50)
        progress.set_postfix(loss=f"{mean_loss:.4f}", refresh=False)
        if step + 1 == schedule.steps or time.monotonic() - saved > SAVE_SECONDS:
            write_checkpoint(Checkpoint(identity, step + 1, network.state_dict(), optimiser.state_dict()), path)
            saved = time.monotonic()
    network.cpu().eval()


def _in_float32(layer: nn.Conv2d, features: Tensor) -> Tensor:
    """oneDNN has no fast bfloat16 gradient for strided or 5x5 depthwise layers."""
    with torch.autocast("cpu", enabled=False):
        return nn.Conv2d.forward(layer, features.float()).to(features.dtype)


def _rate_factor(step: int, steps: int) -> float:
    return min((step + 1) / (0.03 * steps + 1), 1) * (0.505 + 0.495 * math.cos(math.pi * step / steps))


def _resume(network: nn.Module, optimiser: torch.optim.Optimizer, identity: dict[str, str], path: Path) -> int:
    if not path.exists():
        return 0
    checkpoint = read_checkpoint(path)
    if checkpoint.identity != identity:
        raise InputError(f"{path} holds a run of {checkpoint.identity}, not {identity}: choose another --out")
    if checkpoint.weights.keys() != network.state_dict().keys():
        raise InputError(f"{path} is from another release: export it, and give that to --start with another --out")
    network.load_state_dict(checkpoint.weights)
    optimiser.load_state_dict(checkpoint.optimiser)
    return checkpoint.step
