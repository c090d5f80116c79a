"""pu-plus over MMDetection's two-stage heads, with any assigner and sampler.

These heads sample their negatives, so the candidates that are not background are removed before sampling.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from mmdet.models.task_modules import AssignResult
from mmdet.structures import SampleList
from mmdet.structures.bbox import get_box_tensor
from mmengine.structures import InstanceData
from torch import Tensor, nn

from mmpu.models.dense_heads.pu_rpn_head import PURPNHead
from mmpu.models.pu_plus.background import BackgroundModel, Candidates
from mmpu.models.pu_plus.dense_adapter import LossRows, generate_priors
from mmpu.models.task_modules.targets import pad_instances, pad_targets
from mmpu.ops.boxes import compute_ious, compute_max_iofs
from mmpu.ops.matcher import PaddedTargets
from mmpu.ops.transfer import copy_to_device


@contextmanager
def _wrap_method(instance: Any, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """Make `instance.name(...)` call `wrapper(original_method, ...)` within the context."""
    setattr(instance, name, functools.partial(wrapper, getattr(instance, name)))
    try:
        yield
    finally:
        delattr(instance, name)


def _create_masking_wrapper(
    background: BackgroundModel, targets: PaddedTargets, batch_gt_instances: Sequence[InstanceData]
) -> Callable[..., AssignResult]:
    """Return a wrapper for an assigner's `assign` that marks the excluded negatives as ignored."""
    image_indices = {id(instances): index for index, instances in enumerate(batch_gt_instances)}

    def assign_and_mask(
        assign: Callable[..., AssignResult], pred_instances: InstanceData, gt_instances: InstanceData, *args: Any
    ) -> AssignResult:
        result, image = assign(pred_instances, gt_instances, *args), image_indices[id(gt_instances)]
        fractions = None
        if targets.ignore_regions is not None and targets.region_counts[image]:
            fractions = compute_max_iofs(targets.ignore_regions[image], get_box_tensor(pred_instances.priors).T)[None]
        if (is_excluded := background.compute_excluded_mask(fractions)) is not None:
            result.gt_inds.masked_fill_(is_excluded.expand(len(targets.boxes), -1)[image] & (result.gt_inds == 0), -1)
        return result

    return assign_and_mask


class RPNHeadAdapter:
    """For `RPNHead`, and for `PURPNHead`, whose own loss already treats negatives as unlabelled."""

    def loss_by_feat(self: Any, *args: Any) -> dict:
        """Return the head's losses. `args` are its outputs, then the ground truth, the metas and the ignore regions."""
        cls_scores, _, gt_instances, metas, ignored_instances = args
        if (background := BackgroundModel.from_metas(metas, cls_scores[0].device)) is None:
            return super().loss_by_feat(*args)  # type: ignore[misc]
        targets = pad_instances(gt_instances, ignored_instances)
        with ExitStack() as stack:
            wrapper = _create_masking_wrapper(background, targets, gt_instances)
            stack.enter_context(_wrap_method(self.assigner, "assign", wrapper))
            if background.has_unlabelled_classes and not isinstance(self, PURPNHead):
                rows = LossRows(background, targets, generate_priors(self, cls_scores))

                def adjust_arguments(_loss: nn.Module, inputs: tuple) -> tuple:
                    candidates, _ = rows.take_rows(inputs[1] == self.num_classes)
                    return background.adjust_rpn_logits(inputs[0][:, 0], candidates)[:, None], *inputs[1:]

                stack.enter_context(self.loss_cls.register_forward_pre_hook(adjust_arguments))
            return super().loss_by_feat(*args)  # type: ignore[misc]


def list_stages(value: Any) -> list[Any]:
    """Return the per-stage modules of a cascade, or `[value]` for a head with one stage."""
    return list(value) if isinstance(value, list | nn.ModuleList) else [value]


class RoIHeadAdapter:
    """For `StandardRoIHead` and `CascadeRoIHead`. Masks are trained on positives only, so their loss is unchanged."""

    def loss(self: Any, x: Sequence[Tensor], rpn_results_list: list, batch_data_samples: SampleList) -> dict:
        """Return the head's losses, with the classification loss of every stage on the observed logits."""
        if (background := BackgroundModel.from_metas(batch_data_samples, x[0].device)) is None:
            return super().loss(x, rpn_results_list, batch_data_samples)  # type: ignore[misc]
        targets = pad_targets(batch_data_samples)

        def compute_loss(
            loss_and_target: Callable[..., dict], *, cls_score: Tensor, rois: Tensor, **kwargs: Any
        ) -> dict:
            # Each image's RoIs are its positives, then its negatives.
            counts = [len(indices) for one in kwargs["sampling_results"] for indices in (one.pos_inds, one.neg_inds)]
            is_background = copy_to_device(torch.repeat_interleave(torch.tensor(counts)) % 2 == 1, rois.device)
            image_indices = rois[:, 0].long()
            max_ious = compute_ious(targets.boxes[image_indices], rois.detach()[:, 1:, None].float()).amax(1)[:, 0]
            logits = background.adjust_softmax_logits(cls_score, Candidates(image_indices, is_background, max_ious))
            return loss_and_target(cls_score=logits, rois=rois, **kwargs)

        wrapper = _create_masking_wrapper(background, targets, [sample.gt_instances for sample in batch_data_samples])
        with ExitStack() as stack:
            for assigner, head in zip(list_stages(self.bbox_assigner), list_stages(self.bbox_head), strict=True):
                stack.enter_context(_wrap_method(assigner, "assign", wrapper))
                stack.enter_context(_wrap_method(head, "loss_and_target", compute_loss))
            return super().loss(x, rpn_results_list, batch_data_samples)  # type: ignore[misc]
