"""SGA and LGA against direct loops over the published formulas."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

from ros_road_depth.settings import ComputeSettings
from ros_road_depth.support.inference import Model
from ros_road_depth.training.export import export
from ros_road_depth.training.stereo.aggregation import lga, sga
from ros_road_depth.training.stereo.compact import correlation

sides = st.integers(2, 5)


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def sga_by_loops(cost, guidance):
    channels, levels, height, width = cost.shape
    weights = guidance.reshape(4, channels, 5, height, width)
    weights = weights / np.abs(weights).sum(2, keepdims=True)
    results = np.zeros((4, *cost.shape))
    for direction, (dy, dx) in enumerate([(1, 0), (-1, 0), (0, 1), (0, -1)]):
        for y, x, c, d in product(range(height)[:: dy or 1], range(width)[:: dx or 1], range(channels), range(levels)):
            terms = [cost[c, d, y, x]] * 5
            if 0 <= y - dy < height and 0 <= x - dx < width:
                previous = results[direction, c, :, y - dy, x - dx]
                terms[1], terms[4] = previous[d], previous.max()
                terms[2] = previous[d - 1] if d > 0 else terms[2]
                terms[3] = previous[d + 1] if d + 1 < levels else terms[3]
            results[direction, c, d, y, x] = weights[direction, c, :, y, x] @ terms
    return results.max(0)


def lga_by_loops(cost, guidance):
    weights, result = guidance / np.abs(guidance).sum(0), np.zeros(cost.shape)
    for centre in np.ndindex(cost.shape):
        for tap, offset in enumerate(product((-1, 0, 1), range(-2, 3), range(-2, 3))):
            place = np.add(centre, offset)
            inside = np.all((place >= 0) & (place < cost.shape))
            result[centre] += weights[tap, centre[1], centre[2]] * cost[tuple(place) if inside else centre]
    return result


@given(st.integers(1, 2), sides, sides, sides)
def test_sga_follows_its_formula(channels, levels, height, width):
    cost, guidance = noise(2, channels, levels, height, width), noise(2, 20 * channels, height, width)
    np.testing.assert_allclose(sga(cost, guidance)[1], sga_by_loops(cost[1].numpy(), guidance[1].numpy()), atol=1e-5)


@given(sides, sides, sides)
def test_lga_applies_its_filter_twice(levels, height, width):
    cost, guidance = noise(1, levels, height, width), noise(1, 75, height, width)
    expected = lga_by_loops(lga_by_loops(cost[0].numpy(), guidance[0].numpy()), guidance[0].numpy())
    np.testing.assert_allclose(lga(cost, guidance)[0], expected, atol=1e-5)


@given(sides, st.integers(2, 9))
def test_the_correlation_pairs_each_pixel_with_those_to_its_left(levels, width):
    left, right = noise(1, 3, 2, width), noise(1, 3, 2, width).flip(1)
    volume = correlation(left, right, torch.arange(levels)[None])
    for d, x in product(range(levels), range(width)):
        expected = (left[..., x] * right[..., x - d]).sum(1) if d <= x else 0
        np.testing.assert_allclose(volume[:, d, :, x], expected, atol=1e-5)


def test_both_layers_have_true_gradients():
    assert torch.autograd.gradcheck(
        sga, [noise(*s).double().requires_grad_() for s in [(1, 1, 3, 2, 3), (1, 20, 2, 3)]], fast_mode=True
    )
    assert torch.autograd.gradcheck(
        lga, [noise(*s).double().requires_grad_() for s in [(1, 3, 2, 3), (1, 75, 2, 3)]], fast_mode=True
    )


class Layers(torch.nn.Module):
    def forward(self, cost, semi_global, local):
        return lga(sga(cost, semi_global).sum(1), local)


def test_they_export_as_standard_scans_that_run_at_another_size(tmp_path):
    import onnx

    def inputs(levels, *size):
        return {"cost": noise(1, 2, levels, *size), "semi_global": noise(1, 40, *size), "local": noise(1, 75, *size)}

    free = {"cost": {2: "d", 3: "h", 4: "w"}, "semi_global": {2: "h", 3: "w"}, "local": {2: "h", 3: "w"}}
    export(Layers(), inputs(4, 5, 6), ["out"], {"kind": "test"}, tmp_path / "layers.onnx", free)
    model = onnx.load(tmp_path / "layers.onnx")
    assert {entry.domain for entry in (*model.opset_import, *model.graph.node)} == {""}
    assert [node.op_type for node in model.graph.node].count("Scan") == 2
    other = inputs(7, 9, 40)
    session = Model(
        tmp_path / "layers.onnx", "test", lambda _: {n: v.shape[1:] for n, v in other.items()}, ComputeSettings()
    )
    np.testing.assert_allclose(
        session(**{n: v[0].numpy() for n, v in other.items()})[0], Layers()(**other)[0], atol=1e-5
    )
