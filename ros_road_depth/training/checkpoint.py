"""Training state on disk. Reading never runs pickled code."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn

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


def load_strictly(
    network: nn.Module, tensors: Mapping[str, Any], path: Path, names: Mapping[str, str] | None = None
) -> None:
    """Every tensor must be there, in its shape, and no other. `names` maps the file's names to the network's."""
    state = network.state_dict()
    names = names or {name: name for name in state}
    # Batch counters hold nothing that inference needs, and older files lack them.
    wanted, given = ({name for name in keys if not name.endswith("num_batches_tracked")} for keys in (names, tensors))
    problems = [f"{name} is missing" for name in sorted(wanted - given)]
    problems += [f"{name} is unexpected" for name in sorted(given - wanted)]
    for name in sorted(wanted & given):
        shape, needed = tuple(getattr(tensors[name], "shape", ())), tuple(state[names[name]].shape)
        if shape != needed:
            problems.append(f"{name} has the shape {shape}, not {needed}")
    if problems:
        raise InputError(
            f"{path} does not fit {type(network).__name__}: {'; '.join(problems[:3])} ({len(problems)} in all)"
        )
    network.load_state_dict(state | {names[name]: tensors[name] for name in wanted})
