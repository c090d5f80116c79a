"""The MMDetection settings that the optimised heads support, and their functional form."""

from typing import Any

from mmdet.models.task_modules import BboxOverlaps2D, DeltaXYWHBBoxCoder, MaxIoUAssigner, RandomSampler
from mmdet.utils import OptConfigType

from mmpu.models.task_modules.ignoring_assigner import IgnoringMaxIoUAssigner
from mmpu.ops.matcher import Matcher


def supports_assigner(assigner: Any) -> bool:
    """Return whether `Matcher` reproduces `assigner`."""
    return (
        type(assigner) in (MaxIoUAssigner, IgnoringMaxIoUAssigner)
        and type(assigner.iou_calculator) is BboxOverlaps2D
        and assigner.iou_calculator.dtype is None
        and isinstance(assigner.neg_iou_thr, float)
        and min(assigner.pos_iou_thr, assigner.neg_iou_thr) > 0
        and assigner.gt_max_assign_all
        and assigner.ignore_wrt_candidates
        and assigner.gpu_assign_thr <= 0
        and assigner.perm_repeat_gt_cfg is None
    )


def build_matcher(assigner: MaxIoUAssigner) -> Matcher:
    """Return the `Matcher` with the thresholds of a supported `assigner`."""
    return Matcher(
        assigner.pos_iou_thr,
        assigner.neg_iou_thr,
        low_quality_iou=assigner.min_pos_iou if assigner.match_low_quality else None,
        ignore_iof=assigner.ignore_iof_thr,
        ignores_without_boxes=isinstance(assigner, IgnoringMaxIoUAssigner),
    )


def supports_sampler(sampler: Any) -> bool:
    """Return whether `sample_matches` reproduces `sampler`."""
    return type(sampler) is RandomSampler and sampler.neg_pos_ub < 0


def supports_box_coder(coder: Any) -> bool:
    """Return whether `encode_deltas` and `decode_deltas` reproduce `coder`."""
    return type(coder) is DeltaXYWHBBoxCoder and not coder.use_box_type and not coder.add_ctr_clamp


def is_standard_nms(cfg: OptConfigType) -> bool:
    """Return whether the test config `cfg` requests greedy NMS per class or level, and sets `max_per_img`."""
    if cfg is None or cfg.get("max_per_img", -1) <= 0:
        return False
    nms = cfg.get("nms") or {}
    return nms.get("type", "nms") == "nms" and set(nms) - {"type"} == {"iou_threshold"}
