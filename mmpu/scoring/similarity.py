"""Cross-class AP, and the class similarity that Eq. 1 of the proposals paper derives from it."""

import numpy as np
from numpy.typing import NDArray

from mmpu.errors import InputError
from mmpu.scoring.matching import find_overlapping_pairs
from mmpu.scoring.options import validate_iou_thresholds
from mmpu.structures.detections import Detections, GroundTruth


def cross_class_ap(
    ground_truth: GroundTruth, detections: Detections, num_classes: int, iou_thr: float = 0.5
) -> NDArray[np.float64]:
    """Compute the AP of each class's detections on each class's boxes, as `voc_ap` does with `mode="area"`.

    Only true positives add area, so all curves follow from the overlapping pairs and each detection's rank.

    Returns:
        A (num_classes, num_classes) matrix: at [i, j], the AP on class j of the detections of class i. It is 0 where
        class j is not present.

    Raises:
        InputError: If a label is not below `num_classes`.
    """
    (iou_thr,) = validate_iou_thresholds([iou_thr])
    if (max_label := max(ground_truth.labels.max(initial=0), detections.labels.max(initial=0))) >= num_classes:
        raise InputError(f"num_classes is {num_classes}; expected more than the largest label, {max_label}.")
    ranking = np.lexsort((-detections.scores, detections.labels))
    ranks = np.empty_like(ranking)
    ranks[ranking] = np.arange(len(ranking))
    class_starts = np.searchsorted(detections.labels[ranking], np.arange(num_classes))

    rows, gt_rows, ious = find_overlapping_pairs(ground_truth, detections, iou_thr)
    cells = detections.labels[rows] * num_classes + ground_truth.labels[gt_rows]
    order = np.lexsort((gt_rows, -ious, ranks[rows], cells))
    # Per ground-truth class, a detection is compared only with the box of the highest IoU.
    order = order[(np.diff(cells[order], prepend=-1) != 0) | (np.diff(rows[order], prepend=-1) != 0)]
    rows, gt_rows, cells = rows[order], gt_rows[order], cells[order]
    labels, is_skipped = cells // num_classes, ground_truth.ignored[gt_rows]
    is_match = np.zeros(len(rows), bool)
    is_match[np.unique(labels * len(ground_truth) + gt_rows, return_index=True)[1]] = True
    is_match &= ~is_skipped

    detection_counts = ranks[rows] - class_starts[labels] + 1 - _count_cumulatively(is_skipped, cells)
    precision, cells = _count_cumulatively(is_match, cells)[is_match] / detection_counts[is_match], cells[is_match]
    # The offset puts each cell's values below those of the previous cell, so one cumulative maximum serves all cells.
    envelope = np.maximum.accumulate((precision - 2 * cells)[::-1])[::-1] + 2 * cells
    areas = np.bincount(cells, envelope, num_classes**2).reshape(num_classes, num_classes)
    return areas / np.bincount(ground_truth.labels[~ground_truth.ignored], minlength=num_classes).clip(min=1)


def _count_cumulatively(mask: NDArray[np.bool_], cells: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the cumulative sum of `mask`, restarted at each new value of the sorted `cells`."""
    totals = np.cumsum(mask)
    return totals - (totals - mask)[np.searchsorted(cells, cells)]


def class_similarity(ap: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return Eq. 1, `max(ap[i, j] / ap[j, j], ap[j, i] / ap[i, i])`, for the result `ap` of `cross_class_ap`.

    A ratio whose denominator is 0 counts as 0.
    """
    diagonal = np.diagonal(ap)
    ratios = np.divide(ap, diagonal, out=np.zeros(ap.shape), where=diagonal > 0)
    np.fill_diagonal(ratios, 1)
    return np.maximum(ratios, ratios.T)
