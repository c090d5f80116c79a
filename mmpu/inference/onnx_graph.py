"""Faster R-CNN's inference on one image of any size, as a module that `torch.export` can trace.

The number of proposals is constant in the graph: absent proposals are padding, and are masked out at the end.
"""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmcv.ops import RoIAlign
from mmdet.models import RPNHead, SingleRoIExtractor, StandardRoIHead
from torch import Tensor, nn
from torchvision.ops import nms, roi_align

from mmpu.errors import InputError
from mmpu.models.backbones.frozen_vit import FrozenViTBackbone, TokenBatch
from mmpu.models.roi_heads.refining_head import RefiningRoIHead, fuse_scores
from mmpu.models.tuned.registry import is_optimized

_PADDING_LOGIT = -1e9


class FasterRCNNGraph(nn.Module):
    """Normalization, padding, both stages and NMS of a detector.

    Args:
        detector: A Faster R-CNN in evaluation mode. Its optimized modules are reverted to MMDetection's, in place.

    Raises:
        InputError: If `detector` has a module or setting that the graph does not implement.
    """

    def __init__(self, detector: Any) -> None:
        super().__init__()
        for module in filter(is_optimized, detector.modules()):
            module_classes = (base for base in type(module).__mro__ if issubclass(base, nn.Module))
            module.__class__ = next(base for base in module_classes if not base.__name__.startswith("Tuned"))
        _check_supported(detector)
        self.detector = detector.to(memory_format=torch.contiguous_format)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the boxes (N, 4), scores (N,) and labels (N,) of a resized uint8 BGR `image` (H, W, 3)."""
        size = torch.stack([torch.scalar_tensor(side) for side in (image.size(1), image.size(0))])
        features = self._extract_features(image.permute(2, 0, 1).float())
        return self._detect(features, *self._propose(features, size), size)

    def _extract_features(self, pixels: Tensor) -> Sequence[Tensor]:
        preprocessor, backbone = self.detector.data_preprocessor, self.detector.backbone
        inputs = pixels.flip(0) if preprocessor._channel_conversion else pixels
        if preprocessor._enable_normalize:
            inputs = (inputs - preprocessor.mean) / preprocessor.std
        height, width, divisor = *pixels.shape[1:], preprocessor.pad_size_divisor
        padded_height, padded_width = ((side + divisor - 1) // divisor * divisor for side in (height, width))
        padding = (0, padded_width - width, 0, padded_height - height)
        inputs = F.pad(inputs[None], padding, value=float(preprocessor.pad_value))
        features: Any
        if isinstance(backbone, FrozenViTBackbone):
            grid_size = backbone.extractor.compute_grid_size(height, width)
            tokens = backbone.projection(backbone.extractor.run_vit([pixels], grid_size).float())
            sizes = [torch.scalar_tensor(side) for side in (*grid_size, height, width, padded_height, padded_width)]
            grid_sizes, image_sizes, padded_sizes = torch.stack(sizes).view(3, 1, 2)
            features = *backbone.cnn(inputs), TokenBatch(tokens, grid_sizes, image_sizes / padded_sizes)
        else:
            features = backbone(inputs)
        return self.detector.neck(features) if self.detector.with_neck else features

    def _propose(self, features: Sequence[Tensor], size: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return `max_per_img` proposals, their objectness, and the mask of those that are not padding."""
        head, cfg = self.detector.rpn_head, self.detector.test_cfg.rpn
        per_level = []
        for level, feature in enumerate(features):
            logit_map, delta_map = head.forward_single(feature)
            logits = logit_map.permute(0, 2, 3, 1).reshape(-1)
            top_logits, indices = F.pad(logits, (0, cfg.nms_pre), value=_PADDING_LOGIT).topk(cfg.nms_pre)
            indices = indices * (top_logits > _PADDING_LOGIT)
            anchors = head.prior_generator.single_level_grid_priors(feature.shape[2:], level, device="cpu")
            deltas = delta_map.permute(0, 2, 3, 1).reshape(-1, 4)
            per_level.append((top_logits, anchors[indices], deltas[indices], torch.full_like(indices, level)))
        logits, anchors, deltas, levels = map(torch.cat, zip(*per_level, strict=True))
        boxes = _decode_boxes(head.bbox_coder, anchors, deltas, size)
        is_large = (boxes[:, 2:] - boxes[:, :2]).amin(1) > cfg.get("min_bbox_size", -1)
        indices = _run_nms(boxes, logits, levels, is_large & (logits > _PADDING_LOGIT), cfg.nms.iou_threshold)
        indices = F.pad(indices, (0, cfg.max_per_img), value=-1)[torch.arange(cfg.max_per_img)]
        return boxes[indices.clamp(min=0)], logits[indices.clamp(min=0)].sigmoid(), indices >= 0

    def _run_box_head(self, features: Sequence[Tensor], proposals: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits (R, C + 1) and the boxes (R, 4 or 4 * C) of `proposals`."""
        roi_head = self.detector.roi_head
        pooled = _pool_rois(roi_head.bbox_roi_extractor, features, proposals)
        logits, deltas = roi_head.bbox_head(roi_head.shared_head(pooled) if roi_head.with_shared_head else pooled)
        return logits, _decode_boxes(roi_head.bbox_head.bbox_coder, proposals, deltas, size)

    def _detect(
        self, features: Sequence[Tensor], proposals: Tensor, objectness: Tensor, is_valid: Tensor, size: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        cfg = self.detector.test_cfg.rcnn
        logits, boxes = self._run_box_head(features, proposals, size)
        if isinstance(self.detector.roi_head, RefiningRoIHead):
            second_logits, boxes = self._run_box_head(features, boxes, size)
            scores = fuse_scores(logits, second_logits, objectness, cfg)
        else:
            scores = logits.softmax(1)[:, :-1]
        boxes = boxes.view(len(proposals), -1, 4)
        boxes = boxes.expand(*scores.shape, 4).reshape(-1, 4)
        labels = torch.arange(scores.size(1)).repeat(len(proposals))
        is_candidate, scores = ((scores > cfg.score_thr) & is_valid[:, None]).flatten(), scores.flatten()
        indices = _run_nms(boxes, scores, labels, is_candidate, cfg.nms.iou_threshold)
        has_area = (boxes[:, 2:] - boxes[:, :2]).amin(1) > 0
        indices = indices[has_area[indices] & (torch.arange(indices.size(0)) < cfg.max_per_img)]
        return boxes[indices], scores[indices], labels[indices]


def _decode_boxes(coder: Any, references: Tensor, deltas: Tensor, size: Tensor) -> Tensor:
    """Return the (R, 4 * K) boxes of `deltas`, clipped to `size`, the width and height of the image."""
    boxes = coder.decode(references, deltas)
    return boxes.clamp(min=0).minimum(size.repeat(boxes.size(1) // 2)) if coder.clip_border else boxes


def _run_nms(boxes: Tensor, scores: Tensor, groups: Tensor, is_candidate: Tensor, iou_threshold: float) -> Tensor:
    """Return the indices of the candidates that NMS within each group keeps, in descending order of score."""
    candidates = is_candidate.nonzero()[:, 0]
    separated_boxes = boxes + groups[:, None] * (boxes.max() - boxes.min() + 1)
    return candidates[nms(separated_boxes[candidates], scores[candidates], iou_threshold)]


def _pool_rois(extractor: SingleRoIExtractor, features: Sequence[Tensor], boxes: Tensor) -> Tensor:
    """Run RoIAlign on every level. A RoI of another level is replaced by one pixel there, and its result discarded."""
    rois = F.pad(boxes, (1, 0))
    levels, per_level = extractor.map_roi_levels(rois, extractor.num_inputs), []
    for level, (layer, feature) in enumerate(zip(extractor.roi_layers, features, strict=False)):
        is_on_level = (levels == level)[:, None]
        level_rois = rois.where(is_on_level, torch.tensor([0.0, 0, 0, 1, 1]))
        options = layer.output_size, layer.spatial_scale, layer.sampling_ratio, layer.aligned
        per_level.append(roi_align(feature, level_rois, *options) * is_on_level[..., None, None])
    return torch.stack(per_level).sum(0)


def _check_supported(detector: Any) -> None:
    def check_setting(name: str, actual: Any, expected: Any) -> None:
        if actual != expected:
            raise InputError(f"ONNX export supports Faster R-CNN only: model.{name} is {actual}; expected {expected}.")

    if (head_type := type(getattr(detector, "roi_head", None))) is not RefiningRoIHead:
        check_setting("roi_head.type", head_type.__name__, StandardRoIHead.__name__)
    rpn_head, roi_head, cfg = getattr(detector, "rpn_head", None), detector.roi_head, detector.test_cfg
    if not isinstance(rpn_head, RPNHead):
        check_setting("rpn_head.type", type(rpn_head).__name__, RPNHead.__name__)
    extractor = roi_head.bbox_roi_extractor
    check_setting("rpn_head.loss_cls.use_sigmoid", detector.rpn_head.use_sigmoid_cls, True)
    check_setting("roi_head.with_mask", roi_head.with_mask, False)
    check_setting("roi_head.bbox_roi_extractor.type", type(extractor).__name__, SingleRoIExtractor.__name__)
    check_setting(
        "roi_head.bbox_roi_extractor.roi_layer.type", type(extractor.roi_layers[0]).__name__, RoIAlign.__name__
    )
    check_setting("roi_head.bbox_roi_extractor.roi_layer.pool_mode", extractor.roi_layers[0].pool_mode, "avg")
    check_setting("roi_head.bbox_head.custom_cls_channels", roi_head.bbox_head.custom_cls_channels, False)
    for stage, keys in (("rpn", ("nms_pre", "max_per_img")), ("rcnn", ("max_per_img",))):
        options = {"type": "nms", **cfg[stage].nms}
        check_setting(f"test_cfg.{stage}.nms", options, {"type": "nms", "iou_threshold": options.get("iou_threshold")})
        for key in keys:
            check_setting(f"test_cfg.{stage}.{key} > 0", cfg[stage].get(key, -1) > 0, True)
