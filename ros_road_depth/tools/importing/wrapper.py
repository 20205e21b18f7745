"""A foreign ONNX graph, with nodes added before and after it. They keep to its own opset."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper

from ros_road_depth.errors import InputError
from ros_road_depth.settings import ComputeSettings
from ros_road_depth.support.arrays import Array, shrunk
from ros_road_depth.support.imported import imported_design
from ros_road_depth.support.inference import FORMAT_VERSION, Model

PREFIX = "foreign/"
OLDEST_OPSET = 9
# From this opset on, a reduction takes its axes as an input.
AXES_AS_INPUT = 18
MAX_SIDE = 4096


@dataclass(frozen=True)
class Colours:
    """The model takes (pixel / scale - mean) / deviation, with its channels in `order`."""

    order: str
    scale: float
    mean: tuple[float, ...]
    deviation: tuple[float, ...]


class Wrapper:
    """Takes `image`, whose first three of `channels` planes are BGR in 0-255. `result` names the foreign output."""

    def __init__(
        self, path: Path, size: tuple[int, int] | None, colours: Colours, channels: int, output: str | None
    ) -> None:
        foreign = _load(path)
        self._opset = max(
            (entry.version for entry in foreign.opset_import if entry.domain in ("", "ai.onnx")), default=0
        )
        if self._opset < OLDEST_OPSET:
            raise InputError(f"{path} has opset {self._opset}: export it again with {OLDEST_OPSET} or later")
        self._model, self._count = onnx.compose.add_prefix(foreign, PREFIX), 0
        graph = self._model.graph
        self.result = _chosen_output(graph, output, path)
        entry, channels_last, self.size = _image_input(graph, size, path)
        self.input_shape = (channels, *self.size[::-1])
        foreign_nodes = list(graph.node)
        del graph.node[:]
        pixels = self.add("Conv", "image", *_colour_kernel(colours, channels))
        if channels_last:
            pixels = self.add("Transpose", pixels, perm=[0, 2, 3, 1])
        graph.node.append(helper.make_node("Cast", [pixels], [entry.name], to=entry.type.tensor_type.elem_type))
        graph.node.extend(foreign_nodes)
        graph.input.remove(entry)
        graph.input.append(helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, (1, *self.input_shape)))

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """The name of the new node's output. An input is such a name, an array, or a number."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self._count += 1
        name = f"wrapper/{self._count}"
        self._model.graph.node.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float32)
        return self.add("Constant", value=numpy_helper.from_array(array))

    def floats(self, tensor: str) -> str:
        return self.add("Cast", tensor, to=onnx.TensorProto.FLOAT)

    def integers(self, tensor: str) -> str:
        return self.add("Cast", tensor, to=onnx.TensorProto.INT64)

    def over_channels(self, reduction: str, tensor: str) -> str:
        if self._opset >= AXES_AS_INPUT:
            return self.add(reduction, tensor, np.array([1], np.int64))
        return self.add(reduction, tensor, axes=[1])

    def output_for(self, image: Array, scratch: Path) -> Array:
        """What the foreign model gives for a BGR image. It is run from the file `scratch`."""
        # A model gives its outputs without their first axis, which a foreign one may need.
        batched = self.add("Expand", self.floats(self.result), np.ones(5, np.int64))
        path = self.saved(batched, "trial", {}, scratch)
        planes = np.zeros(self.input_shape, np.float32)
        planes[:3] = shrunk(image, self.size).transpose(2, 0, 1)
        model = Model(path, "trial", lambda _: {"image": self.input_shape}, ComputeSettings(provider="cpu"))
        if not np.isfinite(output := model(image=planes)[0]).all():
            raise InputError(f"{path.name} gives values that are not finite: check --scale, --mean and --std")
        return output

    def saved(self, tensor: str, kind: str, metadata: Mapping[str, str], path: Path) -> Path:
        """With `tensor` as the only output."""
        graph = self._model.graph
        del graph.output[:]
        graph.output.append(helper.make_tensor_value_info(tensor, onnx.TensorProto.FLOAT, None))
        own = {"kind": kind, "design": imported_design(self.size), "format_version": str(FORMAT_VERSION)}
        helper.set_model_props(self._model, {**own, **metadata})
        path.write_bytes(self._model.SerializeToString())
        return path


def _load(path: Path) -> onnx.ModelProto:
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    try:
        model = onnx.load(path, format="protobuf")
    except (DecodeError, ValueError, onnx.checker.ValidationError) as error:
        raise InputError(f"{path} is not a whole ONNX model: {error}") from error
    if not model.graph.output:
        raise InputError(f"{path} is not a whole ONNX model: it has no output")
    if {"kind", "format_version"} <= {entry.key for entry in model.metadata_props}:
        raise InputError(f"{path} is one of our models already, and needs no import")
    return model


def _chosen_output(graph: onnx.GraphProto, wanted: str | None, path: Path) -> str:
    names = [entry.name.removeprefix(PREFIX) for entry in graph.output]
    if wanted not in names and (wanted or len(names) > 1):
        raise InputError(f"{path} has the outputs {', '.join(names)}: choose one with --output")
    return PREFIX + (wanted or names[0])


def _image_input(
    graph: onnx.GraphProto, size: tuple[int, int] | None, path: Path
) -> tuple[onnx.ValueInfoProto, bool, tuple[int, int]]:
    """The input, whether its channels come last, and its width and height."""
    weights = {tensor.name for tensor in graph.initializer}
    entries = [entry for entry in graph.input if entry.name not in weights]
    shapes = {
        entry.name.removeprefix(PREFIX): [max(side.dim_value, 0) for side in entry.type.tensor_type.shape.dim]
        for entry in entries
    }
    shape = next(iter(shapes.values())) if len(shapes) == 1 else []
    if len(shape) != 4 or shape[0] > 1 or not (shape[1] in (0, 3) or shape[3] == 3):
        raise InputError(f"{path} takes {shapes}, where 0 is any size, and not one colour image")
    channels_last = shape[3] == 3 and shape[1] != 3
    height, width = shape[1:3] if channels_last else shape[2:]
    if size is None and not (width and height):
        raise InputError(f"{path} takes images of any size: give the one that it was trained for with --size")
    size = size or (width, height)
    if width not in (0, size[0]) or height not in (0, size[1]):
        raise InputError(f"{path} takes {width}x{height}, not --size {size[0]}x{size[1]}")
    if max(size) > MAX_SIDE:
        raise InputError(f"an input of {size[0]}x{size[1]} is over the limit of {MAX_SIDE} pixels a side")
    return entries[0], channels_last, size


def _colour_kernel(colours: Colours, channels: int) -> tuple[Any, Any]:
    mean, deviation = (np.broadcast_to(values, 3) for values in (colours.mean, colours.deviation))
    picks = np.eye(channels)[["bgr".index(colour) for colour in colours.order]]
    weights = picks / (colours.scale * deviation[:, None])
    return weights[..., None, None].astype(np.float32), (-mean / deviation).astype(np.float32)
