"""From the outputs of a box head to detections. Boxes are decoded only when NMS needs them."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.utils import ConfigType, InstanceList
from mmengine.structures import InstanceData
from torch import Tensor

from mmpu.models.tuned.regression import decode_boxes, stack_scale_factors
from mmpu.ops.nms import MAX_MATRIX_NMS_BOXES, run_matrix_nms, run_top_k_nms
from mmpu.ops.transfer import copy_to_device, stack_padded

# Batched NMS reads this many candidates for each of `max_per_img`. An image that needs more is processed separately.
_CANDIDATES_PER_DETECTION = 10


def select_detections(
    coder: Any,
    proposals: list[Tensor],
    scores: Tensor,
    deltas: Tensor,
    metas: list[dict],
    cfg: ConfigType,
    rescale: bool,
) -> InstanceList:
    """Return each image's detections.

    Args:
        coder: A box coder for which `supports_box_coder` holds.
        proposals: The boxes of each image, R in all.
        scores: (R, C) the probability of each class.
        deltas: (R, 4) or (R, 4 * C) the regression from each proposal.
        metas: The metainfo of each image.
        cfg: A test config for which `is_standard_nms` holds.
        rescale: Whether to return boxes in the coordinates of the original image.
    """
    counts, shapes = [len(boxes) for boxes in proposals], [meta["img_shape"] for meta in metas]
    deltas = deltas.unflatten(1, (-1, 4)).expand(-1, scores.size(1), -1)
    batched: Sequence[InstanceData | None] = [None] * len(counts)
    if not scores.is_cpu:
        batched = _detect_batch(coder, torch.cat(proposals), scores, deltas, counts, shapes, cfg)
    images = zip(proposals, scores.split(counts), deltas.split(counts), shapes, strict=True)
    results = [
        _detect_image(coder, *image, cfg) if detections is None else detections
        for detections, image in zip(batched, images, strict=True)
    ]
    if rescale:
        for detections, scale in zip(results, stack_scale_factors(metas, scores.device), strict=True):
            detections.bboxes = detections.bboxes / scale
    return results


def _detect_batch(
    coder: Any, proposals: Tensor, scores: Tensor, deltas: Tensor, counts: list[int], shapes: list, cfg: ConfigType
) -> list[InstanceData | None]:
    """Run NMS on the top candidates of all images at once. An image's result is None if those did not suffice."""
    class_count, max_count = scores.size(1), cfg["max_per_img"]
    padded_scores = stack_padded(scores.split(counts), -torch.inf).flatten(1)
    top_count = min(_CANDIDATES_PER_DETECTION * max_count, MAX_MATRIX_NMS_BOXES, padded_scores.size(1))
    top_scores, indices = padded_scores.topk(top_count)
    first_rows = copy_to_device(torch.tensor([0, *counts[:-1]]).cumsum(0), scores.device)
    rows, labels = (indices // class_count + first_rows[:, None]).clamp_(max=len(scores) - 1), indices % class_count
    boxes = decode_boxes(coder, proposals[rows], deltas[rows, labels], shapes)
    keep_mask, keep_counts, valid_counts = run_matrix_nms(
        boxes, top_scores > cfg["score_thr"], cfg["nms"]["iou_threshold"], labels
    )
    top_scores, order = top_scores.where(keep_mask, -torch.inf).topk(min(max_count, top_count))
    boxes, labels = boxes.gather(1, order[..., None].expand(-1, -1, 4)), labels.gather(1, order)
    return [
        InstanceData(bboxes=boxes[image, :count], scores=top_scores[image, :count], labels=labels[image, :count])
        if count >= max_count or valid_count < top_count or top_count == padded_scores.size(1)
        else None
        for image, (count, valid_count) in enumerate(zip(keep_counts, valid_counts, strict=True))
    ]


def _detect_image(
    coder: Any, proposals: Tensor, scores: Tensor, deltas: Tensor, shape: Sequence[int], cfg: ConfigType
) -> InstanceData:
    rows, labels = (scores > cfg["score_thr"]).nonzero().unbind(1)
    scores = scores[rows, labels]

    def decode_candidates(indices: Tensor) -> tuple[Tensor, Tensor]:
        row, label = rows[indices], labels[indices]
        return decode_boxes(coder, proposals[row], deltas[row, label][None], [shape])[0], label

    keep_indices, boxes = run_top_k_nms(scores, decode_candidates, cfg["nms"]["iou_threshold"], cfg["max_per_img"])
    return InstanceData(bboxes=boxes, scores=scores[keep_indices], labels=labels[keep_indices])
