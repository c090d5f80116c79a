"""The fraction of each class's objects that have no box, with bounds that do not assume random skipping."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mmpu.estimation.confidence_interval import compute_rate_interval
from mmpu.estimation.features import DetectionFeatures

MIN_DETECTED_COUNT = 10
_UPPER_MARGIN = 0.03


@dataclass(frozen=True)
class MissingRate:
    """The missing rate of one class in one group of images.

    Attributes:
        category: The name of the class.
        split: The name of the split.
        held_out: Whether the model is known not to have been trained on these images.
        box_count: The boxes of the class, in the images that may lack some.
        detected_count: How many of those the model detects.
        rate: The estimate, or None if too few labels were detected. It counts only objects that the model detects.
        low: A lower bound.
        high: An upper bound, which is 1 unless `held_out`.
    """

    category: str
    split: str
    held_out: bool
    box_count: int
    detected_count: int
    rate: float | None
    low: float
    high: float


def estimate_class_rate(
    features: DetectionFeatures, object_logits: np.ndarray, probabilities: np.ndarray, excess_count: float
) -> tuple[float | None, float, float]:
    """Return the missing rate of one class, its lower bound, and its upper bound on held-out images.

    The lower bound is the larger of two. One is the rate among the most confident detections: skipping unclear objects
    can only raise the rate of the others. The other counts `excess_count` missing boxes. The upper bound counts every
    unmatched detection as a missing box.

    Args:
        features: The D detections of the class, in images whose coverage is assumed.
        object_logits: (D,) the log odds that each is an object.
        probabilities: (D,) the probability that each is an object if it matches no label.
        excess_count: The result of `estimate_excess_count`.
    """
    labelled_count, proposed_count = features.is_labelled.sum(), features.is_proposed.sum()
    if labelled_count < MIN_DETECTED_COUNT:
        return None, 0, 1
    is_unmatched = ~(features.is_labelled | features.is_proposed)
    low, high = compute_rate_interval(object_logits, features.is_labelled)
    low = max(low, excess_count / (excess_count + labelled_count))
    # Both refer to the original labels. At most all of the model-proposed boxes are correct.
    low = max(1 - (1 - low) * (1 + proposed_count / labelled_count), 0)
    # The undetected objects are unknown; 1 / sqrt(n) is at least two standard errors of a fraction of n.
    high = min(max(high, is_unmatched.mean() + _UPPER_MARGIN + len(is_unmatched) ** -0.5), 1)
    missing_count = probabilities[is_unmatched].sum()
    rate = np.clip(missing_count / (missing_count + labelled_count + proposed_count), low, high)
    return round(float(rate), 3), round(float(low), 3), round(float(high), 3)


def serialize_rate(rate: MissingRate) -> dict[str, Any]:
    """Return the entry of `rates` in `audit.json`."""
    return {
        "category": rate.category,
        "split": rate.split,
        "held_out": rate.held_out,
        "boxes": rate.box_count,
        "found": rate.detected_count,
        "rate": rate.rate,
        "low": rate.low,
        "high": rate.high,
    }


def format_rate_table(rates: list[MissingRate]) -> tuple[list[list[str]], str]:
    """Return rows of text, the header first, and the caption."""
    rows = [["Class", "Split", "Images", "Boxes", "Detected", "Missing: at least", "estimate", "at most"]]
    for item in rates:
        cells = ["", "unknown", ""]
        if item.rate is not None:
            cells = [f"{item.low:.0%}", f"{item.rate:.0%}", f"{item.high:.0%}" if item.held_out else "unknown"]
        images = "held out" if item.held_out else "maybe seen"
        rows.append([item.category, item.split, images, f"{item.box_count:,}", f"{item.detected_count:,}", *cells])
    caption = "The estimate is too low if the objects without a box are harder to see; the bounds allow for that."
    if not all(item.held_out for item in rates):
        caption += (
            " A model learns the unlabelled objects of its training images as background, so those have no upper"
            " bound. For one, use --folds, or name unseen images with --held-out."
        )
    return rows, caption
