"""The region proposal network of the PU paper."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.models import RPNHead
from mmdet.registry import MODELS
from mmdet.utils import InstanceList, OptConfigType, OptInstanceList
from torch import Tensor

from mmpu.errors import InputError
from mmpu.models.losses.pu_loss import PULoss


def flatten_anchor_outputs(levels: Sequence[Tensor], width: int) -> Tensor:
    """Return a head's per-level maps (B, anchors per position * `width`, H, W) as one tensor (B, anchors, `width`)."""
    return torch.cat([level.permute(0, 2, 3, 1).reshape(len(level), -1, width) for level in levels], 1)


@MODELS.register_module()
class PURPNHead(RPNHead):
    """An `RPNHead` that calls `PULoss` once for all levels. It has the parameters of `RPNHead`."""

    def __init__(self, *args: Any, loss_cls: OptConfigType = None, **kwargs: Any) -> None:
        super().__init__(*args, loss_cls={"type": "PULoss", "use_sigmoid": True, **(loss_cls or {})}, **kwargs)
        if not isinstance(self.loss_cls, PULoss):
            raise InputError(
                f"PURPNHead needs `loss_cls=dict(type='PULoss')`, not {type(self.loss_cls).__name__}. "
                "For ordinary training use RPNHead."
            )

    def loss_by_feat(
        self,
        cls_scores: list[Tensor],
        bbox_preds: list[Tensor],
        batch_gt_instances: InstanceList,
        batch_img_metas: list[dict],
        batch_gt_instances_ignore: OptInstanceList = None,
    ) -> dict[str, Tensor]:
        """Return the PU objectness loss with its logged statistics, and the box loss."""
        sizes = [level.shape[-2:] for level in cls_scores]
        anchors, is_valid = self.get_anchors(sizes, batch_img_metas, device=cls_scores[0].device)
        all_anchors = torch.cat(anchors[0])
        *targets, sampled_count = self.get_targets(
            anchors, is_valid, batch_gt_instances, batch_img_metas, batch_gt_instances_ignore
        )
        _, label_weights, box_targets, box_weights = (torch.cat(levels, 1) for levels in targets)
        is_sampled = label_weights > 0
        is_labelled = box_weights[..., 0] > 0
        losses = self.loss_cls(flatten_anchor_outputs(cls_scores, 1)[is_sampled][:, 0], is_labelled[is_sampled])
        boxes = flatten_anchor_outputs(bbox_preds, 4)[is_labelled].float()
        if self.reg_decoded_bbox:
            boxes = self.bbox_coder.decode(all_anchors[is_labelled.nonzero()[:, 1]], boxes)
        losses["loss_rpn_bbox"] = self.loss_bbox(boxes, box_targets[is_labelled], avg_factor=sampled_count)
        return losses
