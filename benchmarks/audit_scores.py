"""The scores of `audit.py`. In each, `table` has all labels, and `keep_mask` (B,) marks those that the audit sees."""

from collections.abc import Iterator

import numpy as np
lazy from cleanlab.object_detection.rank import compute_overlooked_box_scores

from mmpu.annotations import AnnotationTable
from mmpu.audit.completion import select_boxes
from mmpu.audit.ranking import find_missing_labels
from mmpu.estimation.features import MATCH_IOU, MIN_SCORE
from mmpu.estimation.table_utils import to_ground_truth
from mmpu.scoring import Detections
from mmpu.scoring.matching import find_closest_ground_truth
from mmpu.scoring.voc import classify_detections, compute_average_precision

_PRECISION = 0.8
_DETECTED_SCORE = 0.3


def _match_withheld(table: AnnotationTable, keep_mask: np.ndarray, ranked: Detections) -> tuple[np.ndarray, np.ndarray]:
    """Return, best first, whether each detection finds a withheld box, and its score. VOC's rules apply."""
    ground_truth = to_ground_truth(table.select_boxes(~keep_mask | table.ignored))
    ranked = ranked[np.argsort(-ranked.scores, kind="stable")]
    if not len(ground_truth):
        return np.zeros(len(ranked), bool), ranked.scores
    rows, ious = find_closest_ground_truth(ground_truth, ranked)
    is_correct, is_counted = classify_detections(rows, ious >= MATCH_IOU, ground_truth.ignored)
    return is_correct[is_counted], ranked.scores[is_counted]


def score_ranking(table: AnnotationTable, keep_mask: np.ndarray, ranked: Detections) -> dict[str, float]:
    """Return the AP of one list for all classes, and the most withheld boxes that it finds at 80% precision."""
    is_correct, _ = _match_withheld(table, keep_mask, ranked)
    correct_counts = is_correct.cumsum()
    return {
        "AP": round(100 * compute_average_precision(is_correct, (~keep_mask).sum(), "area"), 2),
        "found": int(correct_counts[correct_counts >= _PRECISION * np.arange(1, len(is_correct) + 1)].max(initial=0)),
    }


def score_precision(table: AnnotationTable, keep_mask: np.ndarray, candidates: Detections) -> dict[str, float]:
    """Return how many boxes `mmpu complete` adds by default, and how many are expected and measured to be correct."""
    completion = select_boxes(candidates)
    is_correct, probabilities = _match_withheld(table, keep_mask, completion.boxes[~completion.is_ignored])
    return {
        "added": len(is_correct),
        "expected": round(float(probabilities.sum()), 1),
        "correct": int(is_correct.sum()),
    }


def score_bounds(
    table: AnnotationTable, keep_masks: list[np.ndarray], detections: Detections, held_out: bool
) -> dict[str, float]:
    """Return mean percentages over the classes that get an estimate, and how many intervals hold the true rate."""
    rows = []
    for keep_mask in keep_masks:
        for label, item in enumerate(find_missing_labels(table.select_boxes(keep_mask), detections, held_out).rates):
            if item.rate is not None:
                true_rate = 1 - keep_mask[(table.labels == label) & ~table.ignored].mean()
                rows.append((true_rate, item.rate, item.low, item.high))
    true_rates, rates, lows, highs = 100 * np.reshape(rows, (-1, 4)).T
    columns = {"true": true_rates, "estimate": rates, "low": lows, "high": highs}
    counts = {"intervals": len(rows), "covering": int(((lows <= true_rates) & (true_rates <= highs)).sum())}
    return {name: round(float(values.sum()) / max(len(rows), 1), 2) for name, values in columns.items()} | counts


def _compute_best_scores(table: AnnotationTable, detections: Detections) -> np.ndarray:
    """Return (B,) the highest score of a detection that matches each box, or 0."""
    rows, ious = find_closest_ground_truth(to_ground_truth(table), detections)
    scores = np.zeros(table.num_boxes)
    np.maximum.at(scores, rows[ious >= MATCH_IOU], detections.scores[ious >= MATCH_IOU])
    return scores


def withhold_lowest_scoring(table: AnnotationTable, detections: Detections, rate: float) -> np.ndarray:
    """Return a keep mask without the fraction `rate` of each class's boxes that `detections` score lowest."""
    scores, keep_mask = _compute_best_scores(table, detections), np.ones(table.num_boxes, bool)
    for label in range(len(table.classes)):
        rows = np.flatnonzero((table.labels == label) & ~table.ignored)
        keep_mask[rows[np.argsort(scores[rows], kind="stable")[: round(rate * len(rows))]]] = False
    return keep_mask


def compute_detected_percentages(
    table: AnnotationTable, keep_mask: np.ndarray, detections: Detections
) -> dict[str, float]:
    """Return the percentages of kept and of withheld boxes that are detected, among those beside another kept label.

    Training omits images with no label, and the same condition on both groups makes them equally crowded.
    """
    is_detected = _compute_best_scores(table, detections) >= _DETECTED_SCORE
    is_counted = (table.count_per_image(keep_mask & ~table.ignored)[table.box_images] > keep_mask) & ~table.ignored
    groups = {"kept": keep_mask, "withheld": ~keep_mask}
    return {name: round(100 * float(is_detected[is_counted & mask].mean()), 2) for name, mask in groups.items()}


def iter_cleanlab_rankings(given: AnnotationTable, detections: Detections) -> Iterator[Detections]:
    """Yield cleanlab's ranking at 20 score thresholds, ending with its default. Ignore regions count as labels."""
    detections = detections[np.lexsort((-detections.scores, detections.labels, detections.images))]
    count = len(given.classes)
    ends = np.searchsorted(detections.images * count + detections.labels, np.arange(1, given.num_images * count))
    groups = np.split(np.column_stack([detections.boxes, detections.scores]), ends)
    predictions = [np.fromiter(groups[start : start + count], object) for start in range(0, len(groups), count)]
    spans = map(given.box_slice, range(given.num_images))
    labels = [{"bboxes": given.boxes[span], "labels": given.labels[span]} for span in spans]
    quality = np.concatenate(
        compute_overlooked_box_scores(labels=labels, predictions=predictions, high_probability_threshold=MIN_SCORE)
    )
    # A threshold only removes boxes, so one call serves all thresholds. Ties go to the higher score.
    order = np.lexsort((-detections.scores, quality))[: np.isfinite(quality).sum()]
    for threshold in [MIN_SCORE, *(np.arange(1, 20) / 20).tolist()]:
        ranked = detections[order[detections.scores[order] >= threshold]]
        yield Detections(ranked.images, ranked.boxes, ranked.labels, -np.arange(len(ranked)))
