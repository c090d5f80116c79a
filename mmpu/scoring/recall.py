"""Class-agnostic proposal recall, equal to that of pycocotools with `useCats=0`.

Greedy matching never revises a match, so the rank of the proposal that matches a box decides its recall under every
limit on the proposals per image. A metric therefore stores one rank per box and threshold, and no proposals.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mmpu.scoring.coco import COCO_IOU_THRS
from mmpu.scoring.matching import find_overlapping_pairs, select_greedy_pairs
from mmpu.scoring.options import validate_iou_thresholds, validate_max_detections
from mmpu.structures.detections import Detections, GroundTruth

_UNMATCHED_RANK = np.iinfo(np.int32).max
_MAX_IOU_THRESHOLD = 1 - 1e-10  # as in pycocotools


def proposal_recall(
    ground_truth: GroundTruth,
    proposals: Detections,
    budgets: int | Sequence[int] = 100,
    iou_thrs: float | Sequence[float] = COCO_IOU_THRS,
) -> NDArray[np.float64]:
    """Compute the fraction of ground-truth boxes, of any class, that the top-scoring proposals match.

    Args:
        ground_truth: The boxes to recall.
        proposals: The boxes to score. Equal scores rank by label, then by row.
        budgets: One or more limits on the proposals per image.
        iou_thrs: One or more IoU thresholds. With the default, the mean over thresholds is COCO's AR.

    Returns:
        The (T, B) recall, or NaN if every box is ignored.
    """
    limits = validate_max_detections(budgets)
    ranks = compute_match_ranks(ground_truth, proposals, validate_iou_thresholds(iou_thrs), max(limits))
    return compute_recall(ranks, limits)


def compute_match_ranks(
    ground_truth: GroundTruth,
    proposals: Detections,
    iou_thrs: Sequence[float],
    max_proposals: int,
    classwise: bool = False,
) -> NDArray[np.int32]:
    """Match proposals to the ground-truth boxes that are not ignored.

    Args:
        ground_truth: The boxes to recall.
        proposals: The boxes to score.
        iou_thrs: The T thresholds.
        max_proposals: The number of top-scoring proposals to match per image.
        classwise: Match the boxes of each class separately, so that a proposal can match one box per class.

    Returns:
        For each threshold and each box that is not ignored, the 0-based rank in its image of the matched proposal, or
        the largest int32 if there is none.
    """
    objects = ground_truth[~ground_truth.ignored]
    order = np.lexsort((proposals.labels, -proposals.scores, proposals.images))
    ranks = np.arange(len(order)) - np.searchsorted(proposals.images[order], proposals.images[order])
    proposals, ranks = proposals[order[ranks < max_proposals]], ranks[ranks < max_proposals]

    thresholds = np.minimum(iou_thrs, _MAX_IOU_THRESHOLD)
    pairs = find_overlapping_pairs(objects, proposals, thresholds.min())
    # Of boxes with equal IoU, pycocotools takes the last one in order of class.
    order = np.lexsort((-pairs.gt_rows, -objects.labels[pairs.gt_rows], -pairs.ious, pairs.detection_rows))
    rows, gt_rows, ious = (column[order] for column in pairs)
    keys = rows + len(proposals) * objects.labels[gt_rows] if classwise else rows
    match_ranks = np.full((len(thresholds), len(objects)), _UNMATCHED_RANK, np.int32)
    for threshold_ranks, threshold in zip(match_ranks, thresholds, strict=True):
        candidates = np.flatnonzero(ious >= threshold)
        matches = candidates[select_greedy_pairs(keys[candidates], gt_rows[candidates])]
        threshold_ranks[gt_rows[matches]] = ranks[rows[matches]]
    return match_ranks


def compute_recall(match_ranks: NDArray[np.int32], limits: Sequence[int]) -> NDArray[np.float64]:
    """Return the (T, B) recall of the boxes in `match_ranks` under each limit, or NaN if there are no boxes."""
    if not match_ranks.size:
        return np.full((len(match_ranks), len(limits)), np.nan)
    return np.column_stack([(match_ranks < min(limit, _UNMATCHED_RANK)).mean(axis=1) for limit in limits])
