import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from mmpu.models.tuned.layers import apply_conv_layer
from mmpu.ops import winograd


@pytest.mark.parametrize("tiles_per_chunk", [1, 5, 256])
@pytest.mark.parametrize("side", [2, 4])
def test_values_and_gradients_equal_torchs_at_any_size(side, tiles_per_chunk, monkeypatch):
    monkeypatch.setattr(winograd, "_TILES_PER_CHUNK", tiles_per_chunk)
    torch.manual_seed(0)
    sizes = np.random.default_rng(0).integers(1, [6, 5, 5, 14, 14], (30, 5)).tolist()
    for images, channels, filters, height, width in [*sizes, (2, 3, 4, 8, 12), (1, 1, 1, 1, 1)]:
        x = torch.randn(images, height, width, channels, dtype=torch.float64).permute(0, 3, 1, 2).requires_grad_()
        weight = torch.randn(filters, channels, 3, 3, dtype=torch.float64, requires_grad=True)
        bias = torch.randn(filters, dtype=torch.float64) if height % 2 else None
        expected = F.conv2d(x, weight, bias, padding=1)
        upstream = torch.randn_like(expected)
        with torch.no_grad():
            result, gradients = (
                winograd.convolve(x, weight, bias, side),
                winograd.compute_gradients(upstream, x, weight, side),
            )
        torch.testing.assert_close(result, expected)
        torch.testing.assert_close(gradients, torch.autograd.grad(expected, (x, weight), upstream))


@pytest.fixture
def used_tile_sizes(monkeypatch):
    """Turns the method on whatever the processor, and lists the tile of each use."""
    sides, convolve = [], winograd.convolve
    monkeypatch.setattr("mmpu.ops.convolution._USES_WINOGRAD", True)
    monkeypatch.setattr(winograd, "convolve", lambda *args: sides.append(args[-1]) or convolve(*args))
    torch.manual_seed(0)
    return sides


@pytest.mark.parametrize(("channels", "size", "sides"), [(96, 22, [4]), (256, 11, [2]), (96, 11, []), (32, 22, [])])
def test_a_layer_trains_and_predicts_as_torchs_does(channels, size, sides, used_tile_sizes):
    conv = nn.Conv2d(channels, channels + 1, 3, padding=1)
    x = torch.randn(2, channels, size, size + 1, requires_grad=True)
    residual = torch.randn(2, channels + 1, size, size + 1, requires_grad=True)
    result, before_relu = apply_conv_layer(x, conv, residual=residual, relu=True), conv(x) + residual
    assert used_tile_sizes == sides
    torch.testing.assert_close(result, before_relu.relu(), atol=5e-5, rtol=0)

    upstream = torch.randn_like(result) * (before_relu.detach().abs() > 1e-3)  # rounding may tip the ReLU at 0
    operands = (x, residual, *conv.parameters())
    for actual, torchs in zip(
        *(torch.autograd.grad(y, operands, upstream) for y in (result, before_relu.relu())), strict=True
    ):
        assert (actual - torchs).abs().max() < 5e-5 * torchs.abs().max()

    with torch.no_grad():
        for batch in (x[:1, :, :3], x, x[:1, :, :3]):  # the small ones use packed weights
            torch.testing.assert_close(apply_conv_layer(batch, conv.eval()), conv(batch), atol=5e-5, rtol=0)


def test_a_callers_autocast_does_not_coarsen_an_fp32_layer(used_tile_sizes):
    conv, x = nn.Conv2d(96, 96, 3, padding=1), torch.randn(2, 96, 24, 24)
    with torch.autocast("cpu", torch.bfloat16):
        result = apply_conv_layer(x, conv)
    torch.testing.assert_close(result, conv(x), atol=5e-5, rtol=0)
