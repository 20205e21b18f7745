"""From a PyTorch network to a checked ONNX file that describes itself."""

import io
import json
import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError
from torch import Tensor, nn

from ros_road_depth.errors import InputError
from ros_road_depth.settings import ComputeSettings
from ros_road_depth.support.inference import FORMAT_VERSION, Model
from ros_road_depth.training.recurrence import insert_scans

OPSET = 17
# The most that the export may differ from PyTorch, as a share of the output's largest value.
TOLERANCE = 2e-3
KERNEL_AXES = 4


def export(
    network: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: list[str],
    metadata: Mapping[str, str],
    path: Path,
    free_axes: Mapping[str, Mapping[int, str]] | None = None,
    half: bool = False,
) -> float:
    """Return how far ONNX Runtime differs from PyTorch on `inputs`. `path` appears only if they agree.

    With `half`, the network's kernels are rounded to half precision and stored so. They are still computed in full.
    """
    network.eval()
    for kernel in network.parameters() if half else ():
        if kernel.dim() == KERNEL_AXES:
            kernel.data = kernel.data.half().float()
    content = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        # The tracing exporter announces its own deprecation, but its graphs load in the runtimes that JetPack has.
        warnings.simplefilter("ignore")
        arguments = tuple(inputs.values())
        torch.onnx.export(
            network,
            arguments,
            content,
            input_names=list(inputs),
            output_names=outputs,
            opset_version=OPSET,
            dynamo=False,
            # Unfolded, the file keeps every weight under its name, so that training can start from it.
            do_constant_folding=False,
            dynamic_axes=free_axes,
        )
        expected = network(*arguments)
        model = onnx.load_from_string(content.getvalue())
        insert_scans(model, OPSET)
    if half:
        _store_kernels_in_half(model.graph, dict(network.named_parameters()))
    onnx.helper.set_model_props(
        model, {**metadata, "format_version": str(FORMAT_VERSION), "weights": json.dumps(list(network.state_dict()))}
    )
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        partial = Path(scratch) / path.name
        partial.write_bytes(model.SerializeToString())
        shapes = {name: tuple(value.shape[1:]) for name, value in inputs.items()}
        session = Model(partial, metadata["kind"], lambda _: shapes, ComputeSettings(provider="cpu"))
        actual = session(**{name: value[0].numpy() for name, value in inputs.items()})
        pairs = zip(actual, expected if isinstance(expected, tuple) else [expected], strict=True)
        difference = float(np.max([np.abs(a - b[0].numpy()).max() / (b.abs().max().item() + 1e-6) for a, b in pairs]))
        if not difference <= TOLERANCE:
            raise InputError(f"the ONNX export differs from PyTorch by {difference:.2%}, so {path} was not written")
        partial.replace(path)
    return difference


def _store_kernels_in_half(graph: onnx.GraphProto, parameters: Collection[str]) -> None:
    for tensor in graph.initializer:
        if len(tensor.dims) == KERNEL_AXES and (name := tensor.name) in parameters:
            halved = onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(halved, f"{name}.half"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


def weights_of(path: Path) -> dict[str, Tensor]:
    """The PyTorch weights in a model that `export` wrote."""
    try:
        model = onnx.load_from_string(path.read_bytes())
        names = json.loads({entry.key: entry.value for entry in model.metadata_props}["weights"])
    except (DecodeError, KeyError) as error:
        raise InputError(f"{path} is not a model from road-depth train or export") from error
    arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    # The exporter stores equal weights once, and kernels may be in half precision.
    for node in model.graph.node:
        if node.op_type in ("Identity", "Cast") and node.input[0] in arrays:
            arrays[node.output[0]] = arrays[node.input[0]]
    return {name.removeprefix("network."): torch.tensor(arrays[name]) for name in names if name in arrays}


def example_image(channels: int, height: int, width: int, seed: int = 0) -> Tensor:
    """Smooth blotches in 0 to 1, which excite a network more like a picture than white noise does."""
    coarse = torch.rand(1, channels, height // 4, width // 4, generator=torch.Generator().manual_seed(seed))
    return nn.functional.interpolate(coarse, (height, width), mode="bilinear")


def contract(**inputs: str) -> str:
    return json.dumps(inputs)
