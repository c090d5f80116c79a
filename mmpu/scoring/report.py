"""Precision, recall and confusion counts as functions of the score threshold, by COCO's matching at IoU 0.5.

K is the number of classes and S of score thresholds.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mmpu.scoring.matching import match_greedily
from mmpu.structures.detections import Detections, GroundTruth

MATCH_IOU = 0.5
DEFAULT_SCORE_THRESHOLD = 0.3
SCORE_THRESHOLDS = np.arange(100) / 100


@dataclass(frozen=True, eq=False)
class DetectionReport:
    """The errors of a detector on one split.

    Attributes:
        box_counts: (K,) the ground-truth boxes that are not ignored.
        detection_counts: (K, S) the detections at or above each of `SCORE_THRESHOLDS` that match no ignored box.
        match_counts: (K, S) the true positives among those.
        suggested_threshold: The result of `suggest_score_threshold`.
        confusion: (K + 1, K + 1) counts at `score_threshold`, by ground-truth class and detected class. The last row
            has the detections that match no box, and the last column the boxes that no detection matches.
    """

    box_counts: NDArray[np.int64]
    detection_counts: NDArray[np.int64]
    match_counts: NDArray[np.int64]
    suggested_threshold: float | None
    confusion: NDArray[np.int64]

    @property
    def score_threshold(self) -> float:
        """The suggested threshold, or the default if there is none."""
        return self.suggested_threshold or DEFAULT_SCORE_THRESHOLD

    @property
    def threshold_index(self) -> int:
        """The index of `score_threshold` in `SCORE_THRESHOLDS`."""
        return int(np.searchsorted(SCORE_THRESHOLDS, self.score_threshold))

    def compute_curve(self, label: int | None = None) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the (S,) precision and recall of one class, or of all boxes for None. An undefined value is NaN."""
        rows = slice(None) if label is None else [label]
        match_counts = self.match_counts[rows].sum(axis=0)
        with np.errstate(invalid="ignore"):
            return match_counts / self.detection_counts[rows].sum(axis=0), match_counts / self.box_counts[rows].sum()


def compute_detection_report(ground_truth: GroundTruth, detections: Detections, num_classes: int) -> DetectionReport:
    """Count the matches of `detections` at each score threshold, and the confusions at the suggested one."""
    gt_rows = match_greedily(ground_truth, detections, MATCH_IOU, match_labels=True)
    is_counted = ~np.isin(gt_rows, np.flatnonzero(ground_truth.ignored))
    detections, gt_rows = detections[is_counted], gt_rows[is_counted]
    detection_counts = _count_by_threshold(detections, num_classes)
    match_counts = _count_by_threshold(detections[gt_rows >= 0], num_classes)
    threshold = suggest_score_threshold(match_counts.sum(axis=0), detection_counts.sum(axis=0))
    keep_mask = detections.scores >= (threshold or DEFAULT_SCORE_THRESHOLD)
    return DetectionReport(
        box_counts=np.bincount(ground_truth.labels[~ground_truth.ignored], minlength=num_classes),
        detection_counts=detection_counts,
        match_counts=match_counts,
        suggested_threshold=threshold,
        confusion=_count_confusions(ground_truth, detections[keep_mask], gt_rows[keep_mask], num_classes),
    )


def suggest_score_threshold(match_counts: NDArray[np.int64], detection_counts: NDArray[np.int64]) -> float | None:
    """Return the positive threshold that maximizes precision times recall, or None if there is no true positive.

    Labels that are missing at random scale the measured precision by a constant and leave recall unchanged, so this
    maximum does not depend on the missing rate. The maximum of F1 does: it moves to a higher threshold.

    Args:
        match_counts: (S,) the true positives at each of `SCORE_THRESHOLDS`.
        detection_counts: (S,) the true and false positives.
    """
    products = (match_counts**2 / detection_counts.clip(min=1))[1:]
    best_thresholds = SCORE_THRESHOLDS[1:][products == products.max()]
    return float(best_thresholds[len(best_thresholds) // 2]) if products.any() else None


def _count_by_threshold(detections: Detections, num_classes: int) -> NDArray[np.int64]:
    counts = np.zeros((num_classes, len(SCORE_THRESHOLDS)), np.int64)
    np.add.at(counts, (detections.labels, np.searchsorted(SCORE_THRESHOLDS[1:], detections.scores, "right")), 1)
    return counts[:, ::-1].cumsum(axis=1)[:, ::-1]


def _count_confusions(
    ground_truth: GroundTruth, detections: Detections, gt_rows: NDArray[np.int64], num_classes: int
) -> NDArray[np.int64]:
    """Keep the matches `gt_rows` within classes, then match the remaining detections and boxes across classes."""
    remaining = ground_truth[~ground_truth.ignored & ~np.isin(np.arange(len(ground_truth)), gt_rows)]
    remaining_rows = match_greedily(remaining, detections[gt_rows < 0], MATCH_IOU, match_labels=False)
    gt_labels = detections.labels.copy()
    gt_labels[gt_rows < 0] = np.append(remaining.labels, num_classes)[remaining_rows]  # row -1 is the background
    confusion = np.zeros((num_classes + 1, num_classes + 1), np.int64)
    np.add.at(confusion, (gt_labels, detections.labels), 1)
    np.add.at(confusion[:, -1], np.delete(remaining.labels, remaining_rows[remaining_rows >= 0]), 1)
    return confusion
