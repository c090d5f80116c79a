"""The heads that give proposals, and the weak detector that learns from them."""

import copy
import functools
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from mmdet.registry import DATASETS, MODELS
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.structures import InstanceData
from torchvision.ops import box_iou, nms

from mmpu.annotations.proposal_file import write_proposals
from mmpu.errors import InputError
from mmpu.models.roi_heads.proposal_fusion_head import enable_detection_output
from mmpu.utils.paths import find_config

FASTER, RETINA = "lite_faster-rcnn_voc-source", "lite_retinanet_voc-source"
QUALITY = {"roi_head.type": "QualityFusionHead", "roi_head.bbox_head.reg_class_agnostic": True}


@functools.cache
def load_model_settings(name):
    return Config.fromfile(find_config(name)).model


def build_model(name, changes=None):
    cfg = Config(copy.deepcopy(load_model_settings(name)))
    small = {"precision": "fp32", "backbone.base_channels": 4, "neck.in_channels": [8, 16, 32]}
    cfg.merge_from_dict(small | {"data_preprocessor.batch_augments": None} | (changes or {}))
    return MODELS.build(cfg._cfg_dict)


@torch.no_grad()
def predict(model, batch):
    return model.eval().test_step(copy.deepcopy(batch))


@pytest.mark.parametrize(
    ("name", "head", "original_type", "changes"),
    [
        (FASTER, "roi_head", "StandardRoIHead", {}),
        (FASTER, "roi_head", "StandardRoIHead", {"roi_head.bbox_head.reg_class_agnostic": True}),
        (RETINA, "bbox_head", "RetinaHead", {}),
    ],
)
def test_proposals_are_one_nms_over_the_original_models_detections(make_batch, name, head, original_type, changes):
    everything = {"score_thr": 0, "max_per_img": 10**6, "nms": {"type": "nms", "iou_threshold": 1.0}}
    fewer = {f"{head}.bbox_head.num_classes" if name == FASTER else "bbox_head.num_classes": 3}
    fewer |= {"test_cfg.rcnn": everything} if name == FASTER else {"test_cfg": everything | {"min_bbox_size": 0}}
    model = build_model(name, changes | fewer | {f"{head}.fusion": {"iou_threshold": 0.6, "budget": 40}})
    original_head = {key: value for key, value in load_model_settings(name)[head].items() if key != "fusion"}
    original_head = copy.deepcopy(original_head) | {"type": original_type, "_delete_": True}
    original = build_model(name, {head: original_head, "tuned": False} | changes | fewer)
    for module in getattr(original, head).modules():  # fresh weights would give nearly equal scores and boxes
        if getattr(module, "out_features", 0) in (4, 12) or getattr(module, "out_channels", 0) in (27, 36):
            torch.nn.init.normal_(module.weight, std=0.1)
    model.load_state_dict(original.state_dict())

    batch = make_batch((2,))
    (fused,), (detected,) = ([sample.pred_instances for sample in predict(m, batch)] for m in (model, original))
    detected = detected[(detected.bboxes[:, 2:] > detected.bboxes[:, :2]).all(1)]
    expected = detected[nms(detected.bboxes, detected.scores, 0.6)[:40]]
    assert len(expected) > 10
    torch.testing.assert_close(fused.bboxes, expected.bboxes, atol=1e-2, rtol=0)
    torch.testing.assert_close(fused.scores, expected.scores, atol=1e-5, rtol=0)
    assert torch.equal(fused.labels, expected.labels)
    enable_detection_output(model)
    assert len(predict(model, batch)[0].pred_instances) >= len(detected)


def test_the_rpns_proposals_can_be_returned(make_batch):
    for sample in predict(build_model(FASTER, {"roi_head.source": "rpn", "roi_head.fusion.budget": 7}), make_batch()):
        assert torch.equal(sample.pred_instances.scores, sample.rpn_proposals.scores[:7])
        assert (box_iou(sample.pred_instances.bboxes, sample.rpn_proposals.bboxes).amax(1) > 0.999).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"roi_head.fusion.budget": 0}, "budget"),
        ({"roi_head.fusion.iou_threshold": 50}, "iou_threshold"),
        ({"roi_head.source": "RPN"}, "source"),
        ({"roi_head.type": "QualityFusionHead"}, "reg_class_agnostic"),
        (QUALITY | {"roi_head.passes": 0}, "passes"),
    ],
)
def test_bad_settings_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        build_model(FASTER, changes)


@pytest.mark.parametrize("tuned", [True, False])
def test_the_quality_head_against_a_hand_calculation(make_batch, tuned):
    """With its last layers at zero but for a bias, boxes stay, quality is 0.75, and each of 16 classes has 1/16."""
    settings = {"roi_head.far_weight": 0.1, "roi_head.class_power": 0.5, "roi_head.passes": 2, "tuned": tuned}
    model = build_model(FASTER, QUALITY | settings | {"train_cfg.rcnn.sampler.add_gt_as_proposals": False})
    head = model.roi_head
    for parameter in (*head.bbox_head.fc_cls.parameters(), *head.bbox_head.fc_reg.parameters()):
        torch.nn.init.zeros_(parameter)
    head.bbox_head.fc_reg.bias.data[4] = np.log(3)
    data = model.data_preprocessor(make_batch((1, 0)), training=True)
    data["data_samples"][0].gt_instances.bboxes = torch.tensor([[0.0, 0, 20, 20]])
    for sample in data["data_samples"]:
        del sample.ignored_instances
    regions = torch.tensor([[0.0, 0, 20, 16], [0, 0, 20, 8], [0, 0, 20, 4], [30, 30, 50, 50]])  # IoU 0.8, 0.4, 0.2, 0
    proposals = [InstanceData(bboxes=regions), InstanceData(bboxes=regions[:1])]
    losses = head.loss(model.extract_feat(data["inputs"]), proposals, data["data_samples"])
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(
        {
            "loss_cls": np.log(16) * (3 + 2 * 0.1) / 5,
            "loss_bbox": 5 * (1 - 0.6),
            "loss_quality": -(0.6 * np.log(0.75) + 0.4 * np.log(0.25)),
        }
    )
    scores = predict(model, make_batch((1,)))[0].pred_instances.scores
    assert len(scores)
    assert scores.tolist() == pytest.approx([(15 / 16 * 0.75) ** 0.5] * len(scores))


def test_the_weak_detector_never_sees_a_box(tmp_path, monkeypatch):
    runpy.run_path(str(Path(__file__).parents[1] / "datasets/published_layouts.py"))["write_voc2007"](tmp_path)
    monkeypatch.setenv("MMPU_DATA", tmp_path.as_posix())
    saved = {"bboxes": np.float32([[0, 0, 40, 40], [30, 10, 90, 60], [5, 5, 70, 50]]), "scores": np.float32([3, 2, 1])}
    write_proposals(tmp_path / "saved.pkl", {f"JPEGImages/{index:06d}.jpg": saved for index in range(1, 11)})
    settings = Config.fromfile(find_config("lite_weak_voc-target")).train_dataloader.dataset
    settings.pipeline[2].transforms[0].scale = (64, 64)
    model = build_model("lite_weak_voc-target")

    def compute_losses():
        np.random.seed(0)  # noqa: NPY002  # the flips
        torch.manual_seed(0)
        dataset = DATASETS.build(settings | {"proposal_file": str(tmp_path / "saved.pkl")})
        assert not any(dataset.get_data_info(index)["instances"] for index in range(len(dataset)))
        data = model.data_preprocessor(pseudo_collate([*map(dataset.__getitem__, range(len(dataset)))]), training=True)
        assert [sample.image_labels for sample in data["data_samples"]] == [[0], [1], [2, 3], [4]]
        return {name: loss.item() for name, loss in model(**data, mode="loss").items()}, dataset.dataset.table.boxes

    losses, boxes = compute_losses()
    for path in tmp_path.rglob("*.xml"):
        path.write_text(path.read_text().replace("<ymax>40<", "<ymax>20<").replace("<xmin>61<", "<xmin>1<"))
    same_losses, moved_boxes = compute_losses()
    assert (boxes != moved_boxes).any(axis=1).all()
    assert losses == same_losses
    assert losses["loss_cls"] > 0


def test_a_pseudo_box_has_the_best_product_of_proposal_score_and_class_probability(make_batch, monkeypatch):
    model, (sample,) = build_model("lite_weak_voc-target"), make_batch((2,))["data_samples"]
    sample.set_metainfo({"image_labels": [0, 1]})
    sample.proposals = InstanceData(bboxes=torch.rand(3, 4), scores=torch.tensor([0.9, 0.5, 0.1]))
    probabilities = torch.tensor([[0.3, 0.1, 0.6], [0.4, 0.3, 0.3], [0.1, 0.8, 0.1]])
    monkeypatch.setattr(model.roi_head, "_bbox_forward", lambda *_: {"cls_score": probabilities.log()})
    without_proposals = sample.new(proposals=sample.proposals[:0])
    labelled, unlabelled = model.add_pseudo_labels((), [sample, without_proposals])
    assert not len(unlabelled.gt_instances)
    assert torch.equal(labelled.gt_instances.bboxes, sample.proposals.bboxes[:2])
    assert labelled.gt_instances.labels.tolist() == [0, 1]
