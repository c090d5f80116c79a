import pytest
import torch
from mmdet.models.layers import multiclass_nms
from mmdet.registry import MODELS
from mmdet.structures.bbox import bbox2roi
from mmengine.structures import InstanceData

from mmpu.errors import InputError
from mmpu.models.roi_heads.proposal_fusion_head import build_proposal_config

from .model_pairs import ARCHITECTURES, assert_equal_detections, build_pair, detect_objects, load_model_config

NAME = "fpn with refinement"


@torch.no_grad()
def detect_with_mmdet_functions(model, batch, exponent):
    data = model.data_preprocessor(batch)
    features, head, results = model.eval().extract_feat(data["inputs"]), model.roi_head, []
    for index, proposals in enumerate(model.rpn_head.predict(features, data["data_samples"], rescale=False)):
        sample, boxes, scores = data["data_samples"][index], proposals.bboxes, 0
        for _ in range(2):
            outputs = head._bbox_forward([level[index : index + 1] for level in features], bbox2roi([boxes]))
            boxes = head.bbox_head.bbox_coder.decode(boxes, outputs["bbox_pred"], sample.img_shape)
            scores += outputs["cls_score"].softmax(1) / 2
        scores *= proposals.scores[:, None] ** exponent
        rows, labels = multiclass_nms(boxes, scores, 0.05, dict(type="nms", iou_threshold=0.5), 100)
        boxes = rows[:, :4] / torch.tensor(sample.scale_factor * 2)
        results.append(InstanceData(bboxes=boxes, scores=rows[:, 4], labels=labels))
    return results


@pytest.mark.parametrize(("options", "exponent"), [({}, 0.5), ({"objectness_exponent": 0}, 0)])
def test_detections_equal_two_passes_through_mmdets_functions(options, exponent, make_batch):
    original, tuned = build_pair(NAME)
    tuned.roi_head.test_cfg.update(options)
    expected = detect_with_mmdet_functions(original, make_batch(), exponent)
    assert_equal_detections(detect_objects(tuned, make_batch()), expected)


@pytest.mark.parametrize("proposal_counts", [(0, 0, 0), (2, 0, 1)])
def test_an_image_may_have_no_proposal(proposal_counts, make_batch):
    _, model = build_pair(NAME)
    data = model.data_preprocessor(make_batch())
    box = torch.tensor([[4.0, 4, 40, 30]])
    proposals = [InstanceData(bboxes=box.repeat(count, 1), scores=torch.ones(count)) for count in proposal_counts]
    results = model.eval().roi_head.predict(model.extract_feat(data["inputs"]), proposals, data["data_samples"])
    assert [len(result) > 0 for result in results] == [count > 0 for count in proposal_counts]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"roi_head.bbox_head.reg_class_agnostic": False}, "reg_class_agnostic=True"),
        ({"roi_head.bbox_head.loss_cls.use_sigmoid": True}, "softmax"),
        ({"roi_head.bbox_head.bbox_coder.add_ctr_clamp": True}, "bbox_coder"),
        ({"test_cfg.rcnn.nms.type": "soft_nms"}, "plain NMS"),
    ],
)
def test_an_unsupported_setting_is_named(change, message):
    path, changes = ARCHITECTURES[NAME]
    with pytest.raises(InputError, match=message):
        MODELS.build(load_model_config(path, changes | change))


def test_the_head_converts_to_a_proposal_head(make_batch):
    model = MODELS.build(build_proposal_config(load_model_config(*ARCHITECTURES[NAME]), 3))
    assert [len(proposals) for proposals in detect_objects(model, make_batch())] == [3, 3, 3]
