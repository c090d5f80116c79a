"""Choosing the candidates of an audit that become labels or ignore regions without review."""

from dataclasses import dataclass

import numpy as np

from mmpu.errors import InputError
from mmpu.scoring import Detections
from mmpu.structures.boxes import compute_iou

DEFAULT_MIN_PRECISION = 0.4
_MIN_IGNORED_PROBABILITY = 0.2
_SAME_CLASS_IOU, _OTHER_CLASS_IOU = 0.5, 0.7  # from which two candidates are taken for one object


@dataclass(frozen=True, eq=False)
class Completion:
    """N boxes to add to a data set."""

    boxes: Detections  # each score is the probability that the box is a missing label
    is_ignored: np.ndarray  # (N,) whether the box is added as an ignore region


def validate_min_precision(min_precision: float) -> None:
    """Raise an `InputError` unless `min_precision` is in (0, 1]."""
    if not 0 < min_precision <= 1:
        raise InputError(f"min_precision is {min_precision}; expected a value above 0 and at most 1.")


def select_boxes(candidates: Detections, min_precision: float = DEFAULT_MIN_PRECISION) -> Completion:
    """Select at most one candidate per object: as a label from `min_precision` up, and as an ignore region below it.

    Args:
        candidates: Those of an audit, scored by probability.
        min_precision: The lowest probability of an added label. So the expected precision of the added labels is at
            least this in every class.
    """
    validate_min_precision(min_precision)
    candidates = candidates[candidates.scores >= min(min_precision, _MIN_IGNORED_PROBABILITY)]
    candidates = candidates[np.lexsort((-candidates.scores, candidates.images))]
    keep_mask = np.ones(len(candidates), bool)
    for index, stop in enumerate(np.searchsorted(candidates.images, candidates.images, "right").tolist()):
        if keep_mask[index]:
            others = slice(index + 1, stop)
            limits = np.where(candidates.labels[others] == candidates.labels[index], _SAME_CLASS_IOU, _OTHER_CLASS_IOU)
            keep_mask[others] &= compute_iou(candidates.boxes[index], candidates.boxes[others]) < limits
    return Completion(candidates[keep_mask], candidates.scores[keep_mask] < min_precision)
