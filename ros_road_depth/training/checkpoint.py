"""Training state on disk. Reading never runs pickled code."""

import pickle
from pathlib import Path
from typing import Any, NamedTuple

import torch

from ros_road_depth.errors import InputError


class Checkpoint(NamedTuple):
    identity: dict[str, str]
    step: int
    weights: dict[str, Any]
    optimiser: dict[str, Any]


def read_tensors(path: Path) -> Any:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError) as error:
        raise InputError(f"{path} is not a PyTorch file of plain tensors ({type(error).__name__})") from error


def read_checkpoint(path: Path) -> Checkpoint:
    content = read_tensors(path)
    if not isinstance(content, dict) or set(content) != set(Checkpoint._fields):
        raise InputError(f"{path} is not a checkpoint of road-depth train")
    return Checkpoint(**content)


def write_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    partial = path.with_name(f".{path.name}.partial")
    torch.save(checkpoint._asdict(), partial)
    partial.replace(path)
