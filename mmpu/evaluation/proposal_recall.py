"""Class-agnostic proposal recall as a metric. Each image is matched on arrival, and its proposals are not stored."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from mmdet.registry import METRICS

from mmpu.evaluation.box_metric import PercentMetric, format_iou_key
from mmpu.evaluation.samples import read_detections, read_ground_truth
from mmpu.scoring import COCO_IOU_THRS, Detections, GroundTruth
from mmpu.scoring.options import validate_iou_thresholds, validate_max_detections
from mmpu.scoring.recall import compute_match_ranks, compute_recall


class BoxMatches(NamedTuple):
    """The `compute_match_ranks` of G boxes: `labels` (G,), `ranks` (T, G), and `class_ranks` (10 or 0, G)."""

    labels: np.ndarray
    ranks: np.ndarray
    class_ranks: np.ndarray


@METRICS.register_module()
class ProposalRecallMetric(PercentMetric):
    """Reports keys such as `AR@100` and `recall50@100` in percent, by COCO's greedy matching with classes merged.

    Args:
        budgets: Limits on the top-scoring proposals per image.
        iou_thrs: Each has one `recall` key per limit. `AR` always averages over 0.5:0.05:0.95.
        source: The field of the data sample that has `bboxes`, in pixels of the original image, and `scores`.
        classwise: Also report `AR@100/<class>`, for which the proposals are matched to that class's boxes alone.
        **kwargs: The arguments of MMEngine's `BaseMetric`; `prefix="rpn"` gives `rpn/AR@100`.
    """

    def __init__(
        self,
        budgets: int | Sequence[int] = (100,),
        iou_thrs: float | Sequence[float] = (0.5,),
        source: str = "pred_instances",
        classwise: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.limits = validate_max_detections(budgets)
        self.iou_thrs = validate_iou_thresholds(iou_thrs)
        self.source = source
        self.classwise = classwise
        self._thresholds = [*dict.fromkeys([*COCO_IOU_THRS, *self.iou_thrs])]

    def select_subsets(
        self, ground_truth: GroundTruth, proposals: Detections
    ) -> dict[str, tuple[GroundTruth, Detections]]:
        """Return the boxes of one image to score under each key prefix. Every image must give the same prefixes."""
        return {"": (ground_truth, proposals)}

    def process(self, data_batch: Any, data_samples: Sequence[Mapping[str, Any]]) -> None:
        """Match the proposals of each image."""
        for sample in data_samples:
            subsets = self.select_subsets(read_ground_truth(sample), read_detections(sample, self.source, False))
            self.results.append({prefix: self._match_boxes(*boxes) for prefix, boxes in subsets.items()})

    def compute_fractions(self, results: list[dict[str, BoxMatches]]) -> dict[str, float]:
        """Return the recall of each subset that has a box."""
        scores: dict[str, float] = {}
        for prefix in results[0] if results else ():
            columns = zip(*(result[prefix] for result in results), strict=True)
            matches = BoxMatches(*(np.concatenate(column, axis=-1) for column in columns))
            if len(matches.labels):
                scores |= {prefix + key: value for key, value in self._summarize_matches(matches).items()}
        return scores

    def _match_boxes(self, ground_truth: GroundTruth, proposals: Detections) -> BoxMatches:
        ranks = compute_match_ranks(ground_truth, proposals, self._thresholds, max(self.limits))
        class_ranks = ranks[:0]
        if self.classwise:
            class_ranks = compute_match_ranks(ground_truth, proposals, COCO_IOU_THRS, max(self.limits), classwise=True)
        return BoxMatches(ground_truth.labels[~ground_truth.ignored], ranks, class_ranks)

    def _summarize_matches(self, matches: BoxMatches) -> dict[str, float]:
        scores = {}
        for limit, recall in zip(self.limits, compute_recall(matches.ranks, self.limits).T, strict=True):
            scores[f"AR@{limit}"] = recall[: len(COCO_IOU_THRS)].mean()
            for iou_thr in self.iou_thrs:
                scores[f"{format_iou_key('recall', iou_thr)}@{limit}"] = recall[self._thresholds.index(iou_thr)]
        labels = np.unique(matches.labels).tolist() if self.classwise else []
        for label, name in zip(labels, self.get_class_names(labels), strict=True):
            by_limit = compute_recall(matches.class_ranks[:, matches.labels == label], self.limits).mean(axis=0)
            scores |= {f"AR@{limit}/{name}": value for limit, value in zip(self.limits, by_limit, strict=True)}
        return scores
