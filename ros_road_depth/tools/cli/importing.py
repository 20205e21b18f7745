"""Turn somebody else's ONNX model into one for road.model or mono.model, and try it on a frame."""

import argparse
import logging
import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from ros_road_depth.errors import InputError
from ros_road_depth.tools.cli import options

if TYPE_CHECKING:
    from ros_road_depth.geometry.camera import Camera
    from ros_road_depth.support.arrays import Array

KINDS = {"road": "a segmentation model", "mono": "a model of metric depth from one image"}
_log = logging.getLogger(__name__)


def add_options(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True, metavar="KIND")
    parsers = {kind: kinds.add_parser(kind, help=about) for kind, about in KINDS.items()}
    number = options.positive(float)
    for own in parsers.values():
        own.add_argument("model", type=Path, metavar="MODEL.onnx")
        own.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new file; FILE.png shows the trial")
        own.add_argument("--size", type=size, metavar="WxH", help="its input, where the file does not fix it")
        own.add_argument("--channels", choices=("rgb", "bgr"), default="rgb", help="default rgb")
        own.add_argument(
            "--scale", type=number, default=255.0, help="it takes (pixel / SCALE - MEAN) / STD; default 255"
        )
        own.add_argument("--mean", type=by_channel, default=(0.0,), help="one number or three, with commas; default 0")
        own.add_argument("--std", type=by_channel, default=(1.0,), help="likewise; default 1")
        own.add_argument("--output", metavar="NAME", help="which output, where it has several")
        own.add_argument(
            "--frame", dest="input", default="simulated", metavar="INPUT", help="a recording or a picture to try it on"
        )
        options.add_rig(own)
        options.add_set(own)
    road, mono = parsers.values()
    road.add_argument("--classes", type=class_list, metavar="LIST", help="the numbers of the classes that are road")
    about = "the focal length that it assumes, in pixels of its input's height; without it, depth is not rescaled"
    mono.add_argument("--focal", type=number, help=about)
    mono.add_argument("--unit", type=number, default=1.0, metavar="METRES", help="one unit of its output; default 1")
    mono.add_argument("--max-depth", type=number, default=200.0, metavar="METRES", help="farther is sky; default 200")


def size(text: str) -> tuple[int, int]:
    width, height = map(options.positive(int), text.split("x"))
    return width, height


def by_channel(text: str) -> tuple[float, ...]:
    values = tuple(map(float, text.split(",")))
    if len(values) not in (1, 3) or not all(map(math.isfinite, values)):
        raise argparse.ArgumentTypeError(f"{text} is not one number or three")
    return values


def class_list(text: str) -> list[int]:
    return [int(number) for number in text.split(",")]


def execute(arguments: argparse.Namespace) -> int:
    from ros_road_depth.support.files import write_png
    from ros_road_depth.tools.importing.trial import try_mono, try_road

    out, picture = arguments.out, arguments.out.with_name(f"{arguments.out.name}.png")
    for path in (out, picture):
        if path.exists():
            raise InputError(f"{path} exists already: remove it, or choose another --out")
    if min(arguments.std) <= 0:
        raise InputError("--std must be above zero")
    image, camera = _frame(arguments)
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=out.parent) as scratch:
        partial = _wrapped(arguments, image, Path(scratch) / arguments.model.name)
        trial = (try_road if arguments.kind == "road" else try_mono)(partial, image, camera)
        write_png(picture, trial.picture)
        partial.replace(out)
    print(f"wrote {out}: use it with --set {arguments.kind}.model={out}\n{trial.finding}, as {picture} shows")
    if trial.doubt:
        _log.warning(trial.doubt)
    return 1 if trial.doubt else 0


def _wrapped(arguments: argparse.Namespace, image: "Array", path: Path) -> Path:
    from ros_road_depth.tools.importing.heads import log_depth_and_sky, road_logits
    from ros_road_depth.tools.importing.wrapper import Colours, Wrapper

    colours = Colours(arguments.channels, arguments.scale, arguments.mean, arguments.std)
    # A monocular model's input has a fourth plane, which a foreign one does not use.
    wrapper = Wrapper(arguments.model, arguments.size, colours, 3 + (arguments.kind == "mono"), arguments.output)
    sample, metadata = wrapper.output_for(image, path), {"source": arguments.model.name}
    if arguments.kind == "road":
        output, reading = road_logits(wrapper, sample, arguments.classes)
        _log.info("the output is read as %s", reading)
    else:
        output = log_depth_and_sky(wrapper, sample, arguments.unit, arguments.max_depth)
        metadata |= {"focal": str(arguments.focal)} if arguments.focal else {}
    return wrapper.saved(output, arguments.kind, metadata, path)


def _frame(arguments: argparse.Namespace) -> tuple["Array", "Camera"]:
    from ros_road_depth.geometry.camera import Camera
    from ros_road_depth.support.files import IMAGE_SUFFIXES, read_image

    if Path(arguments.input).suffix.lower() in IMAGE_SUFFIXES:
        image = read_image(Path(arguments.input))
        height, width = image.shape[:2]
        # A picture tells nothing of its lens, so it gets an ordinary one, 53 degrees wide.
        return image, Camera(width, height, width, width, (width - 1) / 2, (height - 1) / 2)
    for entry in options.recording_of(arguments):
        if (frame := entry.load()).camera:
            return frame.left, frame.camera
    raise InputError(f"{arguments.input} holds no image to try the model on")
