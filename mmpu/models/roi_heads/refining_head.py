"""A second stage that runs its box head twice at test time."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from mmdet.models import StandardRoIHead
from mmdet.registry import MODELS
from mmdet.structures.bbox import bbox2roi
from mmdet.utils import ConfigType, InstanceList
from torch import Tensor, nn

from mmpu.errors import InputError
from mmpu.models.inference_settings import override_test_cfg
from mmpu.models.tuned.registry import register_optimized_module
from mmpu.models.tuned.regression import decode_boxes
from mmpu.models.tuned.roi_detections import select_detections
from mmpu.models.tuned.roi_head import TunedRoIHead, supports_roi_head
from mmpu.models.tuned.support import is_standard_nms, supports_box_coder

_DEFAULT_OBJECTNESS_EXPONENT = 0.5


def fuse_scores(first_logits: Tensor, second_logits: Tensor, objectness: Tensor, cfg: ConfigType) -> Tensor:
    """Return the scores (R, C) from the logits (R, C + 1) of both passes and the RPN's `objectness` (R,)."""
    probabilities = (first_logits.softmax(1) + second_logits.softmax(1))[:, :-1] / 2
    return probabilities * objectness[:, None] ** cfg.get("objectness_exponent", _DEFAULT_OBJECTNESS_EXPONENT)


@MODELS.register_module()
class RefiningRoIHead(StandardRoIHead):
    """`StandardRoIHead`, with the same parameters and training, that at test time also runs on its own output boxes.

    A detection has the box of the second pass. Its score is the mean probability of both passes, multiplied by the
    RPN's objectness to the power of `test_cfg.objectness_exponent`.

    Raises:
        InputError: If the box head or `test_cfg` has a setting that the second pass does not implement.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        head = self.bbox_head
        requirements = {
            "roi_head.bbox_head.reg_class_agnostic=True": head.reg_class_agnostic,
            "a softmax in roi_head.bbox_head.loss_cls": not getattr(head.loss_cls, "use_sigmoid", False)
            and not head.custom_cls_channels,
            "a plain DeltaXYWHBBoxCoder in roi_head.bbox_head.bbox_coder": supports_box_coder(head.bbox_coder),
            "max_per_img and plain NMS in test_cfg.rcnn": is_standard_nms(self.test_cfg),
        }
        for requirement, is_met in requirements.items():
            if not is_met:
                raise InputError(f"RefiningRoIHead needs {requirement}; otherwise set roi_head.type='StandardRoIHead'.")

    def predict_bbox(
        self,
        x: Sequence[Tensor],
        batch_img_metas: list[dict],
        rpn_results_list: InstanceList,
        rcnn_test_cfg: ConfigType,
        rescale: bool = False,
    ) -> InstanceList:
        """Return each image's detections, in the coordinates of the original image if `rescale` is set."""
        proposals, coder = [instances.bboxes for instances in rpn_results_list], self.bbox_head.bbox_coder
        counts = [len(boxes) for boxes in proposals]
        if not any(counts):
            return super().predict_bbox(x, batch_img_metas, rpn_results_list, rcnn_test_cfg, rescale)
        first = self._bbox_forward(x, bbox2roi(proposals))
        refined = [
            decode_boxes(coder, boxes, deltas[None], [meta["img_shape"]])[0]
            for boxes, deltas, meta in zip(proposals, first["bbox_pred"].split(counts), batch_img_metas, strict=True)
        ]
        second = self._bbox_forward(x, bbox2roi(refined))
        objectness = torch.cat([instances.scores for instances in rpn_results_list])
        scores = fuse_scores(first["cls_score"], second["cls_score"], objectness, rcnn_test_cfg)
        return select_detections(coder, refined, scores, second["bbox_pred"], batch_img_metas, rcnn_test_cfg, rescale)


@register_optimized_module(RefiningRoIHead, supports_roi_head)
class TunedRefiningRoIHead(RefiningRoIHead, TunedRoIHead):
    """`RefiningRoIHead` on the tuned path."""


def disable_objectness(model: nn.Module) -> AbstractContextManager[None]:
    """Make a `RefiningRoIHead` of `model` return plain class probabilities. Other models are unchanged."""
    is_refining = isinstance(getattr(model, "roi_head", None), RefiningRoIHead)
    return override_test_cfg(model, objectness_exponent=0) if is_refining else nullcontext()
