"""A lower bound on the missing boxes that holds however the annotators chose which objects to skip.

If they skipped the unclear objects, the detector learns to give those low scores, and the labels cannot tell them from
false positives. Their score distribution can. Unmatched detections are *redundant* if they overlap a label or a better
detection, and *isolated* otherwise. Redundant ones are nearly all false, so they show how quickly false positives
become rarer as the score rises. Isolated ones that become rarer much more slowly must include objects.

Detections are binned by the logit of their score. For false positives alone, the log ratio of isolated to redundant
ones is assumed to rise by at most `_MAX_NULL_SLOPE` per bin. If it rises by x more than that from some lower bin, at
most exp(-x) of a bin's isolated detections are false. This is a local false discovery rate with an empirical null.
It applies only from a bin in which the isolated detections outnumber the redundant ones.
"""

import numpy as np

from mmpu.estimation.features import DetectionFeatures

_MAX_NULL_SLOPE = 0.5
_STANDARD_ERRORS = 2  # subtracted from x
_REDUNDANT_OVERLAP = 0.5
# Columns of the features: all overlaps within the class, and the IoU with other classes, whose boxes may nest.
_OVERLAP_COLUMNS = [2, 3, 4, 5, 8, 9, 10, 11]


def find_isolated(features: DetectionFeatures) -> np.ndarray:
    """Return a (D,) mask of the detections that overlap no other label and no higher-scoring detection by half."""
    return features.features[:, _OVERLAP_COLUMNS].max(axis=1, initial=0) < _REDUNDANT_OVERLAP**2


def estimate_excess_count(logits: np.ndarray, is_isolated: np.ndarray) -> float:
    """Return a lower bound on the objects among the isolated detections of one class.

    Args:
        logits: (D,) the score logits of the detections that match no original label.
        is_isolated: (D,) the result of `find_isolated` for them.
    """
    if not is_isolated.any():
        return 0.0
    bins = (logits - logits.min()).astype(int)
    isolated_counts, redundant_counts = np.bincount(bins, is_isolated), np.bincount(bins, ~is_isolated)
    detrended = np.log((isolated_counts + 1) / (redundant_counts + 1)) - _MAX_NULL_SLOPE * np.arange(bins.max() + 1)
    variances = 1 / (isolated_counts + 1) + 1 / (redundant_counts + 1)
    rises = detrended[:, None] - detrended - _STANDARD_ERRORS * np.sqrt(variances[:, None] + variances)
    # In crowded images nearly every low-scoring detection overlaps a better one, which also makes the ratio rise.
    rises[isolated_counts <= redundant_counts] = 0
    excess = np.maximum.accumulate(np.tril(rises).max(axis=1).clip(0))
    return float(-np.expm1(-excess) @ isolated_counts)
