import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

from ros_road_depth.training.mono.layers import FastUpConvolution, berhu


@given(st.integers(1, 4), st.integers(1, 6), st.integers(1, 6))
@torch.no_grad()
def test_fast_up_convolution_equals_unpooling_and_a_5x5_convolution(channels, height, width):
    torch.manual_seed(height)
    features, kernel, bias = torch.randn(2, channels, height, width), torch.randn(3, channels, 5, 5), torch.randn(3)
    layer = FastUpConvolution(channels, 3)
    for phase, (row, column) in zip(layer.phases, np.ndindex(2, 2), strict=True):
        phase.weight.copy_(kernel[..., row::2, column::2])
        phase.bias.copy_(bias)
    unpooled = torch.zeros(2, channels, 2 * height, 2 * width)
    unpooled[..., ::2, ::2] = features
    np.testing.assert_allclose(layer.interleaved(features), torch.conv2d(unpooled, kernel, bias, padding=2), atol=1e-4)


def test_berhu_is_linear_up_to_a_fifth_of_the_largest_error_and_quadratic_above():
    error, weight = torch.tensor([1.0, -2, 4, -10, 500]), torch.tensor([1.0, 1, 1, 1, 0])
    assert berhu(error, weight).item() == pytest.approx((1 + 2 + 20 / 4 + 104 / 4) / 4)
    assert berhu(error, 0 * weight).item() == 0
