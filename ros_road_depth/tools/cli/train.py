"""Train a model, or go on with an interrupted run, and export it."""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ros_road_depth.errors import InputError
from ros_road_depth.support.resources import shipped
from ros_road_depth.tools.cli import options

if TYPE_CHECKING:
    from ros_road_depth.training.frames import Source

# By kind of network: what it learns from, and its batch size and peak learning rate from scratch.
NETWORKS = {
    "road": ("labelled frames, or any frames and a teacher", 8, 1.5e-3),
    "teacher": ("labelled frames; it labels others for train road", 8, 2e-3),
    "stereo": ("stereo pairs, with or without LiDAR or disparity truth", 4, 4e-3),
    "mono": ("frames with LiDAR or stereo", 8, 2e-3),
}
# The kinds that are fitted in one go, to a JSON file.
TABLES = {
    "fusion": "a drive with stereo, odometry and a LiDAR of 64 rings",
    "boosted": "labelled stereo frames in KITTI Road's layout; the stumps of boosted_crf",
    "geometric": "labelled stereo frames in KITTI Road's layout; the weights of the geometric method",
}
SHIPPED = {
    "sne": "road_sne",
    "cross_fusion": "road_cross_fusion",
    "pyramid": "road_pyramid",
    "spherical": "road_spherical",
    "birds_eye": "road_birds_eye",
    "propagation": "road_propagation",
    "dinov2": "teacher_dinov2",
    "compact": "stereo_ganet",
    "hrnet": "stereo_ganet_hrnet",
    "gcnet": "stereo_gcnet",
    "psmnet": "stereo_psmnet",
    "dispnet": "stereo_dispnet",
    "mobilenet": "mono_fcrn",
}
ADAPTING_RATE = 0.1


def add_options(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True, metavar="KIND")
    parsers = {kind: kinds.add_parser(kind, help=f"from {about}") for kind, (about, _, _) in NETWORKS.items()}
    for kind, own in parsers.items():
        own.add_argument("inputs", nargs="+", metavar="INPUT", help="drawn equally often: repeat one to favour it")
        own.add_argument("--out", type=Path, required=True, metavar="DIR", help=f"for checkpoint.pt and {kind}.onnx")
        own.add_argument("--steps", type=options.positive(int), default=2000, help="default 2000")
        own.add_argument("--batch", type=options.positive(int), default=NETWORKS[kind][1])
        own.add_argument("--rate", type=options.positive(float), help="peak learning rate")
        own.add_argument("--seed", type=int, default=0)
        own.add_argument(
            "--start", metavar="MODEL", help="an ONNX model to adapt, or 'scratch' (default: the shipped one)"
        )
        own.set_defaults(teacher="geometric")
        options.add_rig(own)
        options.add_settings(own)
    for kind in ("road", "stereo"):
        designs = [design for design, model in SHIPPED.items() if model.startswith(kind)]
        parsers[kind].add_argument("--design", choices=designs, default=designs[0])
    about = "labels unlabelled frames: dinov2 (the default), a file from train teacher, or a road.method"
    parsers["road"].add_argument("--teacher", default="dinov2", help=about)
    parsers["teacher"].set_defaults(design="dinov2")
    parsers["mono"].add_argument("--encoder", dest="design", choices=("mobilenet", "resnet50"), default="mobilenet")
    for kind, about in TABLES.items():
        own = kinds.add_parser(kind, help=f"from {about}")
        own.add_argument("inputs", nargs=1, metavar="INPUT")
        own.add_argument("--out", type=Path, required=True, metavar="DIR", help=f"for {kind}.json")
        options.add_rig(own)
        options.add_set(own)


def execute(arguments: argparse.Namespace) -> int:
    from ros_road_depth.training.frames import Source

    sources = [Source(name, partial(options.recording_of, arguments)) for name in arguments.inputs]
    if arguments.kind in TABLES:
        from ros_road_depth.training.tables import fit_table

        model = fit_table(arguments.kind, sources[0], options.settings_of(arguments), arguments.out)
    else:
        model = _train_network(arguments, sources)
    print(f"wrote {model}: use it with {_use_of(arguments.kind, model)}")
    return 0


def _train_network(arguments: argparse.Namespace, sources: list["Source"]) -> Path:
    from ros_road_depth.training.loop import Schedule, use_threads
    from ros_road_depth.training.runs import run_training

    if arguments.seed < 0:
        raise InputError("--seed cannot be negative")
    use_threads(arguments.threads)
    start, head = _start(arguments), _teacher_head(arguments.teacher)
    rate = arguments.rate or NETWORKS[arguments.kind][2] * (ADAPTING_RATE if start else 1)
    schedule = Schedule(arguments.steps, arguments.batch, rate, arguments.seed)
    settings = options.settings_of(arguments).changed({"road.method": "geometric" if head else arguments.teacher})
    return run_training(arguments.kind, arguments.design, sources, settings, schedule, start, arguments.out, head)


def _start(arguments: argparse.Namespace) -> Path | None:
    if arguments.start:
        return None if arguments.start == "scratch" else Path(arguments.start)
    return _shipped(arguments.design) if arguments.design in SHIPPED else None


def _teacher_head(teacher: str) -> Path | None:
    if teacher == "dinov2":
        return _shipped(teacher)
    return Path(teacher) if teacher.endswith(".onnx") else None


def _shipped(design: str) -> Path:
    return shipped(f"models/{SHIPPED[design]}.onnx")


def _use_of(kind: str, model: Path) -> str:
    if kind == "teacher":
        return f"road-depth train road --teacher {model}"
    return f"--set road.{kind}_weights={model}" if kind in ("boosted", "geometric") else f"--set {kind}.model={model}"
