"""Train a network, or go on with an interrupted run, and export it."""

import argparse
from pathlib import Path

from ros_road_depth.cli import options

FUSIONS = ("sne", "cross_fusion", "pyramid")


def add_options(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True, metavar="KIND")
    road = _add_kind(
        kinds, "road", "from labelled frames, or from frames with LiDAR or stereo and a teacher", 2400, 8, 1.5e-3
    )
    road.add_argument("--fusion", dest="design", choices=FUSIONS, default=FUSIONS[0])
    road.add_argument(
        "--teacher", default="geometric", metavar="METHOD", help="the road.method that labels unlabelled frames"
    )


def _add_kind(
    kinds: "argparse._SubParsersAction[argparse.ArgumentParser]",
    name: str,
    about: str,
    steps: int,
    batch: int,
    rate: float,
) -> argparse.ArgumentParser:
    parser = kinds.add_parser(name, help=about, description=about)
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="recordings, drawn equally often: repeat one to favour it"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for checkpoint.pt and the ONNX model")
    parser.add_argument("--steps", type=options.positive(int), default=steps, help=f"default {steps}")
    parser.add_argument("--batch", type=options.positive(int), default=batch, help=f"default {batch}")
    parser.add_argument(
        "--rate", type=options.positive(float), default=rate, help=f"peak learning rate (default {rate})"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--init", metavar="MODEL", help="start from this ONNX model, or 'shipped' (default: from ImageNet)"
    )
    options.add_rig(parser)
    options.add_settings(parser)
    return parser


def execute(arguments: argparse.Namespace) -> int:

    return 0
