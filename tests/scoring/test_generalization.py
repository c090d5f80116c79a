import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from mmpu.errors import InputError
from mmpu.scoring import Detections, GroundTruth, voc_ap
from mmpu.scoring.open_world import without_seen_matches
from mmpu.scoring.similarity import class_similarity, cross_class_ap


@pytest.mark.parametrize(("seed", "iou_thr"), [(0, 0.5), (1, 0.5), (2, 0.75)])
def test_cross_class_ap_equals_voc_ap_of_renamed_detections(random_scene, seed, iou_thr):
    ground_truth, detections = random_scene(seed)
    expected = np.zeros((7, 7))
    for source in range(7):
        for target in ground_truth.get_present_classes()[0]:
            renamed = detections[detections.labels == source]
            renamed.labels[:] = target
            expected[source, target] = voc_ap(ground_truth[ground_truth.labels == target], renamed, [iou_thr]).ap[0, 0]
    assert np.count_nonzero(expected) > 7
    np.testing.assert_allclose(cross_class_ap(ground_truth, detections, 7, iou_thr), expected, atol=1e-9)


def test_cross_class_ap_of_nothing_and_of_too_few_classes(random_scene):
    ground_truth, detections = random_scene(0)
    assert not cross_class_ap(ground_truth, Detections([], [], [], []), 7).any()
    assert not cross_class_ap(GroundTruth([], [], []), detections, 7).any()
    with pytest.raises(InputError, match="num_classes"):
        cross_class_ap(ground_truth, detections, 6)


def test_equation_1_takes_the_better_direction():
    ap = np.array([[0.8, 0.1, 0.0], [0.4, 0.5, 0.3], [0.2, 0.0, 0.0]])
    np.testing.assert_allclose(class_similarity(ap), [[1, 0.5, 0.25], [0.5, 1, 0], [0.25, 0, 1]])


def build_coco_dataset(table, **columns):
    coco = COCO()
    annotations = [
        {"id": row + 1, "image_id": table.images[row], "category_id": 1, "bbox": [x1, y1, x2 - x1, y2 - y1]}
        | {name: values[row] for name, values in columns.items()}
        for row, (x1, y1, x2, y2) in enumerate(table.boxes.tolist())
    ]
    coco.dataset = {"images": [{"id": i} for i in range(12)], "categories": [{"id": 1}], "annotations": annotations}
    coco.createIndex()
    return coco


@pytest.mark.parametrize("seed", range(3))
def test_the_open_world_protocol_deletes_what_pycocotools_matches_to_a_seen_box(random_scene, seed):
    ground_truth, proposals = random_scene(seed, score_ties=False)
    is_seen = ground_truth.labels < 5
    # An area out of range makes pycocotools ignore a box.
    gt_dataset = build_coco_dataset(
        ground_truth, iscrowd=ground_truth.crowd, area=np.where(is_seen | ground_truth.ignored, -1, 1)
    )
    evaluator = COCOeval(
        gt_dataset, build_coco_dataset(proposals, score=proposals.scores, area=np.ones(len(proposals))), "bbox"
    )
    vars(evaluator.params).update(iouThrs=[0.5], maxDets=[1000], areaRng=[[0, 2]])
    evaluator.evaluate()
    deleted = [
        proposal - 1
        for image in filter(None, evaluator.evalImgs)
        for proposal, box in zip(image["dtIds"], image["dtMatches"][0].astype(int), strict=True)
        if box and is_seen[box - 1]
    ]
    assert len(deleted) > 20
    assert (
        without_seen_matches(ground_truth, proposals, is_seen).scores.tolist()
        == np.delete(proposals.scores, deleted).tolist()
    )
