import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from mmpu.scoring import COCO_IOU_THRS, Detections, GroundTruth, coco_ap, proposal_recall
from mmpu.scoring.recall import compute_match_ranks, compute_recall

BOX, FAR_BOX = [0, 0, 10, 10], [50, 50, 60, 60]


def build_coco_dataset(table, **columns):
    annotations = [
        {"id": row + 1, "image_id": table.images[row], "category_id": table.labels[row]}
        | {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1)}
        | {name: values[row] for name, values in columns.items()}
        for row, (x1, y1, x2, y2) in enumerate(table.boxes.tolist())
    ]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(12)],
        "categories": [{"id": label} for label in range(7)],
        "annotations": annotations,
    }
    coco.createIndex()
    return coco


def run_pycocotools(ground_truth, detections, **params):
    gt_dataset = build_coco_dataset(
        ground_truth, iscrowd=ground_truth.crowd, area=ground_truth.areas, difficult=ground_truth.ignored
    )

    class WithDifficultBoxes(COCOeval):
        def _prepare(self):  # pycocotools overwrites `ignore` with `iscrowd`
            super()._prepare()
            for annotation in gt_dataset.anns.values():
                annotation["ignore"] = annotation["difficult"]

    evaluator = WithDifficultBoxes(gt_dataset, build_coco_dataset(detections, score=detections.scores), "bbox")
    vars(evaluator.params).update(params)
    evaluator.evaluate()
    evaluator.accumulate()
    return evaluator.eval


@pytest.mark.parametrize(("iou_thrs", "max_dets"), [(COCO_IOU_THRS, 100), ((0.75, 0.25, 1.0), 3)])
@pytest.mark.parametrize("seed", range(3))
def test_ap_equals_pycocotools(random_scene, seed, iou_thrs, max_dets):
    ground_truth, detections = random_scene(seed)
    precision = run_pycocotools(ground_truth, detections, iouThrs=iou_thrs, maxDets=[max_dets])["precision"]
    by_size = coco_ap(ground_truth, detections, iou_thrs, max_dets)
    for size_index, size in enumerate(["all", "small", "medium", "large"]):
        expected = precision[..., size_index, 0].mean(axis=1)
        present = np.flatnonzero(expected[0] >= 0)
        assert by_size[size].labels.tolist() == present.tolist()
        np.testing.assert_allclose(by_size[size].ap, expected[:, present], atol=1e-9)


@pytest.mark.parametrize("iou_thrs", [COCO_IOU_THRS, (0.7, 0.1)])
@pytest.mark.parametrize("seed", range(3))
def test_recall_equals_pycocotools_without_categories(random_scene, seed, iou_thrs):
    ground_truth, proposals = random_scene(seed)
    expected = run_pycocotools(ground_truth, proposals, iouThrs=iou_thrs, maxDets=[1, 10, 300], useCats=0)["recall"]
    recall = proposal_recall(ground_truth, proposals, (300, 1, 10), iou_thrs)
    np.testing.assert_allclose(recall, expected[:, 0, 0, [2, 0, 1]], atol=1e-9)


def test_perfect_detections_of_the_first_box_image_and_class_score_one():
    columns = ([0, 0, 1], [BOX, FAR_BOX, BOX], [0, 0, 0])
    result = coco_ap(GroundTruth(*columns), Detections(*columns, scores=[0.9, 0.8, 0.7]))
    assert result["all"].mean() == pytest.approx(np.ones(10))


@pytest.mark.parametrize(("flag", "expected"), [("crowd", 1), ("ignored", 1 / 2)])
def test_a_crowd_excuses_any_number_of_detections_and_an_ignored_box_one(flag, expected):
    ground_truth = GroundTruth([0, 0], [BOX, FAR_BOX], [0, 0], **{flag: [False, True]})
    detections = Detections([0] * 3, [FAR_BOX, FAR_BOX, BOX], [0] * 3, [0.9, 0.8, 0.7])
    assert coco_ap(ground_truth, detections, 0.5)["all"].mean() == pytest.approx([expected])


def test_one_proposal_recalls_one_box_of_any_class():
    ground_truth = GroundTruth([0, 0], [BOX, [0, 0, 10, 9]], [1, 2])
    proposals = Detections([0, 0], [BOX, BOX], [0, 0], [0.9, 0.8])
    assert proposal_recall(ground_truth, proposals, (1, 2), (0.5, 0.95)).tolist() == [[0.5, 1], [0.5, 0.5]]


def test_more_than_a_thousand_proposals_are_matched():
    zeros = np.zeros(1500)
    proposals = Detections(zeros, [FAR_BOX] * 1499 + [BOX], zeros, -np.arange(1500))
    assert proposal_recall(GroundTruth([0], [BOX], [0]), proposals, (1499, 1500), 0.5).tolist() == [[0, 1]]


def test_no_detections_score_zero():
    ground_truth, nothing = GroundTruth([0], [BOX], [0]), Detections([], [], [], [])
    assert coco_ap(ground_truth, nothing, 0.5)["all"].mean() == [0]
    assert proposal_recall(ground_truth, nothing, 100, 0.5) == [[0]]


@pytest.mark.parametrize("ground_truth", [GroundTruth([], [], []), GroundTruth([0], [BOX], [0], crowd=[True])])
def test_scores_are_undefined_with_nothing_to_find(ground_truth):
    detections = Detections([0], [BOX], [0], [1])
    assert coco_ap(ground_truth, detections)["all"].ap.shape == (10, 0)
    assert np.isnan(proposal_recall(ground_truth, detections)).all()


@pytest.mark.parametrize("seed", range(2))
def test_classwise_ranks_equal_pycocotools_on_each_class_alone(random_scene, seed):
    ground_truth, proposals = random_scene(seed)
    ranks = compute_match_ranks(ground_truth, proposals, COCO_IOU_THRS, 30, classwise=True)
    for label in ground_truth.get_present_classes()[0]:
        class_boxes = ground_truth[ground_truth.labels == label]
        expected = run_pycocotools(class_boxes, proposals, maxDets=[5, 30], useCats=0)["recall"][:, 0, 0]
        actual = compute_recall(ranks[:, ground_truth.labels[~ground_truth.ignored] == label], [5, 30])
        np.testing.assert_allclose(actual, expected, atol=1e-9)
