"""Heads whose `pred_instances` are class-agnostic proposals. They train as their base classes do."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from mmdet.models import RetinaHead, StandardRoIHead
from mmdet.registry import MODELS
from mmdet.structures import SampleList
from mmdet.structures.bbox import bbox2roi
from mmdet.utils import ConfigType, InstanceList
from mmengine.structures import InstanceData
from torch import Tensor, nn

from mmpu.errors import InputError
from mmpu.models.dense_heads.pu_rpn_head import flatten_anchor_outputs
from mmpu.models.proposal_fusion import Fusion, scale_to_original_image
from mmpu.models.tuned import retina_head, roi_head
from mmpu.models.tuned.anchors import get_anchors, get_feature_sizes
from mmpu.models.tuned.registry import register_optimized_module

_PROPOSAL_HEAD_TYPES = {
    "StandardRoIHead": "ProposalFusionHead",
    "RefiningRoIHead": "ProposalFusionHead",
    "RetinaHead": "RetinaProposalHead",
}


@MODELS.register_module()
class ProposalFusionHead(StandardRoIHead):
    """Faster R-CNN's second stage as a proposal model, with class-specific or class-agnostic regression.

    Args:
        fusion: See `Fusion`.
        source: `head` fuses the detections. `rpn` returns the RPN's proposals, all with label 0. `detections`
            returns `StandardRoIHead`'s output, which `test_cfg` controls.
        *args: As in `StandardRoIHead`.
        **kwargs: As in `StandardRoIHead`.
    """

    def __init__(self, *args: Any, fusion: dict | None = None, source: str = "head", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if source not in ("head", "rpn", "detections"):
            raise InputError(f"ProposalFusionHead: source={source!r} is unknown; expected head, rpn or detections.")
        self.fusion = Fusion(**(fusion or {}))
        self.source = source

    def compute_candidates(
        self, x: Sequence[Tensor], regions: list[Tensor], metas: list[dict]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the regions (R, 4), scores (R, C) and deltas (R, C or 1, 4) of all images, concatenated."""
        outputs, head = self._bbox_forward(x, bbox2roi(regions)), self.bbox_head
        logits = outputs["cls_score"]
        scores = head.loss_cls.get_activation(logits) if head.custom_cls_channels else logits.softmax(1)
        return torch.cat(regions), scores[:, :-1], outputs["bbox_pred"].unflatten(1, (-1, 4))

    def predict_bbox(
        self,
        x: Sequence[Tensor],
        batch_img_metas: list[dict],
        rpn_results_list: InstanceList,
        rcnn_test_cfg: ConfigType,
        rescale: bool = False,
    ) -> InstanceList:
        """Return each image's proposals, or its detections if `source` is `detections`."""
        if self.source == "detections":
            return super().predict_bbox(x, batch_img_metas, rpn_results_list, rcnn_test_cfg, rescale)
        counts = [len(proposals) for proposals in rpn_results_list]
        if self.source == "rpn" or not any(counts):
            return [
                self._select_rpn_proposals(*pair, rescale)
                for pair in zip(rpn_results_list, batch_img_metas, strict=True)
            ]
        columns = self.compute_candidates(x, [proposals.bboxes for proposals in rpn_results_list], batch_img_metas)
        return [
            self.fusion(regions, scores, deltas, self.bbox_head.bbox_coder, meta, rescale)
            for regions, scores, deltas, meta in zip(*(c.split(counts) for c in columns), batch_img_metas, strict=True)
        ]

    def _select_rpn_proposals(self, proposals: InstanceData, meta: dict, rescale: bool) -> InstanceData:
        scores, best_indices = proposals.scores.topk(min(self.fusion.budget, len(proposals)))
        boxes = (
            scale_to_original_image(proposals.bboxes[best_indices], meta) if rescale else proposals.bboxes[best_indices]
        )
        return InstanceData(bboxes=boxes, scores=scores, labels=torch.zeros_like(best_indices))


@MODELS.register_module()
class RetinaProposalHead(RetinaHead):
    """RetinaNet's head as a proposal model: every anchor is a region. Its options are `ProposalFusionHead`'s."""

    def __init__(self, *args: Any, fusion: dict | None = None, source: str = "head", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if source not in ("head", "detections"):
            raise InputError(f"RetinaProposalHead: source={source!r} is unknown; expected head or detections.")
        self.fusion = Fusion(**(fusion or {}))
        self.source = source

    def predict(self, x: Sequence[Tensor], batch_data_samples: SampleList, rescale: bool = False) -> InstanceList:
        """Return each image's proposals, or its detections if `source` is `detections`."""
        if self.source == "detections":
            return super().predict(x, batch_data_samples, rescale)
        anchors = get_anchors(self.prior_generator, get_feature_sizes(x), x[0].device).boxes
        logit_maps, delta_maps = self(x)
        logits, deltas = (
            flatten_anchor_outputs(logit_maps, self.cls_out_channels),
            flatten_anchor_outputs(delta_maps, 4),
        )
        scores = logits.sigmoid() if self.use_sigmoid_cls else logits.softmax(2)[..., :-1]
        return [
            self.fusion(anchors, scores[image], deltas[image, :, None], self.bbox_coder, data.metainfo, rescale)
            for image, data in enumerate(batch_data_samples)
        ]


@register_optimized_module(ProposalFusionHead, roi_head.supports_roi_head)
class TunedProposalFusionHead(ProposalFusionHead, roi_head.TunedRoIHead):
    """`ProposalFusionHead` on the tuned path."""


@register_optimized_module(RetinaProposalHead, retina_head.supports_retina_head)
class TunedRetinaProposalHead(RetinaProposalHead, retina_head.TunedRetinaHead):
    """`RetinaProposalHead` on the tuned path."""


def enable_detection_output(model: nn.Module) -> None:
    """Make a proposal model return per-class detections. Other models are unchanged."""
    for module in model.modules():
        if isinstance(module, ProposalFusionHead | RetinaProposalHead):
            module.source = "detections"


def build_proposal_config(model_cfg: dict, max_proposals: int) -> dict:
    """Return the config of a Faster R-CNN or RetinaNet, changed to output `max_proposals` fused proposals."""
    Fusion(budget=max_proposals)
    cfg = copy.deepcopy(model_cfg)
    head = cfg.get("roi_head") or cfg.get("bbox_head") or {}
    head_type = str(head.get("type")).removeprefix("mmdet.")
    head_type = _PROPOSAL_HEAD_TYPES.get(head_type, head_type)
    if not issubclass(MODELS.get(head_type) or object, ProposalFusionHead | RetinaProposalHead):
        raise InputError(
            f"Proposals come from Faster R-CNN's StandardRoIHead or from RetinaHead, not from {head_type}."
        )
    head.update(type=head_type, fusion={**(head.get("fusion") or {}), "budget": max_proposals})
    if head.get("source") == "detections":
        del head["source"]
    if rpn := (cfg.get("test_cfg") or {}).get("rpn"):
        rpn["max_per_img"] = max(rpn["max_per_img"], max_proposals)
        if rpn.get("nms_pre", -1) > 0:
            rpn["nms_pre"] = max(rpn["nms_pre"], max_proposals)
    return cfg
