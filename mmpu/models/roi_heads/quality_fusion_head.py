"""A second stage that ranks proposals by predicted IoU, which generalizes to unseen classes."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmdet.registry import MODELS
from mmdet.structures import SampleList
from mmdet.structures.bbox import bbox2roi, bbox_overlaps
from mmdet.utils import InstanceList
from torch import Tensor, nn

from mmpu.errors import InputError
from mmpu.models.roi_heads.proposal_fusion_head import ProposalFusionHead
from mmpu.models.task_modules.targets import pad_targets
from mmpu.models.tuned import roi_head
from mmpu.models.tuned.registry import register_optimized_module
from mmpu.models.tuned.roi_sampling import sample_rois
from mmpu.ops.matcher import Matcher

_FAR_IOU = 0.1
_IGNORE_IOF = 0.5
_BOX_LOSS_WEIGHT = 5.0


@MODELS.register_module()
class QualityFusionHead(ProposalFusionHead):
    """`ProposalFusionHead` whose class-agnostic regression has a fifth output: the predicted IoU of its box.

    Args:
        near_iou: RoIs with at least this IoU train the box, by GIoU, and its quality. They fill the sampler's
            `pos_fraction`. Only those at the assigner's `pos_iou_thr` count as objects for the classifier.
        far_weight: The weight, as background, of RoIs with IoU < 0.1 with every label, which may be unlabelled objects.
        class_power: A proposal's score is `foreground ** class_power * quality ** (1 - class_power)`.
        passes: The number of regression passes at test time.
        *args: As in `ProposalFusionHead`.
        **kwargs: As in `ProposalFusionHead`.
    """

    def __init__(
        self,
        *args: Any,
        near_iou: float = 0.3,
        far_weight: float = 1.0,
        class_power: float = 0.25,
        passes: int = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        if not self.bbox_head.reg_class_agnostic:
            raise InputError("QualityFusionHead does not support bbox_head.reg_class_agnostic=False; expected True.")
        if not (0 < near_iou < 1 and far_weight >= 0 and 0 <= class_power <= 1 and passes >= 1):
            raise InputError(
                "QualityFusionHead needs near_iou in (0, 1), far_weight from 0, class_power in [0, 1] and passes "
                f"from 1; got {near_iou}, {far_weight}, {class_power} and {passes}."
            )
        self.near_iou, self.far_weight, self.class_power, self.passes = near_iou, far_weight, class_power, passes
        self.bbox_head.fc_reg = nn.Linear(self.bbox_head.fc_reg.in_features, 5)

    def _bbox_forward(self, x: Sequence[Tensor], rois: Tensor) -> dict[str, Tensor]:
        outputs = super()._bbox_forward(x, rois)
        return outputs | {"bbox_pred": outputs["bbox_pred"][:, :4], "quality": outputs["bbox_pred"][:, 4]}

    def loss(self, x: Sequence[Tensor], rpn_results_list: InstanceList, batch_data_samples: SampleList) -> dict:
        """Return the classification, GIoU and quality losses."""
        head, matcher = self.bbox_head, Matcher(self.near_iou, self.near_iou, ignore_iof=_IGNORE_IOF)
        proposals = [instances.bboxes for instances in rpn_results_list]
        rois, _, ious, gt_boxes, labels, _ = sample_rois(
            proposals, pad_targets(batch_data_samples), matcher, self.bbox_sampler
        )
        outputs = self._bbox_forward(x, rois)

        labels = labels.where(ious >= self.bbox_assigner.pos_iou_thr, head.num_classes)
        weights = torch.where(ious < _FAR_IOU, self.far_weight, 1.0)
        near_indices = (ious >= self.near_iou).nonzero()[:, 0]
        quality, gt_boxes, count = outputs["quality"][near_indices], gt_boxes[near_indices], max(len(near_indices), 1)
        boxes = head.bbox_coder.decode(rois[near_indices, 1:], outputs["bbox_pred"][near_indices])
        target_ious = bbox_overlaps(boxes.detach(), gt_boxes, is_aligned=True)
        return {
            "loss_cls": head.loss_cls(outputs["cls_score"], labels, weights, avg_factor=max(len(rois), 1)),
            "loss_bbox": _BOX_LOSS_WEIGHT * (1 - bbox_overlaps(boxes, gt_boxes, "giou", is_aligned=True)).sum() / count,
            "loss_quality": F.binary_cross_entropy_with_logits(quality, target_ious, reduction="sum") / count,
        }

    def compute_candidates(
        self, x: Sequence[Tensor], regions: list[Tensor], metas: list[dict]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the regions, their quality-based scores and their deltas, as the base class does."""
        outputs = self._bbox_forward(x, bbox2roi(regions))
        for _ in range(self.passes - 1):
            deltas = outputs["bbox_pred"].split([len(boxes) for boxes in regions])
            shapes = (meta["img_shape"] for meta in metas)
            regions = [*map(self.bbox_head.bbox_coder.decode, regions, deltas, shapes, strict=True)]
            outputs = self._bbox_forward(x, bbox2roi(regions))
        logits, quality = outputs["cls_score"], outputs["quality"][:, None].sigmoid()
        foreground = logits.softmax(1)[:, :-1].sum(1, keepdim=True)
        score = foreground**self.class_power * quality ** (1 - self.class_power)
        # The most probable class gets the full score, so it becomes the proposal's label.
        class_factors = (logits[:, :-1] - logits[:, :-1].amax(1, keepdim=True)).exp()
        return torch.cat(regions), score * class_factors, outputs["bbox_pred"][:, None]


@register_optimized_module(QualityFusionHead, roi_head.supports_roi_head)
class TunedQualityFusionHead(QualityFusionHead, roi_head.TunedRoIHead):
    """`QualityFusionHead` on the tuned path."""
