import pytest
import torch
from mmdet.models.task_modules import DeltaXYWHBBoxCoder, MaxIoUAssigner, RandomSampler
from mmdet.structures.bbox import bbox_overlaps
from mmengine.structures import InstanceData
from torchvision.ops import batched_nms, sigmoid_focal_loss

from mmpu.models import IgnoringMaxIoUAssigner
from mmpu.models.tuned.support import build_matcher
from mmpu.ops.boxes import compute_aligned_gious, decode_deltas, encode_deltas
from mmpu.ops.focal_loss import compute_focal_loss_sum
from mmpu.ops.matcher import PaddedTargets, sample_matches
from mmpu.ops.nms import run_matrix_nms, run_top_k_nms


def create_grid_boxes(count):
    """On a coarse grid, IoUs often tie and often equal a threshold."""
    corners = torch.randint(8, (count, 2))
    return torch.cat([corners, corners + torch.randint(1, 6, (count, 2))], 1).float()


@pytest.mark.parametrize("assigner_type", [MaxIoUAssigner, IgnoringMaxIoUAssigner])
@pytest.mark.parametrize("low_quality_iou", [None, 0.0, 0.3])
@pytest.mark.parametrize("max_pairs", [1500, 10**6])
def test_matches_and_samples_equal_mmdetections(assigner_type, low_quality_iou, max_pairs, monkeypatch):
    monkeypatch.setattr("mmpu.ops.matcher._MAX_CPU_PAIRS", max_pairs)
    assigner = assigner_type(
        0.5, 0.25, min_pos_iou=low_quality_iou or 0.0, match_low_quality=low_quality_iou is not None, ignore_iof_thr=0.5
    )
    for seed in range(12):
        torch.manual_seed(seed)
        candidates, candidate_counts = create_grid_boxes(240).view(3, 80, 4), [80, 60, 75]
        boxes = [create_grid_boxes(count) for count in (0, 1, 9)]
        labels = [torch.zeros(len(image_boxes)).long() for image_boxes in boxes]
        regions = [create_grid_boxes((seed + image) % 3) for image in range(3)]
        torch.manual_seed(seed)
        positives, box_indices, negatives = [], [], []
        for image, count in enumerate(candidate_counts):
            priors = InstanceData(priors=candidates[image, :count])
            gt_instances = InstanceData(bboxes=boxes[image], labels=labels[image])
            assigned = assigner.assign(priors, gt_instances, InstanceData(bboxes=regions[image]))
            expected = RandomSampler(16, 0.25, add_gt_as_proposals=False).sample(assigned, priors, gt_instances)
            positives += (expected.pos_inds + 80 * image).tolist()
            negatives += (expected.neg_inds + 80 * image).tolist()
            box_indices += expected.pos_assigned_gt_inds.tolist()
        torch.manual_seed(seed)
        targets, columns = PaddedTargets.from_lists(boxes, labels, regions), candidates.mT
        is_padding = torch.arange(80) >= torch.tensor(candidate_counts)[:, None]
        fractions = targets.compute_ignored_fractions(columns)
        matches = build_matcher(assigner).match_candidates(columns, targets, fractions, is_padding)
        assert sample_matches(matches, 16, 0.25).indices.tolist() == positives + negatives
        assert matches.box_indices.flatten()[positives].tolist() == box_indices


def test_an_ignore_region_is_not_background_in_an_image_without_boxes():
    candidates = InstanceData(priors=torch.tensor([[0.0, 0, 4, 4], [20, 20, 24, 24]]))
    no_boxes = InstanceData(bboxes=torch.empty(0, 4), labels=torch.empty(0).long())
    region = InstanceData(bboxes=torch.tensor([[0.0, 0, 10, 10]]))
    assert IgnoringMaxIoUAssigner(0.5, 0.5).assign(candidates, no_boxes, region).gt_inds.tolist() == [-1, 0]


def test_deltas_and_giou_equal_mmdetections():
    coder = DeltaXYWHBBoxCoder([0.1, 0, -0.2, 0], [0.1, 0.1, 0.2, 0.2])
    priors, targets, deltas = create_grid_boxes(99), create_grid_boxes(99), (9 * torch.randn(99, 4)).requires_grad_()
    torch.testing.assert_close(encode_deltas(priors, targets, coder.means, coder.stds), coder.encode(priors, targets))
    actual = compute_aligned_gious(decode_deltas(priors, deltas, coder.means, coder.stds), targets, 1e-6)
    expected = bbox_overlaps(coder.decode(priors, deltas), targets, "giou", is_aligned=True)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(*(torch.autograd.grad(gious.sum(), deltas) for gious in (actual, expected)))


@pytest.mark.parametrize("max_count", [1, 10, 150, 5000])
@pytest.mark.parametrize("count", [0, 3000])
def test_top_k_nms_equals_full_nms(max_count, count):
    boxes, scores, groups = create_grid_boxes(count), torch.randperm(count).float(), torch.randint(3, (count,))
    keep_indices, keep_boxes = run_top_k_nms(scores, lambda top: (boxes[top], groups[top]), 0.33, max_count)
    assert keep_indices.tolist() == batched_nms(boxes, scores, groups, 0.33)[:max_count].tolist()
    assert torch.equal(keep_boxes, boxes[keep_indices])


@pytest.mark.parametrize("max_boxes", [300, 8192])
def test_matrix_nms_equals_torchvisions(max_boxes, monkeypatch):
    monkeypatch.setattr("mmpu.ops.nms.MAX_MATRIX_NMS_BOXES", max_boxes)
    boxes, groups = create_grid_boxes(600).view(3, 200, 4), torch.randint(3, (3, 200))
    is_valid = torch.rand(3, 200) < 0.8
    # In this chain each box suppresses only the next, which takes one iteration per box.
    boxes[0], groups[0], is_valid[0] = torch.arange(200.0)[:, None] * torch.tensor([1, 0, 1, 0]), 0, True
    boxes[0] += torch.tensor([0, 0, 3, 1])
    result = run_matrix_nms(boxes, is_valid, 0.33, groups)
    assert result.valid_counts == is_valid.sum(1).tolist()
    for index, mask in enumerate(is_valid):
        valid = mask.nonzero()[:, 0]
        expected = valid[batched_nms(boxes[index, valid], -valid.float(), groups[index, valid], 0.33)]
        assert result.keep_mask[index].nonzero()[:, 0].tolist() == expected.tolist()
        assert result.keep_counts[index] == len(expected)


@pytest.mark.parametrize("gamma", [0.0, 1.5, 2.0])
def test_focal_loss_and_its_gradient_equal_torchvisions(gamma):
    logits = (torch.randn(30_000, 3) * 6).requires_grad_()
    positives, labels = torch.tensor([2, 7, 29_999]), torch.tensor([0, 2, 2])
    is_negative = torch.rand(len(logits)) < 0.8
    is_negative[positives] = False
    targets = torch.zeros_like(logits)
    targets[positives, labels] = 1
    is_used = is_negative | targets.any(1)
    expected = sigmoid_focal_loss(logits[is_used], targets[is_used], 0.25, gamma, "sum")
    actual = compute_focal_loss_sum(logits, is_negative, positives, labels, 0.25, gamma)
    torch.testing.assert_close(actual, expected, rtol=1e-5, atol=0)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (actual, expected)))
