"""Whether a detector is accurate enough to estimate the missing rate. A poor one's errors resemble missing labels."""

import numpy as np

from mmpu.annotations import AnnotationTable
from mmpu.estimation.features import MATCH_IOU
from mmpu.estimation.table_utils import to_ground_truth
from mmpu.scoring import Detections, GroundTruth
from mmpu.scoring.matching import find_closest_ground_truth

MIN_ACCURACY = 0.5
_MIN_OVERLAP_IOU = 0.2
_TOP_FRACTION = 0.25


def compute_label_accuracy(table: AnnotationTable, detections: Detections) -> float:
    """Return how often the best detection that overlaps a labelled box has its class and IoU >= 0.5.

    Only the highest-scoring quarter of those detections counts. Unlabelled regions are not read, so the result does
    not depend on the missing rate.
    """
    ground_truth = to_ground_truth(table.select_boxes(~table.ignored))
    rows, ious = find_closest_ground_truth(
        GroundTruth(ground_truth.images, ground_truth.boxes, 0 * ground_truth.labels),
        Detections(detections.images, detections.boxes, 0 * detections.labels, detections.scores),
    )
    order = np.argsort(-detections.scores, kind="stable")
    overlapping = order[ious[order] >= _MIN_OVERLAP_IOU]
    best_per_label = overlapping[np.sort(np.unique(rows[overlapping], return_index=True)[1])]
    top_scoring = best_per_label[: int(np.ceil(_TOP_FRACTION * len(best_per_label)))]
    is_correct = find_closest_ground_truth(ground_truth, detections)[1][top_scoring] >= MATCH_IOU
    return float(is_correct.mean()) if len(top_scoring) else 0.0
