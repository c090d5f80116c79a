"""An audit: the likely missing boxes, best first, and the missing rates."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from mmpu.annotations import AnnotationTable
from mmpu.annotations.coverage import ASSUMED
from mmpu.audit.rates import MissingRate, estimate_class_rate
from mmpu.estimation.calibration import fit_calibration
from mmpu.estimation.features import DetectionFeatures, extract_features
from mmpu.estimation.score_excess import estimate_excess_count, find_isolated
from mmpu.estimation.table_utils import get_coverage_states
from mmpu.scoring import Detections

MIN_PROBABILITY = 0.02
# A candidate is also listed if it would reach MIN_PROBABILITY at this missing rate, which may be underestimated.
_ASSUMED_RATE = 0.3
_MAX_LOGIT_SHIFT = 30
# Below this recall of a class's labels, unmatched detections are mostly misplaced boxes and not missing ones.
_MIN_RECALL, _RECALL_PSEUDO_COUNT = 0.25, 2


@dataclass(frozen=True, eq=False)
class Audit:
    """The result of `find_missing_labels`."""

    candidates: Detections  # best first; each score is the probability that the box is a missing label
    rates: list[MissingRate]


def find_missing_labels(
    table: AnnotationTable,
    detections: Detections,
    held_out: np.ndarray | bool = False,
    split_masks: Mapping[str, np.ndarray] | None = None,
) -> Audit:
    """Rank the detections that match no box, and estimate the missing rates.

    Splits are labelled with different care, and a model behaves differently on its training images. So the held-out
    images and the others of each split are calibrated separately.

    Args:
        table: The labels.
        detections: A model's detections, which index the images and classes of `table`.
        held_out: (I,) whether the model is known not to have been trained on each image.
        split_masks: The (I,) mask of each split to audit. By default all images are one split, `train`.
    """
    features, class_count = extract_features(table, detections), len(table.classes)
    probabilities, is_candidate = np.zeros(len(features.detections)), np.zeros(len(features.detections), bool)
    box_images = table.box_images
    is_counted = ~table.ignored & (get_coverage_states(table, box_images, table.labels) == ASSUMED)
    rates = []
    split_masks = {"train": np.ones(table.num_images, bool)} if split_masks is None else split_masks
    for (split, split_mask), is_held_out in product(split_masks.items(), (True, False)):
        image_mask = split_mask & (held_out == is_held_out)
        if not image_mask.any():
            continue
        rows = image_mask[features.detections.images]
        group = features.select(rows)
        model = fit_calibration(group, class_count, has_rate_slope=not is_held_out)
        object_logits, missing_logits = model.compute_object_logits(group), model.compute_missing_logits(group)
        box_counts = np.bincount(table.labels[is_counted & image_mask[box_images]], minlength=class_count).tolist()
        group_probabilities = expit(missing_logits)
        for label, name in enumerate(table.classes):
            class_rows = np.flatnonzero((group.detections.labels == label) & (group.coverage == ASSUMED))
            in_class = group.select(class_rows)
            counts = box_counts[label], int((in_class.is_labelled | in_class.is_proposed).sum())
            recall = (counts[1] + _RECALL_PSEUDO_COUNT) / (counts[0] + _RECALL_PSEUDO_COUNT)
            if recall < _MIN_RECALL:
                group_probabilities[group.detections.labels == label] *= recall / _MIN_RECALL
                rates.append(MissingRate(name, split, is_held_out, *counts, None, 0, 1))
                continue
            excess_count, shift = _fit_excess(in_class, missing_logits[class_rows])
            group_probabilities[class_rows] = expit(missing_logits[class_rows] + shift)
            rate, low, high = estimate_class_rate(
                in_class, object_logits[class_rows], group_probabilities[class_rows], excess_count
            )
            rates.append(MissingRate(name, split, is_held_out, *counts, rate, low, high if is_held_out else 1))
        probabilities[rows] = group_probabilities
        is_candidate[rows] = (
            np.maximum(group_probabilities, expit(object_logits + np.log(_ASSUMED_RATE))) >= MIN_PROBABILITY
        )
    order = np.argsort(-probabilities, kind="stable")
    order = order[(is_candidate & ~features.is_labelled & ~features.is_proposed)[order]]
    candidates = features.detections[order]
    candidates.scores = probabilities[order]
    return Audit(candidates, rates)


def _fit_excess(features: DetectionFeatures, missing_logits: np.ndarray) -> tuple[float, float]:
    """Return one class's excess count, and the smallest shift of `missing_logits` that accounts for that many boxes."""
    is_unlabelled = ~features.is_labelled
    is_isolated = find_isolated(features)[is_unlabelled]
    excess_count = estimate_excess_count(features.features[is_unlabelled, 1], is_isolated)
    isolated_logits = missing_logits[is_unlabelled][is_isolated]

    def compute_surplus(shift: float) -> float:
        return expit(isolated_logits + shift).sum() - excess_count

    return excess_count, 0 if compute_surplus(0) >= 0 else brentq(compute_surplus, 0, _MAX_LOGIT_SHIFT)
