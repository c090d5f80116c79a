"""Free-response ROC: sensitivity as a function of the false positives per image."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mmpu.errors import InputError
from mmpu.scoring.matching import iter_overlap_rounds
from mmpu.scoring.options import validate_false_positives_per_image, validate_iou_thresholds
from mmpu.structures.detections import Detections, GroundTruth

FROC_FALSE_POSITIVES_PER_IMAGE = (0.5, 1, 2, 4, 8, 16)

_ROUNDING_TOLERANCE = 1e-9  # 0.29 per image in 100 images allows 29, not 28.999...


def froc_sensitivity(
    ground_truth: GroundTruth,
    detections: Detections,
    num_images: int,
    allowances: float | Sequence[float] = FROC_FALSE_POSITIVES_PER_IMAGE,
    iou_thrs: float | Sequence[float] = 0.5,
) -> NDArray[np.float64]:
    """Compute the sensitivity at the lowest score threshold that keeps the false positives within a limit.

    As in the code of DeepLesion's authors, matching is not one to one: a detection matches every box of its image and
    class whose IoU reaches the threshold, and is a false positive only if there is none.

    Args:
        ground_truth: The boxes to detect.
        detections: The boxes to score.
        num_images: The number of images, including those with no row in either table.
        allowances: One or more limits on the mean false positives per image.
        iou_thrs: One or more IoU thresholds.

    Returns:
        The (T, A) sensitivity, or NaN if every box is ignored.

    Raises:
        InputError: If the tables refer to more than `num_images` images.
    """
    thresholds = np.array(validate_iou_thresholds(iou_thrs))
    limits = np.floor(np.array(validate_false_positives_per_image(allowances)) * num_images + _ROUNDING_TOLERANCE)
    if num_images < (image_count := len(np.union1d(ground_truth.images, detections.images))):
        raise InputError(f"num_images is {num_images}; expected at least the {image_count} images that have boxes.")
    if ground_truth.ignored.all():
        return np.full((len(thresholds), len(limits)), np.nan)

    best_match_scores = np.full((len(thresholds), len(ground_truth)), -np.inf)
    is_false_positive = np.ones((len(thresholds), len(detections)), dtype=bool)
    for rows, gt_rows, ious in iter_overlap_rounds(ground_truth, detections):
        levels, pairs = np.nonzero(ious >= thresholds[:, None])
        np.maximum.at(best_match_scores, (levels, gt_rows[pairs]), detections.scores[rows[pairs]])
        is_false_positive[levels, rows[pairs]] = False

    sensitivity = np.empty((len(thresholds), len(limits)))
    for level, box_scores in enumerate(best_match_scores[:, ~ground_truth.ignored]):
        false_scores = np.append(np.sort(detections.scores[is_false_positive[level]])[::-1], -np.inf)
        # The threshold excludes the first false positive over the limit, and every detection with an equal score.
        excluded_scores = false_scores[np.minimum(limits, len(false_scores) - 1).astype(np.int64)]
        sensitivity[level] = (box_scores > excluded_scores[:, None]).mean(axis=1)
    return sensitivity
