"""An RPN head that assigns, samples and suppresses for the whole batch at once.

On a CPU the backward pass runs only at the sampled anchors, since no other anchor has a gradient. On a GPU one dense
forward pass serves both the loss and the proposals, which takes fewer kernel launches.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from mmdet.models import CrossEntropyLoss, RPNHead
from mmdet.structures import SampleList
from mmdet.utils import ConfigType, InstanceList, OptConfigType
from mmengine.structures import InstanceData
from torch import Tensor

from mmpu.models.dense_heads.pu_rpn_head import PURPNHead, flatten_anchor_outputs
from mmpu.models.losses.pu_loss import PULoss
from mmpu.models.pu_plus.background import BackgroundModel, Candidates
from mmpu.models.task_modules.targets import pad_targets
from mmpu.models.tuned.anchors import Anchors, get_anchors, get_feature_sizes, match_anchors, supports_anchor_head
from mmpu.models.tuned.layers import apply_conv_layer, apply_dense_layer, apply_shared_conv_layer
from mmpu.models.tuned.registry import register_optimized_module
from mmpu.models.tuned.regression import compute_box_loss, decode_boxes
from mmpu.models.tuned.support import is_standard_nms, supports_sampler
from mmpu.ops.gather import FeatureTable, gather_neighbourhoods
from mmpu.ops.matcher import gather_targets, sample_matches
from mmpu.ops.nms import MAX_MATRIX_NMS_BOXES, run_matrix_nms, run_top_k_nms


class _Outputs(NamedTuple):
    logits: Tensor  # (B, A), fp32
    deltas: Tensor  # (B, A, 4), in the dtype of the features


def supports_rpn_head(head: RPNHead) -> bool:
    """Return whether `TunedRPNHead` implements the settings of `head`."""
    loss = head.loss_cls
    is_standard_loss = type(loss) is CrossEntropyLoss and loss.class_weight is None and loss.reduction == "mean"
    return (
        supports_anchor_head(head)
        and head.num_convs == 1
        and (type(loss) is PULoss if isinstance(head, PURPNHead) else is_standard_loss)
        and (not head.train_cfg or (supports_sampler(head.sampler) and not head.sampler.add_gt_as_proposals))
    )


def _suppress_batch(boxes: Tensor, logits: Tensor, is_valid: Tensor, cfg: ConfigType) -> InstanceList:
    """Run NMS on `boxes` (B, L, K, 4), which are sorted within each level, in all images at once."""
    batch_size, level_count = logits.shape[:2]
    keep_mask, counts, _ = run_matrix_nms(boxes.flatten(0, 1), is_valid.flatten(0, 1), cfg["nms"]["iou_threshold"])
    logits = logits.flatten(1).where(keep_mask.view(batch_size, -1), -torch.inf)
    logits, indices = logits.topk(min(cfg["max_per_img"], logits.size(1)))
    boxes = boxes.flatten(1, 2).gather(1, indices[..., None].expand(-1, -1, 4))
    scores, labels = logits.sigmoid(), torch.zeros_like(indices)
    counts = [sum(counts[image * level_count : (image + 1) * level_count]) for image in range(batch_size)]
    return [
        InstanceData(bboxes=boxes[image, :count], scores=scores[image, :count], labels=labels[image, :count])
        for image, count in enumerate(counts)
    ]


def _suppress_image(boxes: Tensor, logits: Tensor, is_valid: Tensor, cfg: ConfigType) -> InstanceData:
    """Run NMS on the `boxes` (L, K, 4) of one image, stopping at `max_per_img` proposals."""
    levels, ranks = is_valid.nonzero().unbind(1)
    logits = logits[levels, ranks]
    keep_indices, boxes = run_top_k_nms(
        logits,
        lambda indices: (boxes[levels[indices], ranks[indices]], levels[indices]),
        cfg["nms"]["iou_threshold"],
        cfg["max_per_img"],
    )
    return InstanceData(bboxes=boxes, scores=logits[keep_indices].sigmoid(), labels=torch.zeros_like(keep_indices))


@register_optimized_module(RPNHead, supports_rpn_head)
class TunedRPNHead(RPNHead):
    """The optimised `RPNHead`."""

    def forward_single(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return the fp32 objectness and delta maps of one level."""
        x = apply_conv_layer(x, self.rpn_conv, relu=True)
        return apply_conv_layer(x, self.rpn_cls).float(), apply_conv_layer(x, self.rpn_reg).float()

    def _get_cached_anchors(self, x: Sequence[Tensor]) -> Anchors:
        return get_anchors(self.prior_generator, get_feature_sizes(x), x[0].device)

    def _forward_dense(self, x: Sequence[Tensor]) -> _Outputs:
        hidden = flatten_anchor_outputs(apply_shared_conv_layer(x, self.rpn_conv, relu=True), self.feat_channels)
        rows = hidden.flatten(0, 1)
        return _Outputs(
            apply_dense_layer(rows, self.rpn_cls).view(len(hidden), -1).float(),
            apply_dense_layer(rows, self.rpn_reg).view(len(hidden), -1, 4),
        )

    def _forward_sparse(
        self, x: Sequence[Tensor], anchors: Anchors, image_indices: Tensor, anchor_indices: Tensor, positive_count: int
    ) -> tuple[Tensor, Tensor]:
        """Return the logits of the given anchors, and the deltas of the first `positive_count` of them."""
        levels = anchors.levels[anchor_indices]
        offsets = anchor_indices - anchors.level_starts[levels]
        positions, base_indices = offsets // self.num_base_priors, offsets % self.num_base_priors
        windows = gather_neighbourhoods(FeatureTable.from_feature_maps(x), image_indices, levels, positions)
        hidden = apply_dense_layer(windows, self.rpn_conv, relu=True)
        rows = torch.arange(len(hidden), device=hidden.device)
        deltas = apply_dense_layer(hidden, self.rpn_reg).unflatten(1, (-1, 4))
        return (
            apply_dense_layer(hidden, self.rpn_cls)[rows, base_indices].float(),
            deltas[rows[:positive_count], base_indices[:positive_count]],
        )

    def _compute_objectness_loss(
        self, logits: Tensor, candidates: Candidates, background: BackgroundModel | None, normalizer: int
    ) -> dict[str, Tensor]:
        if background is not None:
            logits = background.adjust_rpn_logits(logits, candidates)
        total = F.binary_cross_entropy_with_logits(logits, (~candidates.is_background).float(), reduction="sum")
        return {"loss_rpn_cls": total * (self.loss_cls.loss_weight / normalizer)}

    def _compute_losses(self, x: Sequence[Tensor], samples: SampleList, outputs: _Outputs | None) -> dict[str, Tensor]:
        anchors, targets = self._get_cached_anchors(x), pad_targets(samples)
        background = BackgroundModel.from_metas(samples, x[0].device)
        matches = match_anchors(self, anchors, samples, targets, background)
        indices, positive_counts, negative_counts = sample_matches(matches, self.sampler.num, self.sampler.pos_fraction)
        image_indices, anchor_indices = indices // len(anchors.boxes), indices % len(anchors.boxes)
        positive_count = sum(positive_counts)
        if outputs is None:
            logits, deltas = self._forward_sparse(x, anchors, image_indices, anchor_indices, positive_count)
        else:
            logits = outputs.logits.flatten().index_select(0, indices)
            deltas = outputs.deltas.flatten(0, 1).index_select(0, indices[:positive_count])

        # MMDetection counts an image without positives, or without negatives, as having one.
        normalizer = sum(max(count, 1) for count in positive_counts + negative_counts)
        is_background, max_ious = matches.is_negative.flatten()[indices], matches.max_ious.flatten()[indices]
        candidates = Candidates(image_indices, is_background, max_ious)
        losses = self._compute_objectness_loss(logits, candidates, background, normalizer)
        boxes, _ = gather_targets(targets, matches, indices[:positive_count])
        priors = anchors.boxes[anchor_indices[:positive_count]]
        return losses | {"loss_rpn_bbox": compute_box_loss(self, priors, deltas, boxes, normalizer)}

    def loss(self, x: Sequence[Tensor], batch_data_samples: SampleList) -> dict[str, Tensor]:
        """Return the objectness and box losses. The class labels of the samples are not read."""
        return self._compute_losses(x, batch_data_samples, None if x[0].is_cpu else self._forward_dense(x))

    def loss_and_predict(
        self, x: Sequence[Tensor], batch_data_samples: SampleList, proposal_cfg: OptConfigType = None
    ) -> tuple[dict[str, Tensor], InstanceList]:
        """Return the losses, and the proposals for `proposal_cfg`."""
        cfg = self.test_cfg if proposal_cfg is None else proposal_cfg
        outputs = None if x[0].is_cpu else self._forward_dense(x)
        with torch.no_grad():
            if outputs is not None and is_standard_nms(cfg):
                proposals = self._select_proposals(outputs, self._get_cached_anchors(x), batch_data_samples, cfg)
            else:
                proposals = self.predict(x, batch_data_samples, cfg=cfg)
        return self._compute_losses(x, batch_data_samples, outputs), proposals

    def predict(
        self, x: Sequence[Tensor], batch_data_samples: SampleList, rescale: bool = False, cfg: OptConfigType = None
    ) -> InstanceList:
        """Return each image's proposals for `cfg`, which defaults to `test_cfg`."""
        cfg = self.test_cfg if cfg is None else cfg
        if rescale or not is_standard_nms(cfg):
            metas = [sample.metainfo for sample in batch_data_samples]
            return self.predict_by_feat(*self(x), batch_img_metas=metas, cfg=cfg, rescale=rescale)
        return self._select_proposals(self._forward_dense(x), self._get_cached_anchors(x), batch_data_samples, cfg)

    @torch.no_grad()
    def _select_proposals(
        self, outputs: _Outputs, anchors: Anchors, samples: SampleList, cfg: ConfigType
    ) -> InstanceList:
        # All levels are padded to the largest, so that one `topk` selects the K candidates of each.
        batch_size, max_count = len(samples), max(anchors.level_counts)
        padding = outputs.logits.new_full((batch_size, max_count), -torch.inf)
        levels = outputs.logits.split(anchors.level_counts, 1)
        logits = torch.cat([chunk for level in levels for chunk in (level, padding[:, level.size(1) :])], 1)
        top_count = min(cfg["nms_pre"], max_count) if cfg.get("nms_pre", -1) > 0 else max_count
        logits, indices = logits.view(batch_size, -1, max_count).topk(top_count)
        indices = (indices + anchors.level_starts[:, None]).clamp_(max=len(anchors.boxes) - 1).flatten(1)

        deltas = outputs.deltas.gather(1, indices[..., None].expand(-1, -1, 4))
        image_shapes = [sample.img_shape for sample in samples]
        boxes = decode_boxes(self.bbox_coder, anchors.boxes[indices], deltas, image_shapes).view(*logits.shape, 4)
        is_valid = logits > -torch.inf
        if (min_size := cfg.get("min_bbox_size", -1)) >= 0:
            sizes = boxes[..., 2:] - boxes[..., :2]
            is_valid &= sizes[..., 0].minimum(sizes[..., 1]) > min_size
        if boxes.is_cpu or top_count > MAX_MATRIX_NMS_BOXES:
            return [_suppress_image(*columns, cfg) for columns in zip(boxes, logits, is_valid, strict=True)]
        return _suppress_batch(boxes, logits, is_valid, cfg)


@register_optimized_module(PURPNHead, supports_rpn_head)
class TunedPURPNHead(TunedRPNHead, PURPNHead):
    """The optimised `PURPNHead`."""

    def _compute_objectness_loss(
        self, logits: Tensor, candidates: Candidates, background: BackgroundModel | None, normalizer: int
    ) -> dict[str, Tensor]:
        return self.loss_cls(logits, ~candidates.is_background)
