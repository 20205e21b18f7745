"""For each kind of model: its network, its examples, its loss and its export."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ros_road_depth.errors import InputError
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.settings import Settings
from ros_road_depth.training.checkpoint import load_strictly, read_checkpoint
from ros_road_depth.training.export import weights_of
from ros_road_depth.training.fcrn.examples import load_mono_examples
from ros_road_depth.training.fcrn.learning import draw_mono_sample, export_mono, mono_loss
from ros_road_depth.training.fcrn.network import Fcrn
from ros_road_depth.training.frames import Source
from ros_road_depth.training.ganet.compact import CompactGaNet
from ros_road_depth.training.ganet.examples import load_stereo_examples
from ros_road_depth.training.ganet.learning import draw_stereo_sample, export_compact, stereo_loss
from ros_road_depth.training.loop import Sample, Schedule, train
from ros_road_depth.training.road.examples import load_road_examples
from ros_road_depth.training.road.learning import draw_road_sample, export_road, road_loss
from ros_road_depth.training.road.network import RoadNetwork


@dataclass(frozen=True)
class Recipe:
    build: Callable[[str, bool], nn.Module]
    load: Callable[[Source, Pipeline, np.random.Generator], list[Any]]
    draw: Callable[..., Sample]
    loss: Callable[..., Tensor]
    export: Callable[[Any, Path], float]


RECIPES = {
    "road": Recipe(RoadNetwork, load_road_examples, draw_road_sample, road_loss, export_road),
    "stereo": Recipe(lambda *_: CompactGaNet(), load_stereo_examples, draw_stereo_sample, stereo_loss, export_compact),
    "mono": Recipe(Fcrn, load_mono_examples, draw_mono_sample, mono_loss, export_mono),
}


def run_training(
    kind: str,
    design: str,
    sources: Sequence[Source],
    settings: Settings,
    schedule: Schedule,
    start: Path | None,
    out: Path,
) -> Path:
    """Train from the model `start`, or else from ImageNet, and return the exported model's path."""
    recipe, checkpoint = RECIPES[kind], out / "checkpoint.pt"
    out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(schedule.seed)
    network = recipe.build(design, start is None and not checkpoint.exists())
    if start:
        load_strictly(network, weights_of(start), start)
    pipeline, random = Pipeline(settings), np.random.default_rng(schedule.seed)
    loaded = {source.name: recipe.load(source, pipeline, random) for source in {s.name: s for s in sources}.values()}
    draw = partial(recipe.draw, [loaded[source.name] for source in sources])
    train(network, {"kind": kind, "design": design}, draw, recipe.loss, schedule, checkpoint)
    export_checkpoint(kind, checkpoint, out / f"{kind}.onnx")
    return out / f"{kind}.onnx"


def export_checkpoint(kind: str, path: Path, out: Path) -> float:
    checkpoint = read_checkpoint(path)
    if checkpoint.identity.get("kind") != kind:
        raise InputError(f"{path} is a checkpoint of a {checkpoint.identity.get('kind')} model, not a {kind} model")
    network = RECIPES[kind].build(checkpoint.identity["design"], False)
    load_strictly(network, checkpoint.weights, path)
    return RECIPES[kind].export(network, out)
