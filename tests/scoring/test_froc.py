import numpy as np
import pytest

from mmpu.errors import InputError
from mmpu.scoring import Detections, GroundTruth, froc_sensitivity

LESION, OTHER, NOWHERE = [0, 0, 10, 10], [20, 20, 30, 30], [50, 50, 60, 60]


def test_by_hand():
    ground_truth = GroundTruth([0, 0, 1, 1], [LESION, OTHER, LESION, OTHER], [0] * 4)
    # A hit, its duplicate, a false positive, a hit at IoU 0.6, and a hit that ties with a false positive.
    boxes = [LESION, LESION, NOWHERE, [0, 0, 10, 6], OTHER, NOWHERE]
    predictions = Detections([0, 0, 2, 1, 0, 1], boxes, [0] * 6, [0.9, 0.8, 0.7, 0.6, 0.5, 0.5])
    sensitivity = froc_sensitivity(ground_truth, predictions, 4, allowances=(0, 0.25, 0.5, 100), iou_thrs=(0.6, 0.7))
    assert (4 * sensitivity).tolist() == [[1, 2, 3, 3], [1, 1, 1, 2]]


def compute_reference_sensitivity(ground_truth, predictions, num_images, limit, iou_thr):
    true, detected = ground_truth.boxes[None], predictions.boxes[:, None]
    shared = (np.minimum(true, detected)[..., 2:] - np.maximum(true, detected)[..., :2]).clip(0).prod(axis=2)
    union = sum((box[..., 2:] - box[..., :2]).prod(axis=2) for box in (true, detected)) - shared
    matches = (shared / union >= iou_thr) & (predictions.images[:, None] == ground_truth.images)
    matches &= predictions.labels[:, None] == ground_truth.labels
    by_threshold = (matches[predictions.scores >= score] for score in [*np.unique(predictions.scores), np.inf])
    within = [selected for selected in by_threshold if (~selected.any(axis=1)).sum() / num_images <= limit]
    return max(selected.any(axis=0)[~ground_truth.ignored].mean() for selected in within)


@pytest.mark.parametrize("seed", range(4))
def test_against_every_score_threshold(random_scene, seed):
    ground_truth, predictions = random_scene(seed, score_ties=seed % 2)
    limits, iou_thrs = (0, 0.5, 2, 4, 16, 99), (0.25, 0.5, 0.75)
    expected = [
        [compute_reference_sensitivity(ground_truth, predictions, 12, limit, iou) for limit in limits]
        for iou in iou_thrs
    ]
    np.testing.assert_allclose(froc_sensitivity(ground_truth, predictions, 12, limits, iou_thrs), expected)


def test_the_limit_is_not_lost_to_rounding():
    predictions = Detections([0] * 30, [NOWHERE] * 29 + [LESION], [0] * 30, [0.9] * 29 + [0.1])
    assert froc_sensitivity(GroundTruth([0], [LESION], [0]), predictions, 100, (0.28, 0.29)).tolist() == [[0, 1]]


def test_empty_tables_and_bad_options():
    ground_truth, nothing = GroundTruth([0], [LESION], [0]), Detections([], [], [], [])
    assert froc_sensitivity(ground_truth, nothing, 1, 4).tolist() == [[0]]
    assert np.isnan(froc_sensitivity(GroundTruth([], [], []), nothing, 1)).all()
    with pytest.raises(InputError, match="allowances"):
        froc_sensitivity(ground_truth, nothing, 1, -1)
    with pytest.raises(InputError, match="num_images is 0"):
        froc_sensitivity(ground_truth, nothing, 0)
