"""pu-plus's missing rate, from detections on images that the detector was not trained on.

If labels are missing at random, the fraction of correct detections that match a label is the fraction of objects that
have one. The most confident detections are nearly all correct, so their match rate estimates it (best-bin estimation;
Garg et al., 2021). False positives among them bias the missing rate upwards.
"""

import numpy as np

from mmpu.estimation.calibration import fit_calibration
from mmpu.estimation.features import DetectionFeatures

MAX_RATE = 0.9
_BIN_PENALTY = 1.5  # the best bin maximises its match rate minus _BIN_PENALTY / sqrt(its size)
_MIN_BIN_SIZE = 50  # otherwise a chance run of matches at the top would indicate complete labels
_POOLING_WEIGHT = 30  # pseudo-count that shrinks a class's rate towards the overall rate


def estimate_missing_rates(features: DetectionFeatures, num_classes: int) -> tuple[float, np.ndarray]:
    """Return the fraction of objects that have no box, overall and by class (C,).

    The rate is estimated for the original labels, and then reduced by the model-proposed boxes.
    """
    if not features.is_labelled.any():
        return 0.0, np.zeros(num_classes)
    order = np.argsort(-fit_calibration(features, num_classes).compute_object_logits(features), kind="stable")
    sizes = np.arange(1, len(order) + 1)
    bounds = features.is_labelled[order].cumsum() / sizes - _BIN_PENALTY / np.sqrt(sizes)
    min_size = min(_MIN_BIN_SIZE, features.is_labelled.sum())
    best_bin = order[: min_size + np.argmax(bounds[min_size - 1 :])]
    labels, is_unlabelled = features.detections.labels, ~features.is_labelled[best_bin]
    overall = min(float(is_unlabelled.mean()), MAX_RATE)
    unlabelled_counts, bin_counts = (np.bincount(labels[best_bin], w, num_classes) for w in (is_unlabelled, None))
    rates = np.minimum((unlabelled_counts + _POOLING_WEIGHT * overall) / (bin_counts + _POOLING_WEIGHT), MAX_RATE)

    # L labelled and P proposed boxes cover L + P of the L / (1 - rate) objects.
    labelled, proposed = (np.bincount(labels, w, num_classes) for w in (features.is_labelled, features.is_proposed))
    ratio = proposed.sum() / labelled.sum()
    class_ratios = (proposed + _POOLING_WEIGHT * ratio) / (labelled + _POOLING_WEIGHT)
    return max(float(overall - (1 - overall) * ratio), 0.0), np.maximum(rates - (1 - rates) * class_ratios, 0)
