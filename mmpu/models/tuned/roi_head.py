"""Faster R-CNN's second stage with batched sampling and a fast RoIAlign."""

from collections.abc import Sequence

from mmcv.ops import RoIAlign
from mmdet.models import BBoxHead, ResLayer, Shared2FCBBoxHead, SingleRoIExtractor, StandardRoIHead
from mmdet.models.backbones.resnet import Bottleneck
from mmdet.structures import SampleList
from mmdet.structures.bbox import bbox2roi
from mmdet.utils import ConfigType, InstanceList
from torch import Tensor, nn

from mmpu.models.pu_plus.background import BackgroundModel, Candidates
from mmpu.models.task_modules.targets import pad_targets
from mmpu.models.tuned.layers import apply_dense_layer, fuse_conv_bn, is_frozen_norm
from mmpu.models.tuned.registry import register_optimized_module
from mmpu.models.tuned.regression import compute_box_loss
from mmpu.models.tuned.resnet import supports_block
from mmpu.models.tuned.roi_detections import select_detections
from mmpu.models.tuned.roi_sampling import sample_rois
from mmpu.models.tuned.support import (
    build_matcher,
    is_standard_nms,
    supports_assigner,
    supports_box_coder,
    supports_sampler,
)
from mmpu.ops.convolution import Geometry, run_convolution
from mmpu.ops.roi_align import RoIAlignOptions, pool_with_gather, pool_with_torchvision


def _get_residual_blocks(shared_head: ResLayer) -> Sequence[Bottleneck]:
    return getattr(shared_head, f"layer{shared_head.stage + 1}")


def supports_roi_head(head: StandardRoIHead) -> bool:
    """Return whether `TunedRoIHead` implements the settings of `head`."""
    if head.with_mask or not head.with_bbox:
        return False
    extractor, box_head = head.bbox_roi_extractor, head.bbox_head
    return (
        type(extractor) is SingleRoIExtractor
        and type(extractor.roi_layers[0]) is RoIAlign
        and extractor.roi_layers[0].pool_mode == "avg"
        and type(box_head) in (BBoxHead, Shared2FCBBoxHead)
        and box_head.with_cls
        and box_head.with_reg
        and not box_head.custom_cls_channels
        and box_head.cls_predictor_cfg["type"] == box_head.reg_predictor_cfg["type"] == "Linear"
        and supports_box_coder(box_head.bbox_coder)
        and (
            not head.with_shared_head
            or (
                type(head.shared_head) is ResLayer
                and all(
                    type(block) is Bottleneck and supports_block(block)
                    for block in _get_residual_blocks(head.shared_head)
                )
            )
        )
        and (
            not head.train_cfg
            or (
                supports_assigner(head.bbox_assigner)
                and supports_sampler(head.bbox_sampler)
                and head.train_cfg["pos_weight"] <= 0
            )
        )
    )


@register_optimized_module(StandardRoIHead, supports_roi_head)
class TunedRoIHead(StandardRoIHead):
    """The optimised `StandardRoIHead`, without masks."""

    def _pool_rois(self, features: Sequence[Tensor], rois: Tensor, stride: int = 1) -> Tensor:
        extractor = self.bbox_roi_extractor
        layer = extractor.roi_layers[0]
        scales = tuple(level.spatial_scale for level in extractor.roi_layers[: len(features)])
        options = RoIAlignOptions(scales, layer.output_size, layer.sampling_ratio, layer.aligned, stride)
        roi_align = pool_with_gather if rois.is_cpu else pool_with_torchvision
        return roi_align(features, rois, extractor.map_roi_levels(rois, len(features)), options)

    def _pool_projected(self, features: Sequence[Tensor], rois: Tensor, conv: nn.Conv2d, norm: nn.Module) -> Tensor:
        """Return `norm(conv(pooled))` for a 1x1 `conv`. Pooling is linear, so `conv` runs first, on the smaller map."""
        weight, bias = (tensor.to(features[0].dtype) for tensor in fuse_conv_bn(conv, norm) if tensor is not None)
        projected = [run_convolution(level, weight, None, Geometry()) for level in features]
        return self._pool_rois(projected, rois, conv.stride[0]) + bias[:, None, None]

    def _run_shared_head(self, features: Sequence[Tensor], rois: Tensor) -> Tensor:
        first_block, *other_blocks = _get_residual_blocks(self.shared_head)
        if not is_frozen_norm(first_block.norm1):
            return self.shared_head(self._pool_rois(features, rois))
        reduced = self._pool_projected(features, rois, first_block.conv1, first_block.norm1).relu_()
        x = first_block.forward_from_conv2(reduced, self._pool_projected(features, rois, *first_block.downsample))
        for block in other_blocks:
            x = block(x)
        return x

    def _bbox_forward(self, x: Sequence[Tensor], rois: Tensor) -> dict[str, Tensor]:
        features, head = x[: self.bbox_roi_extractor.num_inputs], self.bbox_head
        pool = self._run_shared_head if self.with_shared_head else self._pool_rois
        hidden = pooled = pool(features, rois)
        if head.with_avg_pool:
            is_global = hidden.shape[2:] == head.roi_feat_size
            hidden = hidden.permute(0, 2, 3, 1).mean((1, 2)) if is_global else head.avg_pool(hidden)
        for layer in getattr(head, "shared_fcs", ()):
            hidden = apply_dense_layer(hidden, layer, relu=True)
        return {
            "cls_score": apply_dense_layer(hidden, head.fc_cls).float(),
            "bbox_pred": apply_dense_layer(hidden, head.fc_reg).float(),
            "bbox_feats": pooled,
        }

    def loss(self, x: Sequence[Tensor], rpn_results_list: InstanceList, batch_data_samples: SampleList) -> dict:
        """Return the classification loss, the accuracy and the box loss over RoIs sampled from the proposals."""
        head, background = self.bbox_head, BackgroundModel.from_metas(batch_data_samples, x[0].device)
        rois, image_indices, max_ious, boxes, labels, positive_count = sample_rois(
            [proposals.bboxes for proposals in rpn_results_list],
            pad_targets(batch_data_samples),
            build_matcher(self.bbox_assigner),
            self.bbox_sampler,
            background,
        )
        outputs = self._bbox_forward(x, rois)
        logits = outputs["cls_score"]
        if not len(rois):  # a classifier outside the graph would make the other ranks wait for its gradient
            return {"loss_cls": logits.sum(), "loss_bbox": outputs["bbox_pred"].sum(), "acc": rois.sum()}

        labels[positive_count:].fill_(head.num_classes)
        deltas = outputs["bbox_pred"][:positive_count]
        if not head.reg_class_agnostic:
            class_indices = labels[:positive_count, None, None].expand(-1, 1, 4)
            deltas = deltas.unflatten(1, (-1, 4)).gather(1, class_indices)[:, 0]
        if background is not None:
            candidates = Candidates(image_indices, labels == head.num_classes, max_ious)
            logits = background.adjust_softmax_logits(logits, candidates)
        return {
            "loss_cls": head.loss_cls(logits, labels, avg_factor=len(rois)),
            "acc": (logits.argmax(1) == labels).sum() * (100 / len(rois)),
            "loss_bbox": compute_box_loss(head, rois[:positive_count, 1:], deltas, boxes[:positive_count], len(rois)),
        }

    def predict_bbox(
        self,
        x: Sequence[Tensor],
        batch_img_metas: list[dict],
        rpn_results_list: InstanceList,
        rcnn_test_cfg: ConfigType,
        rescale: bool = False,
    ) -> InstanceList:
        """Return each image's detections, in the coordinates of the original image if `rescale` is set."""
        proposals = [instances.bboxes for instances in rpn_results_list]
        if not is_standard_nms(rcnn_test_cfg) or not any(map(len, proposals)):
            return super().predict_bbox(x, batch_img_metas, rpn_results_list, rcnn_test_cfg, rescale)
        outputs, coder = self._bbox_forward(x, bbox2roi(proposals)), self.bbox_head.bbox_coder
        scores, deltas = outputs["cls_score"].softmax(1)[:, :-1], outputs["bbox_pred"]
        return select_detections(coder, proposals, scores, deltas, batch_img_metas, rcnn_test_cfg, rescale)
