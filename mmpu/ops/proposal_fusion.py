"""Fusing a detector's per-class detections into one ranked list of class-agnostic proposals.

R is the number of regions (RoIs or anchors) and C of classes. Each pair of a region and a class is a *candidate*,
with that class's score and box. The proposals are the survivors of one greedy NMS over all candidates, whatever
their classes. The proposals paper does not state its rule; this one is mmpu's.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.ops import nms

from mmpu.ops.boxes import MAX_LOG_SCALE
from mmpu.ops.region_nms import RegionNMS, has_area

Decoder = Callable[[Tensor, Tensor], Tensor]


class Proposals(NamedTuple):
    """Proposals by descending score. `labels` holds the class of the candidate that each came from."""

    boxes: Tensor
    scores: Tensor
    labels: Tensor


def create_delta_decoder(
    regions: Tensor, means: Sequence[float], stds: Sequence[float], shape: Sequence[int]
) -> Decoder:
    """Return a decoder of deltas against `regions` (R, 4) that clips to `shape`."""
    centres_and_sizes = torch.cat([(regions[:, :2] + regions[:, 2:]) * 0.5, regions[:, 2:] - regions[:, :2]], 1)
    mean, std = regions.new_tensor([means, stds])[..., None]

    def decode(rows: Tensor, deltas: Tensor) -> Tensor:
        centres, sizes = centres_and_sizes.index_select(0, rows).T.contiguous().split(2)
        boxes = torch.mul(deltas.T, std, out=regions.new_empty(4, len(rows))).add_(mean)
        centres.add_(boxes[:2].mul_(sizes))
        sizes.mul_(boxes[2:].clamp_(-MAX_LOG_SCALE, MAX_LOG_SCALE).exp_()).mul_(0.5)
        torch.sub(centres, sizes, out=boxes[:2])
        torch.add(centres, sizes, out=boxes[2:])
        boxes[0::2].clamp_(0, shape[1])
        boxes[1::2].clamp_(0, shape[0])
        return boxes.T

    return decode


@torch.no_grad()
def fuse_proposals(
    scores: Tensor, boxes: Tensor, iou_threshold: float, max_count: int, decode: Decoder | None = None
) -> Proposals:
    """Return the `max_count` highest-scoring proposals. Boxes without area are dropped.

    Args:
        scores: (R, C).
        boxes: `xyxy`, (R, C, 4), or (R, 1, 4) where the classes share a box.
        iou_threshold: The threshold of the NMS across classes.
        max_count: The maximum number of proposals.
        decode: If given, `boxes` holds deltas, and this maps N region indices and deltas (N, 4) to boxes.
    """
    boxes_per_region, values = boxes.size(1), boxes.flatten(0, 1)

    def get_boxes(indices: Tensor) -> Tensor:
        selected = values.index_select(0, indices)
        return selected if decode is None else decode(indices.int() // boxes_per_region, selected)

    best_scores, best_labels = scores.max(1)
    best_indices = torch.arange(len(scores), device=scores.device) * boxes_per_region + best_labels % boxes_per_region
    # Each region's best candidate first. A box is never suppressed by a worse one, so NMS on the K best is exact.
    count = 2 * max_count
    while True:
        top = best_scores.topk(min(count, len(scores)))
        top_boxes = get_boxes(best_indices[top.indices])
        valid_indices = has_area(top_boxes.T).nonzero()[:, 0]
        keep_indices = valid_indices[
            nms(top_boxes[valid_indices], top.values[valid_indices], iou_threshold)[:max_count]
        ]
        if len(keep_indices) == max_count or count >= len(scores):
            break
        count *= 2
    if boxes_per_region == 1:
        return Proposals(top_boxes[keep_indices], top.values[keep_indices], best_labels[top.indices[keep_indices]])
    indices, top_boxes = RegionNMS(scores, get_boxes, iou_threshold, max_count).run(
        best_indices[top.indices[keep_indices]]
    )
    return Proposals(
        top_boxes, scores[indices // boxes_per_region, indices % boxes_per_region], indices % boxes_per_region
    )
