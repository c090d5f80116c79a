"""Supplies `mmcv._ext`, mmcv's compiled extension, from torch and torchvision where it is not installed.

`mmcv.ops` asserts at import that every symbol exists, and MMDetection imports `mmcv.ops`.
Can go when mmcv has wheels on PyPI, or MMDetection imports its ops lazily.
"""

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import torch
import torchvision
from torch import Tensor

_NAME = "mmcv._ext"
_AVERAGE_POOLING = 1


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
    """Return the indices of the boxes that survive NMS. `offset` is added to each width and height."""
    boxes = boxes.float()
    if offset:
        boxes = boxes + boxes.new_tensor([0, 0, offset, offset])
    return torchvision.ops.nms(boxes, scores.float(), iou_threshold)


def roi_align_forward(
    features: Tensor,
    rois: Tensor,
    output: Tensor,
    _argmax_y: Tensor,
    _argmax_x: Tensor,
    *,
    aligned_height: int,
    aligned_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    pool_mode: int,
    aligned: bool,
) -> None:
    """Write the average-pooled RoI features to `output`."""
    if pool_mode != _AVERAGE_POOLING:
        _create_unavailable_op("roi_align with pool_mode='max'")()
    size = (aligned_height, aligned_width)
    output.copy_(
        torchvision.ops.roi_align(features.float(), rois.float(), size, spatial_scale, sampling_ratio, aligned)
    )


def roi_align_backward(
    grad_output: Tensor,
    rois: Tensor,
    _argmax_y: Tensor,
    _argmax_x: Tensor,
    grad_input: Tensor,
    *,
    aligned_height: int,
    aligned_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    pool_mode: int,
    aligned: bool,
) -> None:
    """Write the gradient of the features to `grad_input`."""
    shapes = (aligned_height, aligned_width, *grad_input.shape)
    grad_input.copy_(
        torch.ops.torchvision._roi_align_backward(
            grad_output.float(), rois.float(), spatial_scale, *shapes, sampling_ratio, aligned
        )
    )


def _compute_focal_loss(logits: Tensor, labels: Tensor, class_weights: Tensor, gamma: float, alpha: float) -> Tensor:
    """Return one loss per logit. The label C, one past the last class, is background."""
    is_target = labels[:, None] == torch.arange(logits.size(1), device=logits.device)
    loss = torchvision.ops.sigmoid_focal_loss(logits.float(), is_target.float(), alpha, gamma)
    if class_weights.numel():
        loss = loss * torch.cat([class_weights, class_weights.new_ones(1)])[labels, None]
    return loss


def sigmoid_focal_loss_forward(
    logits: Tensor, labels: Tensor, class_weights: Tensor, output: Tensor, *, gamma: float, alpha: float
) -> None:
    """Write the focal loss of each logit to `output`."""
    output.copy_(_compute_focal_loss(logits, labels, class_weights, gamma, alpha))


def sigmoid_focal_loss_backward(
    logits: Tensor, labels: Tensor, class_weights: Tensor, grad_input: Tensor, *, gamma: float, alpha: float
) -> None:
    """Write the gradient of the summed focal loss to `grad_input`."""
    with torch.enable_grad():
        logits = logits.detach().requires_grad_()
        total = _compute_focal_loss(logits, labels, class_weights, gamma, alpha).sum()
    grad_input.copy_(torch.autograd.grad(total, logits)[0])


def _create_unavailable_op(op: str) -> Callable[..., Any]:
    def fail(*_args: Any, **_kwargs: Any) -> None:
        raise NotImplementedError(
            f"mmcv's op {op} needs compiled mmcv; mmpu supplies only nms, roi_align and sigmoid_focal_loss. "
            "Replace mmcv-lite with a build of mmcv 2.1 (mmpu's docs/install.md says how)."
        )

    return fail


class _TorchOps(ModuleType):
    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") and name.endswith("_"):
            raise AttributeError(name)
        return _create_unavailable_op(name)


def install() -> None:
    """Register the replacement extension, unless a compiled one can be imported."""
    try:
        compiled = importlib.import_module(_NAME)
    except ImportError:
        module = _TorchOps(_NAME)
        module.__spec__ = ModuleSpec(_NAME, loader=None)
        for op in (
            nms,
            roi_align_forward,
            roi_align_backward,
            sigmoid_focal_loss_forward,
            sigmoid_focal_loss_backward,
        ):
            setattr(module, op.__name__, op)
        sys.modules[_NAME] = module
    else:
        # The compiled op assumes contiguous features, and silently pools wrong values from channels-last ones.
        original = compiled.roi_align_forward
        vars(compiled)["roi_align_forward"] = lambda features, *args, **kwargs: original(
            features.contiguous(), *args, **kwargs
        )


def get_op_source() -> str:
    """Return which implementation of the ops is in use."""
    return "torch and torchvision" if isinstance(sys.modules[_NAME], _TorchOps) else "compiled mmcv"
