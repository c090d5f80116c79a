import math

import pytest
import torch
from mmdet.registry import MODELS
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData

from mmpu.errors import InputError
from mmpu.models import BatchRescale, PULoss

META = {"img_shape": (32, 32), "pad_shape": (32, 32)}
GT_INSTANCES = InstanceData(bboxes=torch.tensor([[0.0, 0, 16, 16]]), labels=torch.tensor([0]))


def build_head(head_type="PURPNHead", levels=1):
    """Every anchor is 16 px wide, and every anchor is sampled."""
    return MODELS.build(
        ConfigDict(
            type=head_type,
            in_channels=1,
            anchor_generator=dict(
                type="AnchorGenerator", scales=[1], ratios=[1], strides=[16] * levels, center_offset=0.5
            ),
            loss_cls=dict(type="PULoss", use_sigmoid=True, prior=0.3),
            train_cfg=dict(
                assigner=dict(type="MaxIoUAssigner", pos_iou_thr=0.7, neg_iou_thr=0.3),
                sampler=dict(type="RandomSampler", num=256, pos_fraction=0.5, add_gt_as_proposals=False),
                allowed_border=-1,
                pos_weight=-1,
            ),
        )
    )


def compute_head_losses(head, levels, gt_instances=GT_INSTANCES):
    logits = [torch.tensor(level).logit().view(1, 1, -1, 2) for level in levels]
    deltas = [level.new_zeros(1, 4, *level.shape[2:]) for level in logits]
    return head.loss_by_feat(logits, deltas, [gt_instances], [META])


def test_the_head_computes_eq_6_once_over_all_levels():
    # The first anchor of each level lies on the box. Alone, the first level would be clamped.
    losses = compute_head_losses(build_head(levels=2), [[0.9, 0.1], [0.5, 0.8]])
    as_objects = -0.3 * (math.log(0.9) + math.log(0.5)) / 2
    background = -(math.log(0.9) + math.log(0.2)) / 2 + 0.3 * (math.log(0.1) + math.log(0.5)) / 2
    assert losses["loss_rpn_cls"].item() == pytest.approx(as_objects + background)
    assert {key: float(value) for key, value in losses.items() if "loss" not in key} == pytest.approx(
        {"prior": 0.3, "labelled_share": 0.5, "clamp_rate": 0}
    )


def test_the_loss_does_not_depend_on_how_anchors_are_split_into_levels():
    splits = [
        [[0.9, 0.1, 0.2, 0.1], [0.5, 0.8]],
        [[0.9, 0.1], [0.5, 0.8, 0.2, 0.1]],
        [[0.5, 0.1, 0.8, 0.2], [0.9, 0.1]],
    ]
    values = [compute_head_losses(build_head(levels=2), split)["loss_rpn_cls"].item() for split in splits]
    assert values == pytest.approx([values[0]] * 3)


def test_an_image_with_no_boxes_is_all_unlabelled():
    losses = compute_head_losses(build_head(), [[0.5, 0.5, 0.5, 0.5]], GT_INSTANCES[:0])
    assert losses["loss_rpn_cls"].item() == pytest.approx(math.log(2))
    assert losses["loss_rpn_bbox"] == 0


def test_an_mmdetection_head_cannot_call_the_loss():
    with pytest.raises(InputError, match="stock head"):
        compute_head_losses(build_head("RPNHead"), [[0.5, 0.5]])


def test_an_estimated_prior_needs_its_hook():
    with pytest.raises(InputError, match="PriorEMAHook"):
        PULoss()(torch.zeros(2), torch.tensor([True, False]))


def test_the_clamp_rate_is_the_fraction_of_clamped_steps():
    loss = PULoss(prior=0.5)
    for logits in ([5.0, -5], [0.0, 0], [5.0, -5], [5.0, -5]):
        rate = loss(torch.tensor(logits), torch.tensor([True, False]))["clamp_rate"]
    assert rate.item() == pytest.approx(0.75)


def test_a_fixed_prior_is_checked_and_is_not_in_checkpoints():
    assert not PULoss(prior=0.1).state_dict()
    for prior in (0, 1, "0.1", float("nan")):
        with pytest.raises(InputError, match="prior"):
            PULoss(prior=prior)


def test_rescaled_boxes_still_frame_their_pixels(make_batch):
    for seed in range(5):
        samples = make_batch((1, 1))["data_samples"]
        inputs = torch.zeros(2, 1, 128, 160)
        inputs[1, :, 20:60, 10:50] = 1
        samples[1].gt_instances.bboxes = torch.tensor([[10.0, 20, 50, 60]])
        torch.manual_seed(seed)
        inputs, samples = BatchRescale((0.5, 2.0))(inputs, samples)
        y, x = (inputs[1, 0] > 0.5).nonzero().T
        assert inputs.size(2) % 32 == inputs.size(3) % 32 == 0
        assert samples[1].gt_instances.bboxes[0].tolist() == pytest.approx(
            torch.stack([x.min(), y.min(), x.max() + 1, y.max() + 1]).tolist(), abs=1
        )
