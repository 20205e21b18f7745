"""A dense binary CRF, solved by mean field. One pairwise term joins like colours, and one runs along the road."""

import numpy as np

from ros_road_depth.road.scene import Scene
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.support.kernels import kernel, single

ITERATIONS = 4
PAIRWISE = 6.0
# A message fades by e over this many pixels, or over this much colour change.
REACH, CONTRAST = 12.0, 0.5


# Strips of ground along the road: metres wide, how many, and how fast a strip follows what each row says.
STRIP_WEIGHT, STRIP_METRES, STRIPS, STRIP_RATE = 1.2, 0.3, 100, 0.12


def mean_field(unary: Array, colour: Array, scene: Scene, compatibility: Array | float = 1.0) -> Array:
    """Logits in and out. `colour` is channels x height x width. `compatibility` scales what each pixel hears."""
    across, down = (
        packed(np.exp(-1 / REACH - np.abs(np.diff(colour, axis=axis)).sum(axis=0) / CONTRAST)) for axis in (2, 1)
    )
    logits = unary
    for _ in range(ITERATIONS):
        belief = packed(np.tanh(logits / 2))
        along = _from_nearer_rows(belief, scene.left, scene.height)
        logits = unary + compatibility * (
            single(STRIP_WEIGHT) * along + single(PAIRWISE) * _spread(belief, across, down)
        )
    return logits


@kernel
def _from_nearer_rows(belief: Array, left: Array, height: Array) -> Array:
    """A kerb that is plain nearby goes on at the same offset, where it is too far to measure."""
    heard, strips = np.zeros_like(belief), np.zeros(STRIPS, np.float32)
    for y in range(len(belief) - 1, -1, -1):
        totals, counts = np.zeros(STRIPS, np.float32), np.zeros(STRIPS, np.float32)
        for x in range(belief.shape[1]):
            position = left[y, x] / STRIP_METRES + STRIPS / 2
            if 0 <= position < STRIPS and abs(height[y, x]) < 0.3:
                heard[y, x] = strips[int(position)]
                totals[int(position)] += belief[y, x]
                counts[int(position)] += 1
        strips += single(STRIP_RATE) * (totals - counts * strips) / np.maximum(counts, single(1))
    return heard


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
