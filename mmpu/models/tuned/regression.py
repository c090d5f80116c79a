"""The box regression loss and the box post-processing that the optimised heads share."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.models import GIoULoss
from torch import Tensor

from mmpu.ops.boxes import compute_aligned_gious, decode_deltas, encode_deltas
from mmpu.ops.transfer import copy_to_device


def compute_box_loss(head: Any, priors: Tensor, deltas: Tensor, targets: Tensor, normalizer: float | Tensor) -> Tensor:
    """Return `head.loss_bbox` over the P positive candidates.

    Args:
        head: A module with `bbox_coder`, `reg_decoded_bbox` and `loss_bbox`.
        priors: The anchors or RoIs, shape (P, 4).
        deltas: The head's predictions for them, shape (P, 4).
        targets: The matched ground-truth boxes, shape (P, 4).
        normalizer: The `avg_factor` of the loss.
    """
    coder, loss, deltas = head.bbox_coder, head.loss_bbox, deltas.float()
    if not len(deltas):
        return deltas.sum()
    if not head.reg_decoded_bbox:
        return loss(deltas, encode_deltas(priors, targets, coder.means, coder.stds), avg_factor=normalizer)
    boxes = decode_deltas(priors, deltas, coder.means, coder.stds)
    if type(loss) is GIoULoss and loss.reduction == "mean":  # MMDetection's GIoU synchronises with the host
        return (1 - compute_aligned_gious(boxes, targets, loss.eps)).sum() * (loss.loss_weight / normalizer)
    return loss(boxes, targets, avg_factor=normalizer)


def decode_boxes(coder: Any, priors: Tensor, deltas: Tensor, image_shapes: Sequence[Sequence[int]]) -> Tensor:
    """Decode `deltas` (B, N, 4) and, if `coder.clip_border` is set, clip them to `image_shapes` (height, width)."""
    boxes = decode_deltas(priors, deltas.float(), coder.means, coder.stds)
    if not coder.clip_border:
        return boxes
    limits = copy_to_device([[[shape[1], shape[0]] * 2] for shape in image_shapes], boxes.device, torch.float32)
    return boxes.clamp(min=0).minimum(limits)


def stack_scale_factors(metas: Sequence[Any], device: torch.device) -> Tensor:
    """Return the divisors (B, 4) that map boxes from each resized image to the original one."""
    return copy_to_device([[*map(float, meta.get("scale_factor"))] * 2 for meta in metas], device, torch.float32)
