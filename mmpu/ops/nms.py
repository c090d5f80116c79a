"""Greedy non-maximum suppression (NMS): an early-stopping form for CPUs, and a batched form for GPUs."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.ops import batched_nms

from mmpu.ops.boxes import compute_ious

MAX_MATRIX_NMS_BOXES = 2**13
"""The largest set that `run_matrix_nms` should be given. Its memory is quadratic in the size of a set."""

_INITIAL_ITERATION_COUNT = 10


def run_top_k_nms(
    scores: Tensor, decode: Callable[[Tensor], tuple[Tensor, Tensor]], iou_threshold: float, max_count: int
) -> tuple[Tensor, Tensor]:
    """Return the `max_count` highest-scoring boxes that NMS keeps, decoding as few candidates as possible.

    A box is never suppressed by one with a lower score, so NMS on the top K candidates is exact. K doubles until
    `max_count` boxes are kept.

    Args:
        scores: Shape (N,).
        decode: Maps candidate indices to their boxes and group ids. Only boxes of one group suppress each other.
        iou_threshold: A box is suppressed above this IoU.
        max_count: The maximum number of boxes to return.

    Returns:
        The indices of the boxes, by descending score, and the boxes.
    """
    top_count = 2 * max_count
    while True:
        top_indices = scores.topk(min(top_count, len(scores))).indices
        boxes, groups = decode(top_indices)
        # Ranks instead of scores keep the order of ties the same in every group and iteration.
        ranks = torch.arange(len(top_indices), 0, -1, dtype=boxes.dtype, device=boxes.device)
        keep_indices = batched_nms(boxes, ranks, groups, iou_threshold)[:max_count]
        if len(keep_indices) == max_count or top_count >= len(scores):
            return top_indices[keep_indices], boxes[keep_indices]
        top_count *= 2


class MatrixNMSResult(NamedTuple):
    """The output of `run_matrix_nms` for S sets of K boxes.

    Attributes:
        keep_mask: Shape (S, K).
        keep_counts: The number of boxes that each set keeps.
        valid_counts: The number of valid boxes in each set.
    """

    keep_mask: Tensor
    keep_counts: list[int]
    valid_counts: list[int]


def _iterate_keep_masks(
    boxes: Tensor, valid: Tensor, current: Tensor, iou_threshold: float, groups: Tensor | None, iteration_count: int
) -> Tensor:
    """Continue from the keep masks `current` (S, 1, K), and return the last two iterates (2, S, 1, K)."""
    suppresses = compute_ious(boxes, boxes.mT.contiguous()).gt_(iou_threshold).triu_(1)
    if groups is not None:
        suppresses *= groups[:, :, None] == groups[:, None]
    previous = current
    for _ in range(iteration_count):
        # `out=` exempts the product from autocast. A count below `valid` is a valid box without a suppressor.
        suppressor_counts = torch.bmm(current, suppresses, out=torch.empty_like(valid))
        previous, current = current, suppressor_counts.lt_(valid)
    return torch.stack([previous, current])


def run_matrix_nms(
    boxes: Tensor, is_valid: Tensor, iou_threshold: float, groups: Tensor | None = None
) -> MatrixNMSResult:
    """Run exact greedy NMS on S independent sets of K boxes in parallel.

    The greedy result is the unique fixed point of "keep a box unless a kept box before it overlaps it" (Cluster-NMS,
    Zheng et al., 2020). It is iterated as a matrix product, and usually converges before the first check, which is the
    only host synchronisation. torchvision's CUDA kernel instead visits the boxes of all sets sequentially.

    Args:
        boxes: Shape (S, K, 4), each set sorted by descending score.
        is_valid: Mask (S, K). An invalid box is dropped and suppresses nothing.
        iou_threshold: A box is suppressed above this IoU.
        groups: Optional ids (S, K). Only boxes of one group suppress each other.
    """
    chunk_size = max((MAX_MATRIX_NMS_BOXES**2) // boxes.size(1) ** 2, 1)
    chunks = [slice(start, start + chunk_size) for start in range(0, len(boxes), chunk_size)]
    current = valid = is_valid[:, None].to(boxes.dtype)
    iteration_count = _INITIAL_ITERATION_COUNT
    while True:
        iterates = [
            _iterate_keep_masks(
                boxes[sets],
                valid[sets],
                current[sets],
                iou_threshold,
                None if groups is None else groups[sets],
                iteration_count,
            )
            for sets in chunks
        ]
        previous, current = torch.cat(iterates, 1)
        keep_counts, valid_counts, change_counts = (
            torch.stack([current, valid, (current - previous).abs()]).sum((2, 3)).long().tolist()
        )
        if not any(change_counts):
            return MatrixNMSResult(current[:, 0].bool(), keep_counts, valid_counts)
        iteration_count *= 2
