"""Cached anchors, and their assignment to ground-truth boxes, for the optimised dense heads."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from mmdet.models import AnchorHead
from mmdet.models.task_modules import AnchorGenerator
from mmdet.structures import SampleList
from torch import Tensor

from mmpu.models.pu_plus.background import BackgroundModel
from mmpu.models.tuned.support import build_matcher, supports_assigner, supports_box_coder
from mmpu.ops.matcher import Matcher, Matches, PaddedTargets
from mmpu.ops.transfer import copy_to_device

FeatureSizes = tuple[tuple[int, ...], ...]

_MAX_CACHED_ANCHORS = 2**22  # 48 bytes each


class Anchors(NamedTuple):
    """The A anchors of a feature pyramid, ordered by level, then by position, then by base anchor.

    Attributes:
        boxes: Shape (A, 4).
        columns: `boxes` transposed, shape (1, 4, A).
        origins: The (x, y) image coordinates of each anchor's position, shape (2, A).
        max_origin: The largest x and y in `origins`.
        levels: The level of each anchor, shape (A,).
        level_starts: The index of each level's first anchor, shape (L,).
        level_counts: The number of anchors in each level.
    """

    boxes: Tensor
    columns: Tensor
    origins: Tensor
    max_origin: list[float]
    levels: Tensor
    level_starts: Tensor
    level_counts: list[int]


_anchor_cache: dict[tuple, Anchors] = {}


def get_feature_sizes(features: Sequence[Tensor]) -> FeatureSizes:
    """Return the (height, width) of each level."""
    return tuple(tuple(level.shape[2:]) for level in features)


@torch.inference_mode(False)  # autograd cannot save a tensor that was created in inference mode
def _generate_anchors(generator: AnchorGenerator, sizes: FeatureSizes, device: torch.device) -> Anchors:
    by_level = generator.grid_priors(sizes, device="cpu")
    boxes, counts = torch.cat(by_level), torch.tensor([len(level) for level in by_level])
    origins = torch.cat(
        [
            (level.view(-1, len(base), 4) - base)[..., :2].flatten(0, 1).round()
            for level, base in zip(by_level, generator.base_anchors, strict=True)
        ]
    ).T.contiguous()
    return Anchors(
        copy_to_device(boxes, device),
        copy_to_device(boxes.T.contiguous()[None], device),
        copy_to_device(origins, device),
        origins.amax(1).tolist(),
        copy_to_device(torch.repeat_interleave(counts), device),
        copy_to_device(counts.cumsum(0) - counts, device),
        counts.tolist(),
    )


def get_anchors(generator: AnchorGenerator, sizes: FeatureSizes, device: torch.device) -> Anchors:
    """Return the anchors of `generator` for feature maps of `sizes`, from a cache of bounded memory."""
    key = (generator, sizes, device)
    if (anchors := _anchor_cache.get(key)) is None:
        if sum(len(cached.boxes) for cached in list(_anchor_cache.values())) > _MAX_CACHED_ANCHORS:
            _anchor_cache.clear()
        anchors = _anchor_cache[key] = _generate_anchors(generator, sizes, device)
    return anchors


def _compute_outside_mask(anchors: Anchors, samples: SampleList, allowed_border: int) -> Tensor | None:
    """Return the mask (B, A) of anchors beyond an image's `pad_shape` or `allowed_border`, or None without any."""
    pad_sizes = [(sample.pad_shape[1], sample.pad_shape[0]) for sample in samples]
    max_x, max_y = anchors.max_origin
    if allowed_border < 0 and all(width > max_x and height > max_y for width, height in pad_sizes):
        return None
    device = anchors.boxes.device
    is_outside = anchors.origins >= copy_to_device(pad_sizes, device, torch.float32)[..., None]
    if allowed_border >= 0:
        limits = [(sample.img_shape[1] + allowed_border, sample.img_shape[0] + allowed_border) for sample in samples]
        is_outside |= anchors.columns[:, :2] < -allowed_border
        is_outside |= anchors.columns[:, 2:] >= copy_to_device(limits, device, torch.float32)[..., None]
    return is_outside[:, 0] | is_outside[:, 1]


def match_with_background(
    matcher: Matcher,
    candidates: Tensor,
    targets: PaddedTargets,
    background: BackgroundModel | None,
    is_excluded: Tensor | None,
) -> Matches:
    """Run `matcher.match_candidates`, and remove the negatives that pu-plus must not train as background."""
    uses_regions = matcher.ignore_iof > 0 or background is not None
    ignored_fractions = targets.compute_ignored_fractions(candidates) if uses_regions else None
    matches = matcher.match_candidates(candidates, targets, ignored_fractions, is_excluded)
    if background is None or (mask := background.compute_excluded_mask(ignored_fractions)) is None:
        return matches
    return matches._replace(is_negative=matches.is_negative & ~mask)


def match_anchors(
    head: AnchorHead, anchors: Anchors, samples: SampleList, targets: PaddedTargets, background: BackgroundModel | None
) -> Matches:
    """Assign `anchors` in every image, with the assigner and the `allowed_border` of `head`."""
    is_outside = _compute_outside_mask(anchors, samples, head.train_cfg["allowed_border"])
    return match_with_background(build_matcher(head.assigner), anchors.columns, targets, background, is_outside)


def supports_anchor_head(head: AnchorHead) -> bool:
    """Return whether `match_anchors` and `compute_box_loss` implement the settings of `head`."""
    return (
        type(head.prior_generator) is AnchorGenerator
        and not head.prior_generator.use_box_type
        and head.use_sigmoid_cls
        and supports_box_coder(head.bbox_coder)
        and (not head.train_cfg or (supports_assigner(head.assigner) and head.train_cfg["pos_weight"] <= 0))
    )
