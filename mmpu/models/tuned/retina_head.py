"""RetinaNet's head with batched assignment, and a focal loss that needs no one-hot target."""

from collections.abc import Sequence

import torch
from mmdet.models import FocalLoss, RetinaHead
from mmdet.models.task_modules import PseudoSampler
from mmdet.structures import SampleList
from mmdet.utils import InstanceList
from torch import Tensor, nn

from mmpu.models.dense_heads.pu_rpn_head import flatten_anchor_outputs
from mmpu.models.pu_plus.background import BackgroundModel, Candidates
from mmpu.models.task_modules.targets import pad_targets
from mmpu.models.tuned.anchors import get_anchors, get_feature_sizes, match_anchors, supports_anchor_head
from mmpu.models.tuned.layers import apply_conv_layer
from mmpu.models.tuned.registry import register_optimized_module
from mmpu.models.tuned.regression import compute_box_loss
from mmpu.ops.focal_loss import compute_focal_loss_sum
from mmpu.ops.matcher import gather_targets
from mmpu.ops.precision import autocast_to


def supports_retina_head(head: RetinaHead) -> bool:
    """Return whether `TunedRetinaHead` implements the settings of `head`."""
    return (
        supports_anchor_head(head)
        and type(head.loss_cls) is FocalLoss
        and head.loss_cls.reduction == "mean"
        and not head.loss_cls.activated
        and (not head.train_cfg or type(head.sampler) is PseudoSampler)
    )


def _run_tower(x: Tensor, layers: Sequence[nn.Module], output_layer: nn.Conv2d) -> Tensor:
    with autocast_to(x.dtype, x.device):
        hidden = x
        for layer in layers:
            hidden = layer(hidden)
    return apply_conv_layer(hidden.to(x.dtype), output_layer)


@register_optimized_module(RetinaHead, supports_retina_head)
class TunedRetinaHead(RetinaHead):
    """The optimised `RetinaHead`."""

    def forward_single(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return the fp32 logit and delta maps of one level."""
        logits = _run_tower(x, self.cls_convs, self.retina_cls)
        return logits.float(), _run_tower(x, self.reg_convs, self.retina_reg).float()

    def _forward_flattened(self, x: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Return the logits (B, A, C) and the deltas (B, A, 4), in the dtype of the features."""
        logits = [_run_tower(level, self.cls_convs, self.retina_cls) for level in x]
        deltas = [_run_tower(level, self.reg_convs, self.retina_reg) for level in x]
        return flatten_anchor_outputs(logits, self.num_classes), flatten_anchor_outputs(deltas, 4)

    def loss(self, x: Sequence[Tensor], batch_data_samples: SampleList) -> dict[str, Tensor]:
        """Return the focal loss and the box loss."""
        device, focal = x[0].device, self.loss_cls
        logits, deltas = self._forward_flattened(x)
        anchors = get_anchors(self.prior_generator, get_feature_sizes(x), device)
        targets, background = pad_targets(batch_data_samples), BackgroundModel.from_metas(batch_data_samples, device)
        matches = match_anchors(self, anchors, batch_data_samples, targets, background)
        positive_indices = matches.is_positive.flatten().nonzero()[:, 0]
        boxes, labels = gather_targets(targets, matches, positive_indices)
        # MMDetection counts an image without positives as having one.
        normalizer = matches.is_positive.sum(1).clamp(min=1).sum()

        if background is not None:
            image_indices = torch.arange(len(logits), device=device)[:, None]
            candidates = Candidates(image_indices, matches.is_negative, matches.max_ious)
            logits = background.adjust_sigmoid_logits(logits, candidates, focal.alpha, focal.gamma)
        total = compute_focal_loss_sum(
            logits.flatten(0, 1), matches.is_negative.flatten(), positive_indices, labels, focal.alpha, focal.gamma
        )
        priors = anchors.boxes[positive_indices % len(anchors.boxes)]
        deltas = deltas.flatten(0, 1).index_select(0, positive_indices)
        return {
            "loss_cls": focal.loss_weight * total / normalizer,
            "loss_bbox": compute_box_loss(self, priors, deltas, boxes, normalizer),
        }

    def predict(self, x: Sequence[Tensor], batch_data_samples: SampleList, rescale: bool = False) -> InstanceList:
        """Run MMDetection's decoding and NMS on only the anchors whose highest score exceeds `score_thr`."""
        anchors = get_anchors(self.prior_generator, get_feature_sizes(x), x[0].device)
        logits, deltas = self._forward_flattened(x)
        is_candidate = logits.amax(2).float().sigmoid() > self.test_cfg.get("score_thr", 0)
        results = []
        for image, sample in enumerate(batch_data_samples):
            indices = is_candidate[image].nonzero()[:, 0]
            by_level = indices.split(anchors.levels[indices].bincount(minlength=len(x)).tolist())
            # MMDetection expects one map (C, H, W) per level. These maps have one anchor per row and width 1.
            maps = ([values[image, rows].float().T[..., None] for rows in by_level] for values in (logits, deltas))
            priors = [anchors.boxes[rows] for rows in by_level]
            results.append(self._predict_by_feat_single(*maps, [None] * len(x), priors, sample.metainfo, None, rescale))
        return results
