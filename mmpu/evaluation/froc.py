"""Free-response ROC as a metric."""

from collections.abc import Sequence
from typing import Any

from mmdet.registry import METRICS

from mmpu.evaluation.box_metric import BoxMetric, format_iou_key
from mmpu.scoring import FROC_FALSE_POSITIVES_PER_IMAGE, Detections, GroundTruth, froc_sensitivity
from mmpu.scoring.options import validate_false_positives_per_image, validate_iou_thresholds


@METRICS.register_module()
class FROCMetric(BoxMetric):
    """Reports keys such as `sensitivity50@4`, and `FROC50`, their mean over `allowances`, in percent.

    Args:
        allowances: Limits on the mean false positives per image.
        iou_thrs: IoU thresholds. Each has one key per limit.
        **kwargs: The arguments of MMEngine's `BaseMetric`.
    """

    def __init__(
        self,
        allowances: float | Sequence[float] = FROC_FALSE_POSITIVES_PER_IMAGE,
        iou_thrs: float | Sequence[float] = (0.5,),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.false_positives_per_image = validate_false_positives_per_image(allowances)
        self.iou_thrs = validate_iou_thresholds(iou_thrs)

    def compute_fractions(self, results: list[tuple[GroundTruth, Detections]]) -> dict[str, float]:
        """Count the images before scoring: an image with no boxes has no row in the concatenated tables."""
        self._image_count = len(results)
        return super().compute_fractions(results)

    def compute_scores(self, ground_truth: GroundTruth, detections: Detections) -> dict[str, float]:
        """Return the sensitivity at each threshold and limit."""
        limits, scores = self.false_positives_per_image, {}
        sensitivity = froc_sensitivity(ground_truth, detections, self._image_count, limits, self.iou_thrs)
        for iou_thr, by_limit in zip(self.iou_thrs, sensitivity, strict=True):
            scores[format_iou_key("FROC", iou_thr)] = by_limit.mean()
            for limit, value in zip(limits, by_limit, strict=True):
                scores[f"{format_iou_key('sensitivity', iou_thr)}@{limit:g}"] = value
        return scores
