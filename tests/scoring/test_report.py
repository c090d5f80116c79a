import numpy as np
import pytest

from mmpu.scoring import Detections, GroundTruth
from mmpu.scoring.report import SCORE_THRESHOLDS, compute_detection_report

CAT, DOG, BACKGROUND = range(3)


def build_boxes(positions):
    return np.array([[20 * position, 0, 20 * position + 10, 10] for position in positions])


def test_counts_threshold_and_confusions_of_one_image():
    ground_truth = GroundTruth([0] * 5, build_boxes(range(5)), [CAT, CAT, DOG, DOG, CAT], crowd=[0, 0, 0, 0, 1])
    rows = [
        (0, DOG, 0.95),  # does not take the box from the detection of the right class
        (0, CAT, 0.9),
        (1, DOG, 0.8),
        (4, CAT, 0.8),  # in the crowd
        (2, DOG, 0.6),
        (9, CAT, 0.2),
    ]
    positions, labels, scores = zip(*rows, strict=True)
    report = compute_detection_report(ground_truth, Detections([0] * 6, build_boxes(positions), labels, scores), 2)
    assert report.suggested_threshold == 0.41  # the middle of 0.21 to 0.60
    assert report.box_counts.tolist() == [2, 2]
    assert report.confusion.tolist() == [[1, 1, 0], [0, 1, 1], [0, 1, 0]]
    for label, expected in ((CAT, (1, 0.5)), (DOG, (1 / 3, 0.5)), (None, (0.5, 0.5))):
        assert [curve[report.threshold_index] for curve in report.compute_curve(label)] == pytest.approx(expected)
    assert report.detection_counts[CAT, [0, 20, 21, 90, 91]].tolist() == [2, 2, 1, 1, 0]


def test_no_true_positive_suggests_no_threshold():
    report = compute_detection_report(GroundTruth([0], build_boxes([0]), [DOG]), Detections([], [], [], []), 2)
    assert (report.suggested_threshold, report.score_threshold) == (None, 0.3)
    assert np.argwhere(report.confusion).tolist() == [[DOG, BACKGROUND]]


def test_missing_labels_move_the_best_f1_threshold_but_not_the_suggested_one():
    rng = np.random.default_rng(0)
    images, boxes, labels = np.arange(30_000) // 100, build_boxes(np.arange(30_000) % 100), np.zeros(30_000)
    scores = rng.random(30_000) ** 2
    is_object, random_values = rng.random(30_000) < scores, rng.random(30_000)
    suggested_thresholds, f1_thresholds = [], []
    for missing_rate in (0, 0.7):
        ground_truth = GroundTruth(images, boxes, labels)[is_object & (random_values >= missing_rate)]
        report = compute_detection_report(ground_truth, Detections(images, boxes, labels, scores), 1)
        precision, recall = report.compute_curve()
        suggested_thresholds.append(report.suggested_threshold)
        f1_thresholds.append(SCORE_THRESHOLDS[np.argmax(precision * recall / (precision + recall))])
    # A calibrated detector's product peaks where the score is half of the precision, which is 0.33 here.
    assert suggested_thresholds == pytest.approx([0.33, 0.33], abs=0.06)
    assert f1_thresholds[1] > f1_thresholds[0] + 0.1
