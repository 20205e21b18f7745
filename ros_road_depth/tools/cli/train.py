"""Train a network, or go on with an interrupted run, and export it."""

import argparse
from functools import partial
from pathlib import Path

from ros_road_depth.errors import InputError
from ros_road_depth.support.resources import shipped
from ros_road_depth.tools.cli import options

# By kind: what it learns from, and its batch size and peak learning rate from scratch.
KINDS = {
    "road": ("labelled frames, or frames with LiDAR or stereo and a teacher", 8, 1.5e-3),
    "stereo": ("stereo pairs, with or without LiDAR or disparity truth", 4, 4e-3),
    "mono": ("frames with LiDAR or stereo", 8, 2e-3),
}
SHIPPED = {
    "sne": "road_sne",
    "cross_fusion": "road_cross_fusion",
    "pyramid": "road_pyramid",
    "spherical": "road_spherical",
    "birds_eye": "road_birds_eye",
    "propagation": "road_propagation",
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
    parsers = {kind: kinds.add_parser(kind, help=f"from {about}") for kind, (about, _, _) in KINDS.items()}
    for kind, own in parsers.items():
        own.add_argument("inputs", nargs="+", metavar="INPUT", help="drawn equally often: repeat one to favour it")
        own.add_argument("--out", type=Path, required=True, metavar="DIR", help=f"for checkpoint.pt and {kind}.onnx")
        own.add_argument("--steps", type=options.positive(int), default=2000, help="default 2000")
        own.add_argument("--batch", type=options.positive(int), default=KINDS[kind][1])
        own.add_argument("--rate", type=options.positive(float), help="peak learning rate")
        own.add_argument("--seed", type=int, default=0)
        own.add_argument(
            "--start", metavar="MODEL", help="an ONNX model to adapt, or 'scratch' (default: the shipped one)"
        )
        options.add_rig(own)
        options.add_settings(own)
    for kind, flags in (("road", ("--design", "--fusion")), ("stereo", ("--design",))):
        designs = [design for design, model in SHIPPED.items() if model.startswith(kind)]
        parsers[kind].add_argument(*flags, dest="design", choices=designs, default=designs[0])
    parsers["road"].add_argument(
        "--teacher", default="geometric", metavar="METHOD", help="labels unlabelled frames (default geometric)"
    )
    parsers["mono"].add_argument("--encoder", dest="design", choices=("mobilenet", "resnet50"), default="mobilenet")
    parsers["mono"].set_defaults(teacher="geometric")
    parsers["stereo"].set_defaults(teacher="geometric")


def execute(arguments: argparse.Namespace) -> int:
    import torch

    from ros_road_depth.training.frames import Source
    from ros_road_depth.training.loop import Schedule
    from ros_road_depth.training.runs import run_training

    if arguments.seed < 0:
        raise InputError("--seed cannot be negative")
    if arguments.threads:
        torch.set_num_threads(arguments.threads)
    start = _start(arguments)
    rate = arguments.rate or KINDS[arguments.kind][2] * (ADAPTING_RATE if start else 1)
    schedule = Schedule(arguments.steps, arguments.batch, rate, arguments.seed)
    settings = options.settings_of(arguments).changed({"road.method": arguments.teacher})
    sources = [Source(name, partial(options.recording_of, arguments)) for name in arguments.inputs]
    model = run_training(arguments.kind, arguments.design, sources, settings, schedule, start, arguments.out)
    print(f"wrote {model}: use it with --set {arguments.kind}.model={model}")
    return 0


def _start(arguments: argparse.Namespace) -> Path | None:
    if arguments.start:
        return None if arguments.start == "scratch" else Path(arguments.start)
    return shipped(f"models/{SHIPPED[arguments.design]}.onnx") if arguments.design in SHIPPED else None
