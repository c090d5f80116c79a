"""Convolutions and linear layers that run in the dtype of their input, with frozen BatchNorm fused in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import torch
import torch.nn.functional as F
from mmcv.cnn import ConvModule
from torch import Tensor, nn

from mmpu.models.tuned.registry import register_optimized_module
from mmpu.ops.convolution import Geometry, pack_weight, run_convolution, supports_packed_weight
from mmpu.ops.precision import get_autocast_dtype

Weights = tuple[Tensor, Tensor | None]


@dataclass
class _PreparedWeights:
    """Tensors derived from a module's parameters and buffers, valid while `key` is unchanged."""

    key: tuple
    weight: Tensor
    bias: Tensor | None
    packed_weight: Tensor | None = None
    packing_key: tuple = ()


_prepared_weights: WeakKeyDictionary[nn.Module, _PreparedWeights] = WeakKeyDictionary()


def clear_prepared_weights(model: nn.Module) -> None:
    """Drop the cached weights of `model`. Version counters miss writes through `.data`, such as those of `EMAHook`."""
    if _prepared_weights:
        for module in model.modules():
            _prepared_weights.pop(module, None)


def _get_cached_weights(
    modules: Sequence[nn.Module], dtype: torch.dtype | None, prepare: Callable[[], Weights]
) -> _PreparedWeights | None:
    """Return the cached result of `prepare`, which reads `modules`, or None if their parameters are being trained."""
    is_trained = modules[0].training or torch.is_grad_enabled()
    key: list[Any] = [dtype, torch.is_inference_mode_enabled()]
    for module in modules:
        for tensor in (*module._parameters.values(), *module._buffers.values()):
            if tensor is not None:
                if (is_trained and tensor.requires_grad) or tensor.is_inference():
                    return None
                key += id(tensor), tensor.data_ptr(), tensor._version
    entry = _prepared_weights.get(modules[0])
    if entry is None or entry.key != tuple(key):
        entry = _prepared_weights[modules[0]] = _PreparedWeights(tuple(key), *prepare())
    return entry


def _prepare_weights(
    x: Tensor, geometry: Geometry, modules: Sequence[nn.Module], compute_weights: Callable[[], Weights]
) -> Weights:
    """Return `compute_weights()` in the dtype of `x`. The result is cached in inference and for frozen `modules`."""

    def cast_weights() -> Weights:
        weight, bias = compute_weights()
        return weight.to(x.dtype, memory_format=torch.channels_last), None if bias is None else bias.to(x.dtype)

    entry = _get_cached_weights(modules, x.dtype, cast_weights)
    if entry is None:
        return cast_weights()
    if torch.is_grad_enabled() or not supports_packed_weight(x, entry.weight, geometry):
        return entry.weight, entry.bias
    # oneDNN's layout depends on the input, and converting between two such layouts is a hundred times slower.
    packing_key = (x.shape, torch.get_num_threads())
    if entry.packed_weight is None or entry.packing_key != packing_key:
        entry.packed_weight, entry.packing_key = pack_weight(entry.weight, geometry, x), packing_key
    return entry.packed_weight, entry.bias


def is_standard_conv(conv: nn.Module) -> bool:
    """Return whether `conv` is exactly an `nn.Conv2d` with explicit zero padding."""
    return type(conv) is nn.Conv2d and conv.padding_mode == "zeros" and not isinstance(conv.padding, str)


def is_frozen_norm(norm: nn.Module) -> bool:
    """Return whether `norm` is a BatchNorm that uses its running statistics."""
    return isinstance(norm, nn.modules.batchnorm._BatchNorm) and not norm.training and norm.track_running_stats


def _compute_scale_and_shift(norm: Any) -> Weights:
    scale = (norm.running_var + norm.eps).rsqrt()
    if not norm.affine:
        return scale, -norm.running_mean * scale
    scale = scale * norm.weight
    return scale, norm.bias.addcmul(norm.running_mean, scale, value=-1)


def fuse_conv_bn(conv: nn.Conv2d, norm: nn.Module | None) -> Weights:
    """Return the weight and the bias of the convolution that equals `norm(conv(x))` with running statistics."""
    if norm is None:
        return conv.weight, conv.bias
    entry = _get_cached_weights([norm], None, lambda: _compute_scale_and_shift(norm))
    scale, shift = _compute_scale_and_shift(norm) if entry is None else (entry.weight, entry.bias)
    assert shift is not None
    return conv.weight * scale[:, None, None, None], shift if conv.bias is None else shift.addcmul(conv.bias, scale)


def _should_fuse_norm(x: Tensor, conv: nn.Conv2d, norm: Any) -> bool:
    """Return whether fusing is correct and faster. A layer that is being trained is fused again at every step."""
    if not is_frozen_norm(norm):
        return False
    if not conv.training:
        return True
    if x.is_cpu:
        return conv.weight.numel() <= 4 * x.numel()
    return not (norm.affine and norm.weight.requires_grad)  # fusing a trainable norm takes a dozen more kernels


def _get_geometry(conv: Any) -> Geometry:
    return Geometry(conv.stride, conv.padding, conv.dilation, conv.groups)


def apply_conv_layer(
    x: Tensor,
    conv: nn.Conv2d,
    norm: nn.Module | None = None,
    residual: Tensor | None = None,
    relu: bool = False,
) -> Tensor:
    """Return `relu(norm(conv(x)) + residual)` in the dtype of `x`. Each of the last three operations is optional."""
    if norm is not None and not _should_fuse_norm(x, conv, norm):
        y = norm(apply_conv_layer(x, conv)).to(x.dtype)
        if residual is not None:
            return (y + residual).relu_() if relu else y + residual
        return y.relu() if relu else y
    geometry = _get_geometry(conv)
    weights = _prepare_weights(x, geometry, [conv] if norm is None else [conv, norm], lambda: fuse_conv_bn(conv, norm))
    return run_convolution(x, *weights, geometry, residual, relu)


def apply_shared_conv_layer(features: Sequence[Tensor], conv: nn.Conv2d, relu: bool = False) -> list[Tensor]:
    """Apply `conv` to every level of `features`. On a GPU its weights are cast once for all levels."""
    if features[0].is_cpu:
        return [apply_conv_layer(level, conv, relu=relu) for level in features]
    geometry = _get_geometry(conv)
    weights = _prepare_weights(features[0], geometry, [conv], lambda: (conv.weight, conv.bias))
    return [run_convolution(level, *weights, geometry, relu=relu) for level in features]


def apply_dense_layer(x: Tensor, layer: nn.Linear | nn.Conv2d, relu: bool = False) -> Tensor:
    """Apply a linear layer, or a convolution as large as its input, to `x` (N, C) or (N, C, H, W); return (N, out).

    On a CPU it runs as a 1x1 convolution, which torch sends to oneDNN. That is twice as fast as MKL on AMD processors.
    """
    if torch.compiler.is_exporting() or not x.is_cpu or not len(x):
        bias = None if layer.bias is None else layer.bias.to(x.dtype)
        y = F.linear(x.flatten(1), layer.weight.to(x.dtype).flatten(1), bias)
        return y.relu_() if relu else y
    window = (*x.shape[1:], 1, 1)[:3]

    def compute_weights() -> Weights:
        weight = layer.weight.to(x.dtype).view(-1, *window)
        return weight.permute(0, 2, 3, 1).flatten(1)[..., None, None], layer.bias

    rows = x.reshape(len(x), *window).permute(0, 2, 3, 1).flatten(1)
    image = rows[None, None].permute(0, 3, 1, 2)
    y = run_convolution(image, *_prepare_weights(image, Geometry(), [layer], compute_weights), Geometry(), relu=relu)
    return y.permute(0, 2, 3, 1).flatten(0, 2)


def get_compute_dtype(x: Tensor) -> torch.dtype:
    """Return the dtype of a convolution of `x`: that of the enclosing autocast context, or else that of `x`."""
    return get_autocast_dtype(x.device) or x.dtype


def _supports_conv_module(module: ConvModule) -> bool:
    return (
        is_standard_conv(module.conv)
        and module.order == ("conv", "norm", "act")
        and not (module.with_explicit_padding or module.with_spectral_norm)
        and (not module.with_activation or type(module.activate) is nn.ReLU)
    )


@register_optimized_module(ConvModule, _supports_conv_module)
class TunedConvModule(ConvModule):
    """The optimised `ConvModule`."""

    def forward(self, x: Tensor, activate: bool = True, norm: bool = True) -> Tensor:
        """Return the convolution of `x`, normalised if `norm` is set and rectified if `activate` is set."""
        relu = activate and self.with_activation
        return apply_conv_layer(x.to(get_compute_dtype(x)), self.conv, self.norm if norm else None, relu=relu)
