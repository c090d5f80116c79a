"""The similarity of classes as a metric."""

from pathlib import Path
from typing import Any

import numpy as np
from mmdet.registry import METRICS

from mmpu.annotations.classes.similarity_file import write_similarity
from mmpu.evaluation.box_metric import BoxMetric, format_iou_key
from mmpu.scoring import Detections, GroundTruth
from mmpu.scoring.options import validate_iou_thresholds
from mmpu.scoring.similarity import class_similarity, cross_class_ap


@METRICS.register_module()
class ClassSimilarityMetric(BoxMetric):
    """Writes Eq. 1 of the proposals paper for every pair of a detector's classes.

    It reports `own/AP50`, the ordinary mean AP, and `nearest/similarity`, the mean over classes of the similarity to
    the most similar other class.

    Args:
        out_file: The JSON file to write.
        iou_thr: The IoU threshold of the matching.
        **kwargs: The arguments of MMEngine's `BaseMetric`.
    """

    def __init__(self, out_file: str, iou_thr: float = 0.5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.out_file = Path(out_file)
        (self.iou_thr,) = validate_iou_thresholds([iou_thr])

    def compute_scores(self, ground_truth: GroundTruth, detections: Detections) -> dict[str, float]:
        """Write `out_file`, and return the two summary scores."""
        classes = (self.dataset_meta or {}).get("classes", ())
        ap = cross_class_ap(ground_truth, detections, len(classes), self.iou_thr)
        similarity = class_similarity(ap)
        write_similarity(self.out_file, classes, similarity)
        labels, _ = ground_truth.get_present_classes()
        np.fill_diagonal(similarity, 0)
        return {
            format_iou_key("own/AP", self.iou_thr): ap[labels, labels].mean(),
            "nearest/similarity": similarity[labels].max(axis=1).mean(),
        }
