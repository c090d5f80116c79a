"""A convolution with its residual sum and ReLU, in one pass over memory where oneDNN runs it."""

import functools
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from mmpu.ops import winograd

# Winograd's method was measured to be faster on AVX2. With wider vectors it is limited by memory bandwidth.
_USES_WINOGRAD = torch.backends.cpu.get_cpu_capability() == "AVX2"
_MIN_CHANNELS = {4: 96, 2: 256}  # by tile size; with fewer channels the transforms cost more than they save
_MIN_TILES = 64


class Geometry(NamedTuple):
    """The arguments of a convolution other than its tensors."""

    stride: tuple[int, ...] = (1, 1)
    padding: tuple[int, ...] = (0, 0)
    dilation: tuple[int, ...] = (1, 1)
    groups: int = 1


_SAME_PADDING = Geometry(padding=(1, 1))


@functools.cache
def _get_onednn_dtypes() -> tuple[torch.dtype, ...]:
    if not torch.backends.mkldnn.is_available():
        return ()
    return (torch.float32, torch.bfloat16) if torch.ops.mkldnn._is_mkldnn_bf16_supported() else (torch.float32,)


def _runs_on_onednn(x: Tensor) -> bool:
    return x.is_cpu and x.dtype in _get_onednn_dtypes() and x.numel() > 0


def _select_winograd_tile_size(x: Tensor, weight: Tensor, geometry: Geometry) -> int | None:
    """Return the tile size with which Winograd's method is faster than oneDNN, or None."""
    if _USES_WINOGRAD and x.dtype == torch.float32 and weight.shape[2:] == (3, 3) and geometry == _SAME_PADDING:
        for tile_size, channels in _MIN_CHANNELS.items():
            if min(weight.shape[:2]) >= channels and winograd.count_tiles(x, tile_size) >= _MIN_TILES:
                return tile_size
    return None


def supports_packed_weight(x: Tensor, weight: Tensor, geometry: Geometry) -> bool:
    """Return whether the convolution of `x` accepts the result of `pack_weight`."""
    return _runs_on_onednn(x) and not _select_winograd_tile_size(x, weight, geometry)


def pack_weight(weight: Tensor, geometry: Geometry, x: Tensor) -> Tensor:
    """Return `weight` in oneDNN's blocked layout for inputs of the shape of `x`. The result has no gradient."""
    stride, padding, dilation, groups = geometry
    return torch.ops.mkldnn._reorder_convolution_weight(weight, padding, stride, dilation, groups, x.shape)


def _is_matmul_faster(grad: Tensor, weight: Tensor, geometry: Geometry) -> bool:
    """Return whether a matrix product is faster than oneDNN's weight gradient, as it is with few windows to copy."""
    channels, position_count = grad.size(1), grad.numel() // grad.size(1)
    is_standard = geometry.groups == 1 and tuple(geometry.dilation) == (1, 1)
    return (
        is_standard and grad.dtype == torch.bfloat16 and (weight.shape[2:] == (1, 1) or position_count < 4 * channels)
    )


def _unfold_windows(x: Tensor, size: torch.Size, geometry: Geometry) -> Tensor:
    """Return the input window of each output position as a row, in the order of a channels-last weight."""
    pad_y, pad_x = geometry.padding
    x = x.permute(0, 2, 3, 1)
    if pad_y or pad_x:
        x = F.pad(x, (0, 0, pad_x, pad_x, pad_y, pad_y))
    x = x.unfold(1, size[0], geometry.stride[0]).unfold(2, size[1], geometry.stride[1])
    return x.permute(0, 1, 2, 4, 5, 3).reshape(x.shape[:3].numel(), -1)


def _apply_epilogue(y: Tensor, residual: Tensor | None, relu: bool) -> Tensor:
    if residual is not None:
        y += residual
    return y.relu_() if relu else y


def _run_fused(
    x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None, geometry: Geometry, relu: bool
) -> Tensor:
    if tile_size := _select_winograd_tile_size(x, weight, geometry):
        return _apply_epilogue(winograd.convolve(x, weight, bias, tile_size), residual, relu)
    operands = (weight, bias, geometry.padding, geometry.stride, geometry.dilation, geometry.groups)
    kernel = torch.ops.mkldnn._convolution_pointwise
    if residual is None:
        return kernel.default(x, *operands, "relu" if relu else "none", [], None)
    return kernel.binary(x, residual, *operands, "add", None, "relu" if relu else None, [], None)


def _compute_gradients(
    grad: Tensor, x: Tensor, weight: Tensor, geometry: Geometry, needs_grad: list[bool]
) -> tuple[Any, ...]:
    """Return `(grad_input, grad_weight, grad_bias)`. An entry is undefined if its `needs_grad` flag is False."""
    needs_x, needs_weight, needs_bias = needs_grad
    grad_rows = grad.permute(0, 2, 3, 1).flatten(0, 2)
    if tile_size := _select_winograd_tile_size(x, weight, geometry):
        return *winograd.compute_gradients(grad, x, weight, tile_size), grad_rows.sum(0) if needs_bias else None
    stride, padding, dilation, groups = geometry
    operands = (grad, x, weight, [len(weight)], stride, padding, dilation, False, [0, 0], groups)
    if not (needs_weight and _is_matmul_faster(grad, weight, geometry)):
        return torch.ops.aten.convolution_backward(*operands, needs_grad)
    grad_x = torch.ops.aten.convolution_backward(*operands, [needs_x, False, False])[0]
    grad_weight = (grad_rows.T @ _unfold_windows(x, weight.shape[2:], geometry)).unflatten(1, (*weight.shape[2:], -1))
    return grad_x, grad_weight.permute(0, 3, 1, 2), grad_rows.sum(0) if needs_bias else None


class _FusedConvolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, *others: Any) -> Tensor:
        ctx.geometry, ctx.relu = others[-2:]
        y = _run_fused(x, weight, *others)
        ctx.save_for_backward(x, weight, y if ctx.relu else None)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, y = ctx.saved_tensors
        grad = grad.contiguous(memory_format=torch.channels_last)
        if ctx.relu:
            grad = torch.ops.aten.threshold_backward(grad, y, 0)
        needs_x, needs_weight, needs_bias, needs_residual = ctx.needs_input_grad[:4]
        grad_x, grad_weight, grad_bias = _compute_gradients(
            grad, x, weight, ctx.geometry, [needs_x, needs_weight, needs_bias]
        )
        return (
            grad_x if needs_x else None,
            grad_weight if needs_weight else None,
            grad_bias if needs_bias else None,
            grad if needs_residual else None,
            None,
            None,
        )


def run_convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    geometry: Geometry,
    residual: Tensor | None = None,
    relu: bool = False,
) -> Tensor:
    """Return `relu(conv2d(x) + residual)`. All tensors must have one dtype; `residual` and `relu` are optional."""
    # torch's fused kernel fails on a grouped convolution with a residual.
    if _runs_on_onednn(x) and (residual is None or geometry.groups == 1):
        x = x.contiguous(memory_format=torch.channels_last)
        return (_FusedConvolution.apply if torch.is_grad_enabled() else _run_fused)(
            x, weight, bias, residual, geometry, relu
        )
    return _apply_epilogue(F.conv2d(x, weight, bias, *geometry), residual, relu)
