"""Assignment and sampling of proposals for a second stage, for the whole batch at once."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from mmdet.models.task_modules import RandomSampler
from torch import Tensor

from mmpu.models.pu_plus.background import BackgroundModel
from mmpu.models.tuned.anchors import match_with_background
from mmpu.ops.matcher import Matcher, Matches, PaddedTargets, gather_targets, sample_matches
from mmpu.ops.transfer import copy_to_device, stack_padded


class SampledRoIs(NamedTuple):
    """R sampled RoIs: the positives of all images, then the negatives.

    Attributes:
        rois: Shape (R, 5): the image index and the box.
        image_indices: Shape (R,).
        max_ious: Each RoI's largest IoU with a ground-truth box, shape (R,).
        boxes: The assigned or closest ground-truth box, shape (R, 4).
        labels: The label of that box, shape (R,); -1 in an image without boxes.
        positive_count: The number of positives.
    """

    rois: Tensor
    image_indices: Tensor
    max_ious: Tensor
    boxes: Tensor
    labels: Tensor
    positive_count: int


def _prepend_ground_truth(matches: Matches, targets: PaddedTargets) -> Matches:
    """Add each ground-truth box as a positive candidate that is assigned to itself."""
    is_box = targets.labels >= 0
    box_indices = torch.arange(is_box.size(1), device=is_box.device).expand_as(is_box)
    self_matches = Matches(is_box, torch.zeros_like(is_box), box_indices, is_box.float())
    return Matches(*(torch.cat(pair, 1) for pair in zip(self_matches, matches, strict=True)))


def sample_rois(
    proposals: Sequence[Tensor],
    targets: PaddedTargets,
    matcher: Matcher,
    sampler: RandomSampler,
    background: BackgroundModel | None = None,
) -> SampledRoIs:
    """Assign and sample the `proposals` (N_i, 4) of each image, with one host synchronisation.

    Args:
        proposals: One tensor of boxes per image.
        targets: The ground truth.
        matcher: The IoU thresholds.
        sampler: Supplies `num`, `pos_fraction` and `add_gt_as_proposals`.
        background: With pu-plus, excludes some negatives.
    """
    candidates, counts, is_padding = stack_padded(proposals, 0), [len(boxes) for boxes in proposals], None
    if min(counts) < candidates.size(1):
        is_padding = copy_to_device(
            torch.arange(candidates.size(1)) >= torch.tensor(counts)[:, None], candidates.device
        )
    matches = match_with_background(matcher, candidates.mT.contiguous(), targets, background, is_padding)
    if sampler.add_gt_as_proposals:
        candidates, matches = torch.cat([targets.boxes, candidates], 1), _prepend_ground_truth(matches, targets)
    indices, positive_counts, _ = sample_matches(matches, sampler.num, sampler.pos_fraction)
    image_indices = indices // candidates.size(1)
    rois = torch.cat([image_indices[:, None].to(candidates.dtype), candidates.flatten(0, 1)[indices]], 1)
    boxes, labels = gather_targets(targets, matches, indices)
    return SampledRoIs(rois, image_indices, matches.max_ious.flatten()[indices], boxes, labels, sum(positive_counts))
