"""Recall on unseen classes, sufficiency and necessity, and saved proposals."""

import pickle

import numpy as np
import pytest
import torch
from mmdet.datasets import BaseDetDataset
from mmdet.datasets.transforms import LoadProposals
from mmdet.models.task_modules import DeltaXYWHBBoxCoder
from mmdet.registry import METRICS
from mmdet.structures import DetDataSample
from mmengine.evaluator import Evaluator
from mmengine.structures import InstanceData

from mmpu.annotations.classes.similarity_file import write_similarity
from mmpu.errors import InputError
from mmpu.models.proposal_fusion import Fusion

A, B, C = [0, 0, 10, 10], [20, 20, 30, 30], [40, 40, 50, 50]
CAT, GNU, YAK = range(3)


def build_sample(ground_truth, predictions, path="images/a.jpg"):
    if not isinstance(predictions, InstanceData):
        predictions = InstanceData(
            bboxes=torch.tensor(predictions).float(), scores=1 / torch.arange(1, len(predictions) + 1)
        )
    instances = [{"bbox": box, "bbox_label": label} for box, label in ground_truth]
    return DetDataSample(metainfo={"instances": instances, "img_path": path}, pred_instances=predictions)


def run_metric(samples, trained=None, **settings):
    metric = METRICS.build(settings)
    evaluator = Evaluator(metric)
    evaluator.dataset_meta = {"classes": ("cat", "gnu", "yak"), "unseen_classes": ("gnu", "yak")}
    if trained:
        metric.use_trained_classes(trained)
    evaluator.process(samples)
    return evaluator.evaluate(len(samples))


def test_seen_objects_count_against_the_limit_except_in_the_open_world():
    samples = [
        build_sample([(A, CAT), (B, GNU), (C, YAK)], [A, B, [40, 40, 50, 47.2]]),
        build_sample([(A, CAT)], [B, A]),
    ]
    scores = run_metric(samples, type="UnseenRecallMetric", budgets=(1, 2, 3), iou_thrs=(0.7,), classwise=True)
    assert [scores[f"unseen/AR@{limit}"] for limit in (1, 2, 3)] == pytest.approx([0, 50, 75])
    assert [scores[f"seen/AR@{limit}"] for limit in (1, 2)] == pytest.approx([0, 100])
    assert (scores["unseen/AR@3/gnu"], scores["unseen/AR@3/yak"], scores["unseen/recall70@3"]) == (100, 50, 100)
    scores = run_metric(samples, type="UnseenRecallMetric", budgets=(1, 2), protocol="open-world")
    assert (scores["unseen/AR@1"], scores["unseen/AR@2"]) == pytest.approx((50, 75))
    assert not any(key.startswith("seen") for key in scores)


def test_the_unseen_classes_can_be_named():
    samples = [build_sample([(A, CAT), (B, GNU)], [A])]
    assert run_metric(samples, type="UnseenRecallMetric", unseen=["cat"])["unseen/AR@100"] == 100
    with pytest.raises(InputError, match="no class 'emu'"):
        run_metric(samples, type="UnseenRecallMetric", unseen=["emu"])


def test_necessity_is_the_recall_that_no_other_prototype_restores(tmp_path):
    # Both are most like the cow. Its boxes fit both; the car's box fits the gnu, and has IoU 0.72 with the yak.
    similarity = np.array([[1, 0, 0.1, 0.9], [0, 1, 0.1, 0.8], [0.1, 0.1, 1, 0], [0.9, 0.8, 0, 1]])
    write_similarity(tmp_path / "similarity.json", ["gnu", "yak", "car", "cow"], similarity)
    deltas = torch.zeros(2, 2, 4)
    deltas[1, 0, 3] = np.log(0.72)
    candidates = torch.tensor([A, B]).float(), torch.tensor([[0.2, 0.7], [0.1, 0.8]]), deltas
    predictions = Fusion(keep_candidates=True)(*candidates, DeltaXYWHBBoxCoder(), {"img_shape": (99, 99)}, False)
    assert predictions.labels.tolist() == [1, 1]
    samples = [build_sample([(A, GNU), (B, YAK), (C, YAK), (C, CAT)], predictions)]
    scores = run_metric(samples, ("car", "cow"), type="PrototypeMetric", similarity=str(tmp_path / "similarity.json"))
    assert scores == pytest.approx({"sufficiency@100": 200 / 3, "necessity@100": (0 + 50) / 2})


def test_mmdetection_reads_saved_proposals(tmp_path):
    class OneImage(BaseDetDataset):
        def load_data_list(self):
            return [{"img_path": "elsewhere/images/a.jpg"}]

    run_metric([build_sample([], [A, B, C])], type="SaveProposals", out_file=str(tmp_path / "saved.pkl"), budget=2)
    data_info = LoadProposals()(OneImage(proposal_file=str(tmp_path / "saved.pkl")).get_data_info(0))
    assert (data_info["proposals"].tolist(), data_info["proposals_scores"].tolist()) == ([A, B], [1, 0.5])


def test_images_that_mmdetection_could_not_tell_apart_are_refused(tmp_path):
    samples = [build_sample([], [A], f"{directory}/images/a.jpg") for directory in ("one", "other")]
    with pytest.raises(InputError, match="directory and file name"):
        run_metric(samples, type="SaveProposals", out_file=str(tmp_path / "saved.pkl"))


@pytest.mark.parametrize(("yak_similarity", "expected"), [(0.9, {"necessity@100": 100}), (0, {})])
def test_a_class_that_resembles_no_prototype_is_left_out_of_necessity(tmp_path, yak_similarity, expected):
    similarity = np.eye(4)
    similarity[YAK - 1, 3] = similarity[3, YAK - 1] = yak_similarity
    write_similarity(tmp_path / "similarity.json", ["gnu", "yak", "car", "cow"], similarity)
    predictions = InstanceData(bboxes=torch.tensor([A, B]).float(), scores=torch.ones(2))
    without_cow = {"bboxes": predictions.bboxes[:1], "scores": predictions.scores[:1]}
    all_proposals = predictions.to_dict()
    predictions.set_metainfo({"fuse_without": lambda label: without_cow if label == 1 else all_proposals})
    samples = [build_sample([(A, GNU), (B, YAK)], predictions)]
    scores = run_metric(samples, ("car", "cow"), type="PrototypeMetric", similarity=str(tmp_path / "similarity.json"))
    assert scores == {"sufficiency@100": 100, **expected}


@pytest.mark.parametrize("metric_type", ["ProposalRecallMetric", "UnseenRecallMetric"])
def test_the_stored_results_do_not_grow_with_the_proposals(metric_type):
    sizes = []
    for proposal_count in (2, 1000):
        metric = METRICS.build({"type": metric_type, "budgets": 1000, "classwise": True})
        metric.dataset_meta = {"classes": ("cat", "gnu"), "unseen_classes": ("gnu",)}
        metric.process({}, [build_sample([(A, GNU)], [A] * proposal_count).to_dict()])
        sizes.append(len(pickle.dumps(metric.results)))
    assert sizes[0] == sizes[1]
