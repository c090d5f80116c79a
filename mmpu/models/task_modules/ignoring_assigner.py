"""An assigner that applies ignore regions in every image."""

from typing import Any

from mmdet.models.task_modules import AssignResult, MaxIoUAssigner
from mmdet.registry import TASK_UTILS
from mmengine.structures import InstanceData

from mmpu.ops.boxes import compute_max_iofs


@TASK_UTILS.register_module()
class IgnoringMaxIoUAssigner(MaxIoUAssigner):
    """`MaxIoUAssigner` that also applies the ignore regions of an image without ground-truth boxes.

    The base class trains those regions as background, and missing labels make such images common. `ignore_iof_thr`
    defaults to 0.5 here.
    """

    def __init__(self, *args: Any, ignore_iof_thr: float = 0.5, **kwargs: Any) -> None:
        super().__init__(*args, ignore_iof_thr=ignore_iof_thr, **kwargs)

    def assign(
        self,
        pred_instances: InstanceData,
        gt_instances: InstanceData,
        gt_instances_ignore: InstanceData | None = None,
        **kwargs: Any,
    ) -> AssignResult:
        """Assign `pred_instances.priors` to `gt_instances`, with index -1 for a prior in an ignore region."""
        result = super().assign(pred_instances, gt_instances, gt_instances_ignore, **kwargs)
        if self.ignore_iof_thr > 0 and gt_instances_ignore and not gt_instances:
            ignored_fractions = compute_max_iofs(gt_instances_ignore.bboxes, pred_instances.priors.T)
            result.gt_inds.masked_fill_(ignored_fractions > self.ignore_iof_thr, -1)
        return result
