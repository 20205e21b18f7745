"""From a foreign model's output to ours. What it gave for one frame shows how that output is to be read."""

import math
from collections.abc import Sequence

import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.road.method import CERTAIN
from ros_road_depth.support.arrays import Array
from ros_road_depth.tools.importing.wrapper import Wrapper

TINY = 1e-6
MAX_CLASSES = 256


def road_logits(wrapper: Wrapper, sample: Array, classes: Sequence[int] | None) -> tuple[str, str]:
    """The tensor, and in words what the output was taken for."""
    scores, count = _planes(wrapper, sample)
    if count == 1 and classes:
        if (sample != np.round(sample)).any():
            raise InputError("the output is one plane of scores, which has no classes: leave --classes out")
        _check_classes(classes, MAX_CLASSES)
        logits = np.where(np.isin(np.arange(MAX_CLASSES), classes), CERTAIN, -CERTAIN).astype(np.float32)
        return wrapper.add("Gather", logits, wrapper.integers(scores)), "class numbers"
    probabilities = bool(sample.min() >= 0 and sample.max() <= 1 + TINY)
    reading = "probabilities" if probabilities else "logits"
    if count == 1 and not probabilities:
        if (sample == np.round(sample)).all():
            raise InputError("the output holds class numbers: name those that are road with --classes")
        return scores, reading
    if count == 1:
        scores, count, classes = wrapper.add("Concat", wrapper.add("Sub", 1, scores), scores, axis=1), 2, [1]
    if not classes:
        raise InputError(f"the output has {count} classes: name those that are road with --classes")
    _check_classes(classes, count)
    if probabilities:
        scores = _logarithm(wrapper, scores)
    road, others = (
        wrapper.over_channels("ReduceLogSumExp", wrapper.add("Gather", scores, chosen.astype(np.int64), axis=1))
        for chosen in (np.unique(classes), np.setdiff1d(np.arange(count), classes))
    )
    return wrapper.add("Sub", road, others), reading


def log_depth_and_sky(wrapper: Wrapper, sample: Array, unit: float, max_depth: float) -> str:
    """Sky is where the depth is not between zero and `max_depth`."""
    depth, count = _planes(wrapper, sample)
    if count != 1:
        raise InputError(f"the output has {count} planes, and depth has one: choose another --output")
    metres = wrapper.add("Mul", depth, unit)
    sky = wrapper.add("Max", wrapper.add("Sub", metres, max_depth), wrapper.add("Sub", TINY, metres))
    return wrapper.add("Concat", _logarithm(wrapper, metres), sky, axis=1)


def _planes(wrapper: Wrapper, sample: Array) -> tuple[str, int]:
    """The output as 1 x planes x height x width, and its number of planes."""
    shape = [side for side in sample.shape if side > 1]
    if len(shape) not in (2, 3):
        raise InputError(f"the output has the shape {sample.shape}, which is no image: choose another --output")
    shape = shape if len(shape) == 3 else [1, *shape]
    planes = wrapper.add("Reshape", wrapper.floats(wrapper.result), np.array([1, *shape], np.int64))
    # The two axes that have the input's proportions are the image's.
    first, last = (
        abs(math.log(width / height * wrapper.size[1] / wrapper.size[0])) for height, width in (shape[1:], shape[:2])
    )
    if shape[0] > 1 and last < first:
        return wrapper.add("Transpose", planes, perm=[0, 3, 1, 2]), shape[2]
    return planes, shape[0]


def _logarithm(wrapper: Wrapper, tensor: str) -> str:
    return wrapper.add("Log", wrapper.add("Max", tensor, TINY))


def _check_classes(classes: Sequence[int], count: int) -> None:
    if not set(classes) < set(range(count)):
        raise InputError(f"--classes must be some, and not all, of the model's classes, 0 to {count - 1}")
