from multiprocessing.pool import ThreadPool

import numpy as np
import pytest

from mmpu.scoring import Detections, GroundTruth, voc_ap

LEFT, MIDDLE, RIGHT, NOWHERE = ([x, 0, x + 10, 10] for x in (0, 20, 40, 90))


def score_one_class(true_boxes, ranked_boxes, ignored=None, **options):
    zeros, detection_zeros = [0] * len(true_boxes), [0] * len(ranked_boxes)
    detections = Detections(detection_zeros, ranked_boxes, detection_zeros, -np.arange(len(ranked_boxes)))
    return voc_ap(GroundTruth(zeros, true_boxes, zeros, ignored), detections, **options).ap[:, 0].tolist()


@pytest.mark.parametrize(("mode", "expected"), [("area", (1 + 1 / 2) / 3), ("11points", (4 + 3 / 2) / 11)])
def test_hit_duplicate_miss_hit_by_hand(mode, expected):
    ap = score_one_class([LEFT, MIDDLE, RIGHT], [LEFT, LEFT, NOWHERE, MIDDLE], mode=mode)
    assert ap == pytest.approx([expected])


def test_detections_of_a_difficult_box_cost_nothing_however_many():
    assert score_one_class([LEFT, MIDDLE], [MIDDLE, MIDDLE, LEFT], ignored=[False, True]) == [1]


def test_an_iou_equal_to_the_threshold_is_a_hit():
    assert score_one_class([LEFT], [[0, 0, 10, 5]], iou_thrs=(0.51, 0.5)) == [0, 1]


def test_a_detection_does_not_fall_back_on_its_second_closest_box():
    assert score_one_class([LEFT, [0, 0, 10, 9]], [LEFT, LEFT]) == [0.5]


def test_boxes_without_area_match_nothing():
    point, inside_out = [5, 5, 5, 5], [10, 10, 0, 0]
    assert score_one_class([point, LEFT], [point, inside_out]) == [0]


@pytest.mark.parametrize("mode", ["area", "11points"])
def test_no_detections_score_zero(mode):
    assert score_one_class([LEFT], [], mode=mode) == [0]


def test_means_are_over_the_classes_present():
    ground_truth = GroundTruth([0] * 5, [LEFT, MIDDLE, RIGHT, LEFT, LEFT], [1, 1, 1, 4, 6], ignored=[0, 0, 0, 0, 1])
    result = voc_ap(ground_truth, Detections([0, 0], [LEFT, LEFT], [4, 9], [1, 1]))
    assert result.labels.tolist() == [1, 4]
    assert result.mean() == [1 / 2]
    assert result.mean(weighted=True) == [1 / 4]


def test_the_mean_of_no_classes_is_undefined():
    assert np.isnan(voc_ap(GroundTruth([], [], []), Detections([0], [LEFT], [0], [1])).mean()).all()


def compute_reference_iou(a, b):
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def compute_reference_ap(ground_truth, detections, label, iou_thr, mode):
    box_count = np.sum((ground_truth.labels == label) & ~ground_truth.ignored)
    taken, curve = set(), []
    for row in sorted(np.flatnonzero(detections.labels == label), key=lambda row: -detections.scores[row]):
        candidates = np.flatnonzero((ground_truth.labels == label) & (ground_truth.images == detections.images[row]))
        ious = {box: compute_reference_iou(detections.boxes[row], ground_truth.boxes[box]) for box in candidates}
        closest = max(ious, key=ious.get, default=None)
        if closest is not None and ious[closest] >= iou_thr:
            if ground_truth.ignored[closest]:
                continue
            taken.add(closest)
        curve.append((len(taken) / box_count, len(taken) / (len(curve) + 1)))
    levels = np.arange(1, box_count + 1) / box_count if mode == "area" else np.arange(0, 1.01, 0.1)
    return np.mean([max((p for recall, p in curve if recall >= level), default=0) for level in levels])


@pytest.mark.parametrize("mode", ["area", "11points"])
@pytest.mark.parametrize("seed", range(4))
def test_equals_brute_force_with_tied_scores(random_scene, seed, mode):
    ground_truth, detections = random_scene(seed)
    iou_thrs = (0.75, 0.25, 0.5)
    result = voc_ap(ground_truth, detections, iou_thrs, mode)
    expected = [
        [compute_reference_ap(ground_truth, detections, c, thr, mode) for c in (2, 4, 5, 6)] for thr in iou_thrs
    ]
    np.testing.assert_allclose(result.ap, expected, atol=1e-12)


@pytest.mark.parametrize(("mode", "iou_thr"), [("area", 0.5), ("11points", 0.5), ("area", 0.75)])
@pytest.mark.parametrize("devkit_pixels", [False, True])
def test_equals_mmdet_eval_map(random_scene, mode, iou_thr, devkit_pixels, monkeypatch):
    import mmpu.compat  # noqa: F401

    # isort: split
    from mmdet.evaluation import eval_map

    # A worker process that is not forked cannot import MMDetection, and the pool would wait for it forever.
    monkeypatch.setattr("mmdet.evaluation.functional.mean_ap.Pool", ThreadPool)

    # eval_map sorts unstably, and of two equally close boxes prefers the one that is not ignored.
    ground_truth, detections = random_scene(seed=7, score_ties=False)
    ignored_last = np.argsort(ground_truth.ignored, kind="stable")
    ground_truth = GroundTruth(**{name: column[ignored_last] for name, column in vars(ground_truth).items()})

    shift = np.array([1, 1, 0, 0]) * devkit_pixels
    scored_boxes = np.column_stack([detections.boxes + shift, detections.scores])
    results, annotations = [], []
    for image in range(12):
        results.append([scored_boxes[(detections.images == image) & (detections.labels == c)] for c in range(7)])
        annotations.append({})
        for suffix, flag in (("", False), ("_ignore", True)):
            rows = (ground_truth.images == image) & (ground_truth.ignored == flag)
            annotations[-1] |= {
                f"bboxes{suffix}": ground_truth.boxes[rows] + shift,
                f"labels{suffix}": ground_truth.labels[rows],
            }
    options = {"iou_thr": iou_thr, "eval_mode": mode, "use_legacy_coordinate": devkit_pixels}
    mean, by_class = eval_map(results, annotations, nproc=1, logger="silent", **options)

    result = voc_ap(ground_truth, detections, iou_thr, mode)
    np.testing.assert_allclose(result.ap[0], [by_class[label]["ap"] for label in result.labels], atol=1e-6)
    assert result.mean()[0] == pytest.approx(mean, abs=1e-6)
