"""A dense binary CRF whose pairwise term joins pixels of like colour, solved by mean field."""

import numpy as np

from ros_road_depth.arrays import Array, packed
from ros_road_depth.kernels import kernel

ITERATIONS = 3
PAIRWISE = 5.0
# A message fades by e over this many pixels, or over this much colour change.
REACH, CONTRAST = 12.0, 0.5


def mean_field(unary: Array, colour: Array) -> Array:
    """Logits in and out. `colour` is channels x height x width."""
    across, down = (
        packed(np.exp(-1 / REACH - np.abs(np.diff(colour, axis=axis)).sum(axis=0) / CONTRAST)) for axis in (2, 1)
    )
    logits = unary
    for _ in range(ITERATIONS):
        logits = unary + np.float32(PAIRWISE) * _spread(packed(np.tanh(logits / 2)), across, down)
    return logits


@kernel
def _spread(belief: Array, across: Array, down: Array) -> Array:
    """An edge-stopping recursive filter: every pixel hears every other, in time linear in their number."""
    height, width = belief.shape
    for y in range(height):
        for x in range(1, width):
            belief[y, x] += across[y, x - 1] * (belief[y, x - 1] - belief[y, x])
        for x in range(width - 2, -1, -1):
            belief[y, x] += across[y, x] * (belief[y, x + 1] - belief[y, x])
    for y in range(1, height):
        for x in range(width):
            belief[y, x] += down[y - 1, x] * (belief[y - 1, x] - belief[y, x])
    for y in range(height - 2, -1, -1):
        for x in range(width):
            belief[y, x] += down[y, x] * (belief[y + 1, x] - belief[y, x])
    return belief
