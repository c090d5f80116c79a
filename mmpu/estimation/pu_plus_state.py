"""The state of pu-plus for one training set, before and after its estimate. I is the image count, C the class count."""

from dataclasses import dataclass

import numpy as np

from mmpu.annotations.coverage import ASSUMED, COMPLETE, UNLABELLED
from mmpu.annotations.sampling.hashed_random import hash_images_to_uniform
from mmpu.annotations.table import AnnotationTable
from mmpu.estimation.features import extract_features
from mmpu.estimation.missing_rate import estimate_missing_rates
from mmpu.scoring import Detections

# The holdout is a tenth of the images, or up to a quarter if that is needed to reach `_MIN_HOLDOUT_BOXES`.
_HOLDOUT_FRACTION_RANGE = (0.1, 0.25)
_MIN_HOLDOUT_BOXES = 300
# It is smaller once it has this many boxes, which bounds the standard error of a fraction of them by about 0.02.
_SUFFICIENT_BOXES = 600
_SUFFICIENT_BOXES_PER_CLASS = 30
_MAX_HOLDOUT_IMAGES = 1000
_HOLDOUT_SEED = 0x9808E  # with the seed of the dropping protocols, the holdout would be the images that Full-PN omits


@dataclass(frozen=True)
class MissingLabelState:
    """What pu-plus currently trains with.

    Attributes:
        in_use: Mask (I,) of the images that are trained on.
        rates: For each class, the fraction of objects in those images that have no label, shape (C,).
    """

    in_use: np.ndarray
    rates: np.ndarray


def compute_missing_probabilities(states: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """Return the probability that an object has no label: 0, 1 or `rates`, according to the coverage `states`."""
    return np.where(states == COMPLETE, 0, np.where(states == UNLABELLED, 1, rates))


def _find_labelled_images(table: AnnotationTable) -> np.ndarray:
    """Return the mask (I,) of images with a box or a verified class. The others may never have been annotated."""
    is_labelled = table.count_per_image(~table.ignored) > 0
    if coverage := table.coverage:
        is_labelled |= coverage.has_state(COMPLETE)
    return is_labelled


def select_holdout_images(table: AnnotationTable) -> np.ndarray:
    """Return the mask (I,) of the images that are not trained on until the missing rate has been estimated on them."""
    box_count = max(table.num_boxes, 1)
    fraction = min(
        np.clip(_MIN_HOLDOUT_BOXES / box_count, *_HOLDOUT_FRACTION_RANGE),
        max(_SUFFICIENT_BOXES, _SUFFICIENT_BOXES_PER_CLASS * len(table.classes)) / box_count,
        _MAX_HOLDOUT_IMAGES / table.num_images,
    )
    is_held_out = hash_images_to_uniform(table, _HOLDOUT_SEED) < fraction
    return is_held_out & (_find_labelled_images(table) & ~is_held_out).any()


def create_initial_state(table: AnnotationTable) -> MissingLabelState:
    """Return the state before the estimate: rate 0, on the labelled images outside the holdout."""
    return MissingLabelState(_find_labelled_images(table) & ~select_holdout_images(table), np.zeros(len(table.classes)))


def create_baseline_state(table: AnnotationTable) -> MissingLabelState:
    """Return the state after a failed estimate: rate 0, on all labelled images."""
    return MissingLabelState(_find_labelled_images(table), np.zeros(len(table.classes)))


def estimate_from_holdout(
    table: AnnotationTable, detections: Detections
) -> tuple[float, np.ndarray, MissingLabelState]:
    """Estimate the missing rates from the `detections` in the holdout images of `table`.

    Returns:
        The overall rate and the rate of each class (C,), both including the images without a label, and the state to
        train with, whose rates exclude those images.
    """
    features = extract_features(table, detections)
    features = features.select(features.coverage == ASSUMED)
    overall_rate, class_rates = estimate_missing_rates(features, len(table.classes))
    # Another label shows that the image was annotated, and is independent of whether this object has a label.
    is_matched = features.is_labelled | features.is_proposed
    has_other_label = table.count_per_image(~table.ignored)[features.detections.images] > is_matched
    _, labelled_image_rates = estimate_missing_rates(features.select(has_other_label), len(table.classes))
    state = MissingLabelState(_find_labelled_images(table), np.minimum(class_rates, labelled_image_rates))
    return overall_rate, class_rates, state
