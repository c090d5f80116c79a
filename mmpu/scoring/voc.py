"""Average precision by the rules of the PASCAL VOC devkit."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mmpu.scoring.class_ap import ClassAP
from mmpu.scoring.matching import find_closest_ground_truth
from mmpu.scoring.options import validate_ap_mode, validate_iou_thresholds
from mmpu.structures.detections import Detections, GroundTruth

# MMDetection's values, so that scores compare: 0.3, 0.6 and 0.7 are too high by a rounding error.
_ELEVEN_RECALLS = np.arange(11) * 0.1


def voc_ap(
    ground_truth: GroundTruth, detections: Detections, iou_thrs: float | Sequence[float] = 0.5, mode: str = "area"
) -> ClassAP:
    """Compute the AP of each present class.

    A detection is compared only with the ground-truth box of the highest IoU. If that IoU reaches the threshold, the
    detection is skipped if the box is ignored, and is a true positive if no higher-scoring detection matched the box.
    Every other detection is a false positive.

    Args:
        ground_truth: The boxes to detect.
        detections: The boxes to score. Equal scores rank by row.
        iou_thrs: One or more IoU thresholds.
        mode: `"area"` (VOC2010 and later) or `"11points"` (VOC2007).
    """
    thresholds = validate_iou_thresholds(iou_thrs)
    validate_ap_mode(mode)
    labels, box_counts = ground_truth.get_present_classes()
    ranking = np.lexsort((-detections.scores, detections.labels))
    gt_rows, ious = find_closest_ground_truth(ground_truth, detections)
    gt_rows, ious = gt_rows[ranking], ious[ranking]
    starts, ends = (np.searchsorted(detections.labels[ranking], labels, side) for side in ("left", "right"))

    ap = np.zeros((len(thresholds), len(labels)))
    for threshold_index, threshold in enumerate(thresholds):
        is_true_positive, is_counted = classify_detections(gt_rows, ious >= threshold, ground_truth.ignored)
        for class_index, span in enumerate(map(slice, starts, ends, strict=True)):
            ap[threshold_index, class_index] = compute_average_precision(
                is_true_positive[span][is_counted[span]], box_counts[class_index], mode
            )
    return ClassAP(labels, box_counts, ap)


def compute_average_precision(is_true_positive: NDArray[np.bool_], box_count: int, mode: str) -> float:
    """Return the AP of detections in descending order of score, given `box_count` ground-truth boxes."""
    # Recall changes, and precision has a local maximum, only at a true positive.
    ranks = np.flatnonzero(is_true_positive) + 1
    match_counts = np.arange(1, len(ranks) + 1)
    envelope = np.maximum.accumulate((match_counts / ranks)[::-1])[::-1]
    if mode == "area":
        return float(envelope.sum() / box_count)
    return float(np.append(envelope, 0.0)[np.searchsorted(match_counts / box_count, _ELEVEN_RECALLS)].mean())


def classify_detections(
    gt_rows: NDArray[np.int64], reaches_threshold: NDArray[np.bool_], is_ignored: NDArray[np.bool_]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Apply the devkit's matching to detections in descending order of score.

    Args:
        gt_rows: (D,) the closest ground-truth box of each detection.
        reaches_threshold: (D,) whether the IoU with that box reaches the threshold.
        is_ignored: (G,) mask of the ignored boxes.

    Returns:
        The (D,) masks of the true positives and of the detections that are not skipped.
    """
    is_counted = np.ones(len(gt_rows), dtype=bool)
    is_counted[reaches_threshold] = ~is_ignored[gt_rows[reaches_threshold]]
    candidates = np.flatnonzero(reaches_threshold & is_counted)
    _, first_indices = np.unique(gt_rows[candidates], return_index=True)
    is_true_positive = np.zeros(len(gt_rows), dtype=bool)
    is_true_positive[candidates[first_indices]] = True
    return is_true_positive, is_counted
