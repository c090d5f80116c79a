import subprocess
import sys

import mmcv.ops
import pytest
import torch
import torchvision

from mmpu.compat.mmcv_ops import get_op_source


def create_boxes(count):
    corners = torch.rand(count, 2) * 30
    return torch.cat([corners, corners + 1 + torch.rand(count, 2) * 20], 1)


def test_nms():
    candidates, scores = create_boxes(200), torch.rand(200)
    assert torch.equal(mmcv.ops.nms(candidates, scores, 0.5)[1], torchvision.ops.nms(candidates, scores, 0.5))


def test_nms_offset_counts_both_end_pixels():
    pair, scores = torch.tensor([[0.0, 0, 1, 1], [1, 0, 2, 1]]), torch.tensor([0.9, 0.8])
    assert len(mmcv.ops.nms(pair, scores, 0.3, offset=0)[1]) == 2
    assert len(mmcv.ops.nms(pair, scores, 0.3, offset=1)[1]) == 1  # IoU 2/6


@pytest.mark.parametrize("sampling_ratio", [0, 2])
@pytest.mark.parametrize("aligned", [True, False])
def test_roi_align_and_its_gradient(sampling_ratio, aligned):
    features = torch.randn(2, 3, 20, 24).to(memory_format=torch.channels_last).requires_grad_()
    rois = torch.cat([torch.randint(2, (30, 1)), create_boxes(30)], 1)
    actual = mmcv.ops.RoIAlign((3, 5), 0.5, sampling_ratio, aligned=aligned)(features, rois)
    expected = torchvision.ops.roi_align(features, rois, (3, 5), 0.5, sampling_ratio, aligned)
    torch.testing.assert_close(actual, expected)
    upstream = torch.randn_like(actual)
    torch.testing.assert_close(*(torch.autograd.grad(y, features, upstream) for y in (actual, expected)))


@pytest.mark.skipif(get_op_source() == "compiled mmcv", reason="compiled mmcv has this op on GPUs only")
def test_focal_loss_and_its_gradient():
    logits, labels = torch.randn(20, 4, requires_grad=True), torch.arange(20) % 5
    actual = mmcv.ops.sigmoid_focal_loss(logits, labels, 2.0, 0.25, None, "mean")
    targets = torch.nn.functional.one_hot(labels, 5)[:, :4].float()
    expected = torchvision.ops.sigmoid_focal_loss(logits, targets, 0.25, 2.0, "sum") / 20
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (actual, expected)))


@pytest.mark.skipif(get_op_source() == "compiled mmcv", reason="no op is missing")
def test_another_op_names_itself_and_the_remedy():
    with pytest.raises(NotImplementedError, match=r"softnms.*compiled mmcv"):
        mmcv.ops.soft_nms(create_boxes(3), torch.rand(3))


def test_importing_mmpu_is_light_and_enough_for_mmdet():
    script = "import sys, mmpu.cli; assert 'torch' not in sys.modules; import mmdet.apis"
    subprocess.run([sys.executable, "-c", script], check=True)
