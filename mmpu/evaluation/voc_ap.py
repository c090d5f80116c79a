"""VOC-style average precision as a metric."""

from collections.abc import Sequence
from typing import Any

from mmdet.registry import METRICS
from mmengine.logging import print_log

from mmpu.evaluation.box_metric import APMetric, format_iou_key
from mmpu.scoring import ClassAP, Detections, GroundTruth, voc_ap
from mmpu.scoring.options import validate_ap_mode, validate_iou_thresholds
from mmpu.utils.text_table import format_table

_MAX_LOGGED_CLASSES = 100


@METRICS.register_module()
class VOCAPMetric(APMetric):
    """Reports keys such as `AP50`, the mean AP over the present classes by the VOC devkit's rules, in percent.

    Args:
        iou_thrs: IoU thresholds. Each has one key.
        mode: `"area"` under the curve, or VOC2007's `"11points"`.
        weighted: Also report `AP50/weighted`, in which each class is weighted by its number of boxes.
        classwise: Also report `AP50/<class>`.
        **kwargs: The arguments of MMEngine's `BaseMetric`.
    """

    def __init__(
        self,
        iou_thrs: float | Sequence[float] = (0.5,),
        mode: str = "area",
        weighted: bool = False,
        classwise: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.iou_thrs = validate_iou_thresholds(iou_thrs)
        self.mode = validate_ap_mode(mode)
        self.weighted = weighted
        self.classwise = classwise

    def compute_class_ap(self, ground_truth: GroundTruth, detections: Detections, iou_thrs: Sequence[float]) -> ClassAP:
        """Return the devkit's AP of each class."""
        return voc_ap(ground_truth, detections, iou_thrs, self.mode)

    def compute_scores(self, ground_truth: GroundTruth, detections: Detections) -> dict[str, float]:
        """Return the mean AP at each threshold, and log the AP of each class."""
        result = self.compute_class_ap(ground_truth, detections, self.iou_thrs)
        keys = [format_iou_key("AP", iou_thr) for iou_thr in self.iou_thrs]
        names = self.get_class_names(result.labels.tolist())
        if len(names) <= _MAX_LOGGED_CLASSES:
            print_log(f"AP by class ({self.mode}):\n{_format_class_table(result, names, keys)}", logger="current")

        by_suffix = {"": result.mean()}
        if self.classwise:
            by_suffix |= {f"/{name}": ap for name, ap in zip(names, result.ap.T, strict=True)}
        if self.weighted:
            by_suffix["/weighted"] = result.mean(weighted=True)
        return {
            key + suffix: value for suffix, values in by_suffix.items() for key, value in zip(keys, values, strict=True)
        }


def _format_class_table(result: ClassAP, names: list[str], keys: list[str]) -> str:
    rows = [*zip(names, result.box_counts, result.ap.T, strict=True), ("mean", result.box_counts.sum(), result.mean())]
    cells = [[name, str(box_count), *(f"{100 * ap:.1f}" for ap in aps)] for name, box_count, aps in rows]
    return format_table([["class", "boxes", *keys], *cells])
