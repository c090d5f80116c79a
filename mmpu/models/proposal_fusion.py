"""Turning one image's per-class boxes and scores into class-agnostic proposals."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import torch
from mmdet.models.task_modules import DeltaXYWHBBoxCoder
from mmdet.structures.bbox import get_box_tensor
from mmengine.structures import InstanceData
from torch import Tensor

from mmpu.errors import InputError
from mmpu.ops.proposal_fusion import Decoder, create_delta_decoder, fuse_proposals


@dataclass(frozen=True)
class Fusion:
    """The `fusion` settings of a head. They replace its `test_cfg`, whose score threshold would limit recall.

    Args:
        iou_threshold: Of the NMS across classes.
        budget: The maximum number of proposals per image.
        keep_candidates: Also return `fuse_without(label)`, which fuses again without a class, for `PrototypeMetric`.
    """

    iou_threshold: float = 0.7
    budget: int = 1000
    keep_candidates: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.iou_threshold, Real) and 0 <= self.iou_threshold <= 1):
            raise InputError(f"fusion.iou_threshold={self.iou_threshold!r} is invalid; expected a value in [0, 1].")
        if not (isinstance(self.budget, Integral) and self.budget > 0):
            raise InputError(f"fusion.budget={self.budget!r} is invalid; expected a positive integer.")

    def __call__(
        self, regions: Tensor, scores: Tensor, deltas: Tensor, coder: Any, meta: dict, rescale: bool
    ) -> InstanceData:
        """Return one image's proposals, given `regions` (R, 4), `scores` (R, C) and `deltas` (R, C or 1, 4)."""
        decode = _create_decoder(coder, regions, meta["img_shape"])

        def fuse_candidates(scores: Tensor, deltas: Tensor) -> InstanceData:
            proposals = fuse_proposals(scores, deltas, self.iou_threshold, self.budget, decode)
            boxes = scale_to_original_image(proposals.boxes, meta) if rescale else proposals.boxes
            return InstanceData(bboxes=boxes, scores=proposals.scores, labels=proposals.labels)

        def fuse_without(label: int) -> InstanceData:
            keep_mask = torch.arange(scores.size(1), device=scores.device) != label
            if not keep_mask.any():
                return fuse_candidates(scores[:0], deltas[:0])
            result = fuse_candidates(scores[:, keep_mask], deltas[:, keep_mask] if deltas.size(1) > 1 else deltas)
            result.labels = keep_mask.nonzero()[result.labels, 0]
            return result

        result = fuse_candidates(scores, deltas)
        if self.keep_candidates:
            result.set_metainfo({"fuse_without": fuse_without})
        return result


def _create_decoder(coder: Any, regions: Tensor, shape: Sequence[int]) -> Decoder:
    if type(coder) is DeltaXYWHBBoxCoder and coder.clip_border and not coder.add_ctr_clamp:
        return create_delta_decoder(regions, coder.means, coder.stds, shape)
    return lambda rows, deltas: get_box_tensor(coder.decode(regions[rows], deltas, shape))


def scale_to_original_image(boxes: Tensor, meta: dict) -> Tensor:
    """Return `boxes` divided by the image's `scale_factor`."""
    return boxes / boxes.new_tensor(meta["scale_factor"]).repeat(2)
