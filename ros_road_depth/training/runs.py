"""For each kind of model: its network, its examples, its loss and its export."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ros_road_depth.errors import InputError
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.settings import NO_MODEL, Settings
from ros_road_depth.training.checkpoint import load_strictly, read_checkpoint
from ros_road_depth.training.export import weights_of
from ros_road_depth.training.frames import Source
from ros_road_depth.training.loop import Sample, Schedule, train
from ros_road_depth.training.mono.examples import load_mono_examples
from ros_road_depth.training.mono.learning import draw_mono_sample, export_mono, mono_loss
from ros_road_depth.training.mono.network import Fcrn
from ros_road_depth.training.road.examples import load_road_examples, load_viewed_examples
from ros_road_depth.training.road.learning import draw_road_sample, export_road, road_loss
from ros_road_depth.training.road.network import RoadNetwork
from ros_road_depth.training.road.teacher import Teacher, TeacherHead, export_teacher
from ros_road_depth.training.road.teacher_learning import draw_teacher_sample, load_teacher_examples, teacher_loss
from ros_road_depth.training.stereo.compact import CompactGaNet
from ros_road_depth.training.stereo.examples import load_stereo_examples
from ros_road_depth.training.stereo.learning import draw_stereo_sample, export_compact, stereo_loss
from ros_road_depth.training.stereo.volume_learning import export_volume_network, volume_loss
from ros_road_depth.training.stereo.volumes import ConcatenationNetwork, DispNet

ADDED_LAYERS = ("exchange.", "propagation.", "imitation.")


@dataclass(frozen=True)
class Recipe:
    """`build` is told whether to start from ImageNet."""

    build: Callable[[bool], nn.Module]
    load: Callable[[Source, Pipeline, np.random.Generator], list[Any]]
    draw: Callable[..., Sample]
    loss: Callable[..., Tensor]
    export: Callable[[Any, Path], float]


def recipe_of(kind: str, design: str, teacher: Teacher | None = None) -> Recipe:
    if kind == "teacher":
        return Recipe(lambda _: TeacherHead(), load_teacher_examples, draw_teacher_sample, teacher_loss, export_teacher)
    if kind == "mono":
        return Recipe(partial(Fcrn, design), load_mono_examples, draw_mono_sample, mono_loss, export_mono)
    if kind == "road":
        load = partial(load_viewed_examples, design) if design in ("spherical", "birds_eye") else load_road_examples
        return Recipe(partial(RoadNetwork, design), partial(load, teacher), draw_road_sample, road_loss, export_road)
    if design in ("compact", "hrnet"):
        return Recipe(
            lambda _: CompactGaNet(design == "hrnet"),
            load_stereo_examples,
            draw_stereo_sample,
            stereo_loss,
            export_compact,
        )
    return Recipe(
        lambda _: DispNet() if design == "dispnet" else ConcatenationNetwork(pyramid=design == "psmnet"),
        load_stereo_examples,
        draw_stereo_sample,
        volume_loss,
        partial(export_volume_network, design),
    )


def run_training(
    kind: str,
    design: str,
    sources: Sequence[Source],
    settings: Settings,
    schedule: Schedule,
    start: Path | None,
    out: Path,
    teacher_head: Path | None = None,
) -> Path:
    """Train from the model `start`, or else from ImageNet, and return the exported model's path."""
    recipe, checkpoint = recipe_of(kind, design, Teacher(teacher_head) if teacher_head else None), out / "checkpoint.pt"
    out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(schedule.seed)
    network = recipe.build(start is None and not checkpoint.exists())
    if start:
        load_strictly(network, _added_layers(network) | weights_of(start), start)
    # No network learns from the monocular estimate, so it is not computed.
    settings = settings.changed({"mono.model": NO_MODEL})
    pipeline, random = Pipeline(settings), np.random.default_rng(schedule.seed)
    loaded = {source.name: recipe.load(source, pipeline, random) for source in {s.name: s for s in sources}.values()}
    draw = partial(recipe.draw, [loaded[source.name] for source in sources])
    train(network, {"kind": kind, "design": design}, draw, recipe.loss, schedule, checkpoint)
    export_checkpoint(kind, checkpoint, out / f"{kind}.onnx")
    return out / f"{kind}.onnx"


def _added_layers(network: nn.Module) -> dict[str, Tensor]:
    """Those that change no output until they are trained, so that a file may lack them."""
    return {name: value for name, value in network.state_dict().items() if name.startswith(ADDED_LAYERS)}


def export_checkpoint(kind: str, path: Path, out: Path, average_with: Sequence[Path] = ()) -> float:
    """The weights are the mean of the checkpoint's and those of the models `average_with`."""
    checkpoint = read_checkpoint(path)
    if checkpoint.identity.get("kind") != kind:
        raise InputError(f"{path} is a checkpoint of a {checkpoint.identity.get('kind')} model, not a {kind} model")
    recipe = recipe_of(kind, checkpoint.identity["design"])
    network, states = recipe.build(False), []
    for source, weights in [*((model, weights_of(model)) for model in average_with), (path, checkpoint.weights)]:
        load_strictly(network, _added_layers(network) | weights, source)
        states.append(deepcopy(network.state_dict()))
    network.load_state_dict({name: sum(state[name] for state in states) / len(states) for name in states[0]})
    return recipe.export(network, out)
