"""Turn a checkpoint into an ONNX model, checked against PyTorch."""

import argparse
from pathlib import Path

from ros_road_depth.errors import InputError


def add_options(parser: argparse.ArgumentParser) -> None:
    about = "road, stereo or mono for a checkpoint of road-depth train; ganet or fcrn for the authors' weights"
    parser.add_argument("kind", choices=("road", "stereo", "mono", "ganet", "fcrn"), metavar="KIND", help=about)
    parser.add_argument("--checkpoint", type=Path, required=True, metavar="FILE")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a new file (default KIND.onnx)")
    about = "ONNX models that the checkpoint descends from, whose weights are averaged with its own"
    parser.add_argument("--average-with", type=Path, nargs="+", default=[], metavar="MODEL", help=about)


def execute(arguments: argparse.Namespace) -> int:
    from ros_road_depth.mono.stage import OFFICIAL_SIZE
    from ros_road_depth.training.mono.learning import export_mono
    from ros_road_depth.training.mono.official import NYU_FOCAL, load_official_fcrn
    from ros_road_depth.training.runs import export_checkpoint
    from ros_road_depth.training.stereo.official import export_official_ganet, load_official_ganet

    out = arguments.out or Path(f"{arguments.kind}.onnx")
    if out.exists():
        raise InputError(f"{out} exists already: remove it, or choose another --out")
    if arguments.average_with and arguments.kind in ("ganet", "fcrn"):
        raise InputError("--average-with is only for a checkpoint of road-depth train")
    if arguments.kind == "ganet":
        difference = export_official_ganet(load_official_ganet(arguments.checkpoint), out)
    elif arguments.kind == "fcrn":
        difference = export_mono(load_official_fcrn(arguments.checkpoint), out, OFFICIAL_SIZE, NYU_FOCAL)
    else:
        difference = export_checkpoint(arguments.kind, arguments.checkpoint, out, arguments.average_with)
    print(f"wrote {out}; it differs from PyTorch by {difference:.1e} of the largest output")
    return 0
