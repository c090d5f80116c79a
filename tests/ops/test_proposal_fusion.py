import numpy as np
import pytest
import torch
from mmdet.models.task_modules import DeltaXYWHBBoxCoder
from torchvision.ops import box_iou

from mmpu.ops.proposal_fusion import create_delta_decoder, fuse_proposals


def fuse_by_brute_force(scores, boxes, iou_threshold, max_count):
    """The numbers of the candidates that the textbook loop keeps."""
    flat = boxes.expand(*scores.shape, 4).reshape(-1, 4).numpy()
    areas = np.prod((flat[:, 2:] - flat[:, :2]).clip(min=0), axis=1)
    left = np.argsort(-scores.flatten().numpy(), kind="stable")
    left, keep_indices = left[areas[left] > 0], []
    while len(left) and len(keep_indices) < max_count:
        best, left = left[0], left[1:]
        sides = np.minimum(flat[left, 2:], flat[best, 2:]) - np.maximum(flat[left, :2], flat[best, :2])
        shared = sides.clip(min=0).prod(axis=1)
        left = left[shared / (areas[left] + areas[best] - shared) <= iou_threshold]
        keep_indices.append(best)
    return torch.tensor(keep_indices, dtype=torch.long)


def create_candidates(regions, classes, width, spread):
    """Distinct scores, and boxes that scatter around their region's. Those that leave the picture have no area."""
    scores = torch.randperm(regions * classes).view(regions, classes) / (regions * classes)
    corners, sizes = 330 * torch.rand(regions, 1, 2), 20 + 100 * torch.rand(regions, 1, 2)
    boxes = torch.cat([corners, corners + sizes], 2) + spread * sizes.repeat(1, 1, 2) * torch.randn(regions, width, 4)
    return scores, boxes.clamp(0, 300)


@pytest.mark.parametrize(("iou_threshold", "max_count"), [(0.5, 1000), (0.5, 20), (0.8, 300), (0.0, 50), (1.0, 50)])
@pytest.mark.parametrize(
    ("regions", "classes", "width", "spread"), [(300, 40, 40, 0.03), (150, 70, 70, 0.3), (11_000, 2, 1, 0.0)]
)
def test_fusion_equals_brute_force_above_ten_thousand_boxes(regions, classes, width, spread, iou_threshold, max_count):
    scores, boxes = create_candidates(regions, classes, width, spread)
    expected = fuse_by_brute_force(scores, boxes, iou_threshold, max_count)
    proposals = fuse_proposals(scores, boxes, iou_threshold, max_count)
    if width == 1 and iou_threshold == 1:  # a region that has one box gives one proposal
        expected = fuse_by_brute_force(
            scores.where(scores == scores.amax(1, True), -1), boxes, iou_threshold, max_count
        )
    assert torch.equal(proposals.scores, scores.flatten()[expected])
    assert torch.equal(proposals.boxes, boxes.expand(-1, classes, -1).flatten(0, 1)[expected])
    assert torch.equal(proposals.labels, expected % classes)


@pytest.mark.parametrize("width", [1, 30])
def test_a_small_max_count_decodes_few_boxes(width):
    scores, boxes = create_candidates(400, 30, width, 0.03)
    offsets, decoded = 50 * torch.rand(400, 1, 4), []

    def decode(regions, deltas):
        decoded.append(len(regions))
        return offsets[regions, 0] + deltas

    proposals = fuse_proposals(scores, boxes - offsets, 0.5, 10, decode)
    assert torch.equal(
        proposals.scores, scores.flatten()[fuse_by_brute_force(scores, boxes - offsets + offsets, 0.5, 10)]
    )
    assert sum(decoded) < 400 * width / 4


def test_decoding_equals_mmdetections():
    regions, rows, deltas = (
        create_candidates(50, 1, 1, 0.0)[1][:, 0],
        torch.randint(50, (999,)),
        9 * torch.randn(999, 4),
    )
    means, stds = (0.0, 0.1, 0.0, -0.1), (0.1, 0.1, 0.2, 0.3)
    expected = DeltaXYWHBBoxCoder(means, stds).decode(regions[rows], deltas, (200, 900))
    torch.testing.assert_close(create_delta_decoder(regions, means, stds, (200, 900))(rows, deltas), expected)


def test_equal_scores_give_a_maximal_set_without_overlaps():
    scores, boxes = create_candidates(60, 20, 20, 0.1)
    proposals, flat = fuse_proposals((scores * 3).round(), boxes, 0.5, 2000), boxes.flatten(0, 1)
    assert box_iou(proposals.boxes, proposals.boxes).triu(1).max() <= 0.5
    assert (box_iou(flat[(flat[:, 2:] > flat[:, :2]).all(1)], proposals.boxes).amax(1) > 0.5).all()


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("regions", [0, 5])
def test_no_box_with_an_area_gives_no_proposal(regions, width):
    proposals = fuse_proposals(torch.rand(regions, 3), torch.ones(regions, width, 4), 0.5, 10)
    assert (proposals.boxes.shape, proposals.scores.shape, proposals.labels.shape) == ((0, 4), (0,), (0,))
