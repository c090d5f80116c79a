"""COCO-style average precision as a metric."""

from collections.abc import Sequence
from typing import Any

from mmdet.registry import METRICS

from mmpu.evaluation.box_metric import APMetric, format_iou_key
from mmpu.scoring import COCO_IOU_THRS, ClassAP, Detections, GroundTruth, coco_ap
from mmpu.scoring.options import validate_iou_thresholds, validate_max_detections

_SIZE_KEYS = {"small": "APs", "medium": "APm", "large": "APl"}


@METRICS.register_module()
class CocoAPMetric(APMetric):
    """Reports `AP`, `AP50`, `AP75`, `APs`, `APm` and `APl` by COCO's rules, in percent.

    Args:
        iou_thrs: The thresholds that `AP` averages over; 0.5:0.05:0.95 by default. If given, each has its own key
            instead of `AP50` and `AP75`.
        max_dets: The number of top-scoring detections to score per image and class.
        classwise: Also report `AP/<class>`.
        **kwargs: The arguments of MMEngine's `BaseMetric`.
    """

    def __init__(
        self,
        iou_thrs: float | Sequence[float] | None = None,
        max_dets: int = 100,
        classwise: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.iou_thrs = COCO_IOU_THRS if iou_thrs is None else validate_iou_thresholds(iou_thrs)
        self.reported_iou_thrs = (0.5, 0.75) if iou_thrs is None else self.iou_thrs
        (self.max_dets,) = validate_max_detections([max_dets], "max_dets")
        self.classwise = classwise

    def compute_class_ap(self, ground_truth: GroundTruth, detections: Detections, iou_thrs: Sequence[float]) -> ClassAP:
        """Return COCO's AP of each class."""
        return coco_ap(ground_truth, detections, iou_thrs, self.max_dets)["all"]

    def compute_scores(self, ground_truth: GroundTruth, detections: Detections) -> dict[str, float]:
        """Return the mean AP overall, by threshold, by size and, if requested, by class."""
        by_size = coco_ap(ground_truth, detections, self.iou_thrs, self.max_dets)
        overall = by_size["all"]
        scores: dict[str, float] = {"AP": overall.mean().mean()}
        for iou_thr in self.reported_iou_thrs:
            scores[format_iou_key("AP", iou_thr)] = overall.mean()[self.iou_thrs.index(iou_thr)]
        for size, key in _SIZE_KEYS.items():
            if len(by_size[size].labels):
                scores[key] = by_size[size].mean().mean()
        if self.classwise:
            for name, ap in zip(self.get_class_names(overall.labels.tolist()), overall.ap.T, strict=True):
                scores[f"AP/{name}"] = ap.mean()
        return scores
