"""A loop over the first axis that trains in PyTorch and exports as one ONNX Scan, however long it is."""

import io
from collections.abc import Callable
from typing import Any

import onnx
import torch
from torch import Tensor, nn

PLACEHOLDER_DOMAIN = "ros_road_depth"
Step = Callable[[Tensor, Tensor, Tensor], Tensor]
_STEPS: dict[str, tuple[Step, tuple[Tensor, ...]]] = {}


def _loop(step: Step, state: Tensor, first: Tensor, second: Tensor) -> Tensor:
    states = []
    for one, other in zip(first.unbind(), second.unbind(), strict=True):
        state = step(state, one, other)
        states.append(state)
    return torch.stack(states)


class _Placeholder(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, state: Tensor, first: Tensor, second: Tensor, name: str) -> Tensor:
        # Tracing needs only the shape.
        return first.clone()

    @staticmethod
    def symbolic(graph: Any, state: Any, first: Any, second: Any, name: str) -> Any:
        return graph.op(f"{PLACEHOLDER_DOMAIN}::{name}", state, first, second).setType(first.type())


def recur(step: Step, state: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """Every state of `state = step(state, first[i], second[i])`. A state has the shape of `first[i]`."""
    if not torch.onnx.is_in_onnx_export():
        return _loop(step, state, first, second)
    _STEPS[step.__name__] = step, (state, first[0], second[0])
    return _Placeholder.apply(state, first, second, step.__name__)


class _Body(nn.Module):
    def __init__(self, step: Step) -> None:
        super().__init__()
        self.step = step

    def forward(self, state: Tensor, first: Tensor, second: Tensor) -> Tensor:
        return self.step(state, first, second)


def _body(name: str, prefix: str, opset: int) -> Any:
    step, example = _STEPS[name]
    content, names = io.BytesIO(), ["state", "first", "second"]
    axes = {name: list(range(value.dim())) for name, value in zip(names, example, strict=True)}
    torch.onnx.export(
        _Body(step),
        example,
        content,
        input_names=names,
        output_names=["next"],
        dynamic_axes=axes,
        opset_version=opset,
        dynamo=False,
    )
    graph = onnx.load_from_string(content.getvalue()).graph
    graph.node.append(onnx.helper.make_node("Identity", ["next"], ["collected"]))
    del graph.output[:]
    graph.output.extend(
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in ("next", "collected")
    )
    return onnx.compose.add_prefix_graph(graph, prefix)


def insert_scans(model: Any, opset: int) -> None:
    """Replace each placeholder in an exported model by a Scan over the export of its step."""
    for index, node in enumerate(model.graph.node):
        if node.domain == PLACEHOLDER_DOMAIN:
            body, outputs = _body(node.op_type, f"scan{index}/", opset), [f"scan{index}/last", *node.output]
            node.CopyFrom(
                onnx.helper.make_node("Scan", list(node.input), outputs, node.name, body=body, num_scan_inputs=2)
            )
    standard = [entry for entry in model.opset_import if entry.domain != PLACEHOLDER_DOMAIN]
    del model.opset_import[:]
    model.opset_import.extend(standard)
