"""pu-plus over MMDetection's single-stage and DETR heads.

Each adapter is a mixin that runs the head's own assignment and losses. It only replaces the logits on their way into
the classification loss, so all that it has to know is the box of each row of those logits.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from mmdet.models import FocalLoss, QualityFocalLoss
from mmdet.structures import SampleList
from mmdet.structures.bbox import bbox_cxcywh_to_xyxy, distance2bbox, get_box_tensor
from torch import Tensor, nn

from mmpu.models.dense_heads.pu_rpn_head import flatten_anchor_outputs
from mmpu.models.pu_plus.background import BackgroundModel, Candidates
from mmpu.models.task_modules.targets import pad_instances, pad_targets
from mmpu.ops.matcher import PaddedTargets
from mmpu.ops.pu_risk import ZERO_PROBABILITY_LOGIT
from mmpu.ops.transfer import copy_to_device

_MIN_DISTANCE = 0.5  # pixels from a point to each side of its box: a box without area would lie in no ignore region


def _get_focal_parameters(loss: nn.Module) -> tuple[Any, Any]:
    """Return the (alpha, gamma) of the focal loss that has the same background term as the sigmoid `loss`."""
    if isinstance(loss, FocalLoss):
        return loss.alpha, loss.gamma
    return 0.5, loss.beta if isinstance(loss, QualityFocalLoss) else 0


class LossRows:
    """The candidates of a batch, in the order in which a head passes them to its loss: by level, then by image.

    Args:
        background: The missing probabilities.
        targets: The ground truth.
        levels: The candidates' boxes for each level, of shape (B, N, 4), or (1, N, 4) if all images share them.
    """

    def __init__(self, background: BackgroundModel, targets: PaddedTargets, levels: Sequence[Tensor]) -> None:
        self._background, self._start = background, 0
        columns = torch.cat(list(levels), 1).detach().float().mT.contiguous()
        batch_size, counts = len(targets.boxes), [level.size(1) for level in levels]

        def flatten_levels(values: Tensor) -> Tensor:
            return torch.cat([level.flatten() for level in values.expand(batch_size, sum(counts)).split(counts, 1)])

        is_excluded = background.compute_excluded_mask(targets.compute_ignored_fractions(columns))
        self._is_excluded = None if is_excluded is None else flatten_levels(is_excluded)
        self._image_indices = flatten_levels(torch.arange(batch_size, device=columns.device)[:, None])
        self._max_ious = flatten_levels(targets.compute_max_ious(columns))

    def take_rows(self, is_background: Tensor) -> tuple[Candidates, Tensor | None]:
        """Return the next `len(is_background)` candidates, and the mask of those to leave out of the loss."""
        rows = slice(self._start, self._start + len(is_background))
        self._start = rows.stop
        is_excluded = None if self._is_excluded is None else self._is_excluded[rows] & is_background
        return Candidates(self._image_indices[rows], is_background, self._max_ious[rows]), is_excluded

    def adjust_logits(
        self, loss: Any, logits: Tensor, is_background: Tensor, class_weights: Tensor | None = None
    ) -> Tensor:
        """Return the next rows of `logits` as `loss` should receive them. An excluded row has no loss or gradient."""
        candidates, is_excluded = self.take_rows(is_background)
        if loss.use_sigmoid:
            alpha, gamma = _get_focal_parameters(loss)
            logits = self._background.adjust_sigmoid_logits(logits, candidates, alpha, gamma, class_weights)
        else:
            logits = self._background.adjust_softmax_logits(logits, candidates)
        if is_excluded is None:
            return logits
        certain_background = logits.new_full(logits.shape[1:], ZERO_PROBABILITY_LOGIT)
        if not loss.use_sigmoid:
            certain_background[-1:].zero_()
        return certain_background.where(is_excluded[:, None], logits)


@contextmanager
def _adjust_class_loss(head: Any, rows: LossRows) -> Iterator[None]:
    def adjust_arguments(loss: nn.Module, args: tuple) -> tuple:
        logits, labels = args[0], args[1][0] if isinstance(args[1], tuple) else args[1]  # QFL takes (labels, IoUs)
        return rows.adjust_logits(loss, logits, labels == head.num_classes), *args[1:]

    with head.loss_cls.register_forward_pre_hook(adjust_arguments):
        yield


def generate_priors(head: Any, maps: Sequence[Tensor], **options: Any) -> list[Tensor]:
    """Return the anchors or points of `head` for each level of `maps`, with a leading batch axis of size 1."""
    priors = head.prior_generator.grid_priors([level.shape[2:] for level in maps], device=maps[0].device, **options)
    return [get_box_tensor(level)[None] for level in priors]


def _decode_distances(points: Tensor, distances: Tensor) -> Tensor:
    distances = flatten_anchor_outputs([distances.detach().float()], 4).clamp(min=_MIN_DISTANCE)
    return distance2bbox(points[..., :2], distances)


class AnchorHeadAdapter:
    """For RetinaNet, ATSS and GFL. A candidate's box is its anchor."""

    def _get_candidate_boxes(self, cls_scores: Sequence[Tensor], bbox_preds: Sequence[Tensor]) -> list[Tensor]:
        return generate_priors(self, cls_scores)

    def loss_by_feat(self: Any, *args: Any) -> dict:
        """Return the head's losses. `args` are its outputs, then the ground truth, the metas and the ignore regions."""
        cls_scores, bbox_preds, *_, gt_instances, metas, ignored_instances = args
        if (background := BackgroundModel.from_metas(metas, cls_scores[0].device)) is None:
            return super().loss_by_feat(*args)  # type: ignore[misc]
        boxes = self._get_candidate_boxes(cls_scores, bbox_preds)
        with _adjust_class_loss(self, LossRows(background, pad_instances(gt_instances, ignored_instances), boxes)):
            return super().loss_by_feat(*args)  # type: ignore[misc]


class FCOSHeadAdapter(AnchorHeadAdapter):
    """For FCOS. A point has no size, so a candidate's box is the one that it predicts."""

    def _get_candidate_boxes(self: Any, cls_scores: Sequence[Tensor], bbox_preds: Sequence[Tensor]) -> list[Tensor]:
        levels = zip(generate_priors(self, cls_scores), bbox_preds, self.strides, strict=True)
        return [
            _decode_distances(points, distances * stride if self.norm_on_bbox else distances)
            for points, distances, stride in levels
        ]


class RTMDetHeadAdapter(AnchorHeadAdapter):
    """For RTMDet. A candidate's box is the one that it predicts."""

    def _get_candidate_boxes(self, cls_scores: Sequence[Tensor], bbox_preds: Sequence[Tensor]) -> list[Tensor]:
        return list(map(_decode_distances, generate_priors(self, cls_scores), bbox_preds, strict=True))


class YOLOXHeadAdapter:
    """For YOLOX, whose background loss is on one objectness logit. The predicted class selects the missing rate."""

    def loss_by_feat(self: Any, *args: Any) -> dict:
        """Return the head's losses. `args` are its outputs, then the ground truth, the metas and the ignore regions."""
        cls_scores, bbox_preds, _, gt_instances, metas, ignored_instances = args
        if (background := BackgroundModel.from_metas(metas, cls_scores[0].device)) is None:
            return super().loss_by_feat(*args)  # type: ignore[misc]
        with torch.no_grad():
            priors = torch.cat(generate_priors(self, cls_scores, with_stride=True), 1)[0]
            boxes = self._bbox_decode(priors, flatten_anchor_outputs(bbox_preds, 4).float())
            class_logits = flatten_anchor_outputs(cls_scores, self.num_classes).flatten(0, 1).float()
            class_weights = nn.functional.logsigmoid(class_logits).softmax(1)
        rows = LossRows(background, pad_instances(gt_instances, ignored_instances), [boxes])

        def adjust_arguments(loss: nn.Module, inputs: tuple) -> tuple:
            return rows.adjust_logits(loss, inputs[0], inputs[1][:, 0] == 0, class_weights), *inputs[1:]

        with self.loss_obj.register_forward_pre_hook(adjust_arguments):
            return super().loss_by_feat(*args)  # type: ignore[misc]


class DETRHeadAdapter:
    """For the unmatched queries of DETR, Deformable DETR and DINO. Denoising queries keep their loss."""

    _pu_plus_batch: tuple[BackgroundModel, PaddedTargets, Tensor] | None = None

    def loss(self, *args: Any, batch_data_samples: SampleList, **kwargs: Any) -> dict:
        """Return the head's losses. Its own `loss` does not pass the ignore regions on, so they are read here."""
        targets = pad_targets(batch_data_samples)
        device = targets.boxes.device
        if (background := BackgroundModel.from_metas(batch_data_samples, device)) is not None:
            sizes = [[[sample.img_shape[1], sample.img_shape[0]] * 2] for sample in batch_data_samples]
            self._pu_plus_batch = background, targets, copy_to_device(sizes, device, torch.float32)
        try:
            return super().loss(*args, batch_data_samples=batch_data_samples, **kwargs)  # type: ignore[misc]
        finally:
            self._pu_plus_batch = None

    def loss_by_feat_single(self, cls_scores: Tensor, bbox_preds: Tensor, *args: Any, **kwargs: Any) -> tuple:
        """Return the losses of one decoder layer, or of the encoder's proposals."""
        if self._pu_plus_batch is None:
            return super().loss_by_feat_single(cls_scores, bbox_preds, *args, **kwargs)  # type: ignore[misc]
        background, targets, image_sizes = self._pu_plus_batch
        boxes = bbox_cxcywh_to_xyxy(bbox_preds.detach().float()) * image_sizes
        with _adjust_class_loss(self, LossRows(background, targets, [boxes])):
            return super().loss_by_feat_single(cls_scores, bbox_preds, *args, **kwargs)  # type: ignore[misc]
