"""Matching detections to ground-truth boxes, for all images at once."""

from collections.abc import Container, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mmpu.structures.boxes import compute_iof, compute_iou
from mmpu.structures.detections import Detections, GroundTruth

_MAX_PAIRS_PER_CHUNK = 2**20


class OverlappingPairs(NamedTuple):
    """Pairs of a detection and a ground-truth box, as three columns of equal length."""

    detection_rows: NDArray[np.int64]
    gt_rows: NDArray[np.int64]
    ious: NDArray[np.float64]


def find_closest_ground_truth(
    ground_truth: GroundTruth, detections: Detections
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Find, for each detection, the ground-truth box of its image and class with the highest IoU.

    Returns:
        The (D,) rows of those boxes and the (D,) IoUs. Of equal IoUs the first row is taken. A detection that overlaps
        no box has row -1 and IoU 0.
    """
    best_rows = np.full(len(detections), -1, dtype=np.int64)
    best_ious = np.zeros(len(detections))
    for rows, gt_rows, ious in iter_overlap_rounds(ground_truth, detections):
        is_closer = ious > best_ious[rows]
        best_rows[rows[is_closer]] = gt_rows[is_closer]
        best_ious[rows[is_closer]] = ious[is_closer]
    return best_rows, best_ious


def iter_overlap_rounds(ground_truth: GroundTruth, detections: Detections) -> Iterator[OverlappingPairs]:
    """Yield every pair of a detection and a ground-truth box of the same image and class.

    Round n pairs each detection with the n-th such box, so memory is proportional to the number of detections.
    """
    label_count = max(ground_truth.labels.max(initial=0), detections.labels.max(initial=0)) + 1
    gt_groups = ground_truth.images * label_count + ground_truth.labels
    detection_groups = detections.images * label_count + detections.labels
    gt_order = np.argsort(gt_groups, kind="stable")
    cursors, ends = (np.searchsorted(gt_groups[gt_order], detection_groups, side) for side in ("left", "right"))

    rows = np.flatnonzero(cursors < ends)
    while len(rows):
        gt_rows = gt_order[cursors[rows]]
        yield OverlappingPairs(rows, gt_rows, compute_iou(detections.boxes[rows], ground_truth.boxes[gt_rows]))
        cursors[rows] += 1
        rows = rows[cursors[rows] < ends[rows]]


def find_overlapping_pairs(
    ground_truth: GroundTruth, detections: Detections, min_iou: float, use_crowd_iof: bool = False
) -> OverlappingPairs:
    """Find the pairs of a detection and a ground-truth box of the same image, of any classes, that overlap.

    Args:
        ground_truth: The boxes to detect.
        detections: The detected boxes.
        min_iou: The minimum IoU of a returned pair.
        use_crowd_iof: For a crowd box, use intersection over the area of the detection instead of IoU.
    """
    gt_order, order = np.argsort(ground_truth.images, kind="stable"), np.argsort(detections.images, kind="stable")
    images, gt_starts = np.unique(ground_truth.images[gt_order], return_index=True)
    starts, ends = (np.searchsorted(detections.images[order], images, side) for side in ("left", "right"))
    chunks = [(order[:0], order[:0], np.empty(0))]
    for gt_rows, start, end in zip(np.split(gt_order, gt_starts)[1:], starts, ends, strict=True):
        gt_boxes, is_crowd = ground_truth.boxes[gt_rows, None], ground_truth.crowd[gt_rows]
        chunk_size = max(_MAX_PAIRS_PER_CHUNK // len(gt_rows), 1)
        for rows in (order[first : min(first + chunk_size, end)] for first in range(start, end, chunk_size)):
            boxes = np.asfortranarray(detections.boxes[rows])  # contiguous coordinates vectorize
            ious = compute_iou(boxes, gt_boxes)
            if use_crowd_iof:
                ious[is_crowd] = compute_iof(boxes, gt_boxes[is_crowd])
            gt_indices, indices = np.nonzero(ious >= min_iou)
            chunks.append((rows[indices], gt_rows[gt_indices], ious[gt_indices, indices]))
    return OverlappingPairs(*map(np.concatenate, zip(*chunks, strict=True)))


def select_greedy_pairs(
    detection_rows: NDArray[np.int64], gt_rows: NDArray[np.int64], reusable_gt_rows: Container[int] = ()
) -> list[int]:
    """Return the indices of the pairs whose detection and box are in no earlier selected pair.

    Args:
        detection_rows: The detection of each pair. Pairs are in descending order of priority.
        gt_rows: The ground-truth box of each pair.
        reusable_gt_rows: The boxes that may match any number of detections.
    """
    selected, matched_rows, matched_gt_rows = [], set(), set()
    for index, (row, gt_row) in enumerate(zip(detection_rows.tolist(), gt_rows.tolist(), strict=True)):
        if gt_row not in matched_gt_rows and row not in matched_rows:
            selected.append(index)
            matched_rows.add(row)
            if gt_row not in reusable_gt_rows:
                matched_gt_rows.add(gt_row)
    return selected


def match_greedily(
    ground_truth: GroundTruth, detections: Detections, iou_thr: float, match_labels: bool
) -> NDArray[np.int64]:
    """Match by COCO's rules, which `mmpu.scoring.coco` describes.

    Args:
        ground_truth: The boxes to detect.
        detections: The detected boxes. Equal scores rank by label, then by row.
        iou_thr: The minimum IoU of a match.
        match_labels: Match a detection only to boxes of its class.

    Returns:
        The (D,) row of the ground-truth box that each detection matches, or -1.
    """
    rows, gt_rows, ious = find_overlapping_pairs(ground_truth, detections, iou_thr, use_crowd_iof=True)
    labels = detections.labels[rows]
    order = np.lexsort((-gt_rows, -ious, ground_truth.ignored[gt_rows], rows, labels, -detections.scores[rows]))
    if match_labels:
        order = order[(labels == ground_truth.labels[gt_rows])[order]]
    matches = order[select_greedy_pairs(rows[order], gt_rows[order], set(np.flatnonzero(ground_truth.crowd).tolist()))]
    matched_gt_rows = np.full(len(detections), -1, dtype=np.int64)
    matched_gt_rows[rows[matches]] = gt_rows[matches]
    return matched_gt_rows
