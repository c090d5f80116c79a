"""Sufficiency and necessity of a set of prototypical classes: section 4.3 of the proposals paper."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from mmdet.registry import METRICS

from mmpu.annotations.classes.selection import ClassList, resolve_class_names
from mmpu.annotations.classes.similarity_file import read_similarity
from mmpu.errors import InputError
from mmpu.evaluation.box_metric import PercentMetric
from mmpu.evaluation.samples import read_detections, read_ground_truth
from mmpu.evaluation.unseen_recall import get_unseen_labels
from mmpu.scoring import COCO_IOU_THRS
from mmpu.scoring.options import validate_max_detections
from mmpu.scoring.recall import compute_match_ranks, compute_recall

_SOURCE = "pred_instances"


@METRICS.register_module()
class PrototypeMetric(PercentMetric):
    """Reports `sufficiency@100`, the AR on unseen classes, and `necessity@100`, in percent.

    Necessity is the fraction of its AR that an unseen class loses without the candidates of its most similar prototype.
    It is averaged over the unseen classes with a positive AR and a positive similarity to some prototype. The image is
    fused again, so the head needs `fusion=dict(keep_candidates=True)`, and the run needs a `TrainedClassesHook`.

    Args:
        similarity: A file of `ClassSimilarityMetric` that has both the prototypes and the unseen classes.
        budgets: Limits on the top-scoring proposals per image.
        unseen: As in `UnseenRecallMetric`.
        **kwargs: The arguments of MMEngine's `BaseMetric`.
    """

    def __init__(
        self, similarity: str, budgets: int | Sequence[int] = (100,), unseen: ClassList | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.similarity, self.limits = similarity, validate_max_detections(budgets)
        self.unseen = resolve_class_names(unseen) if unseen else None
        self._prototype_by_label: dict[int, int] | None = None

    def check_metainfo(self, meta: dict[str, Any]) -> None:
        """Resolve the unseen classes, and check that the similarity file has them."""
        self._unseen_labels = get_unseen_labels(meta, self.unseen)
        self._unseen_names = [meta["classes"][label] for label in self._unseen_labels]
        read_similarity(self.similarity, self._unseen_names)

    def use_trained_classes(self, classes: Sequence[str]) -> None:
        """Find the most similar of the model's `classes` for each unseen class that resembles any."""
        similarity = read_similarity(self.similarity, self._unseen_names, classes)
        self._prototype_by_label = {
            label: int(row.argmax())
            for label, row in zip(self._unseen_labels, similarity, strict=True)
            if row.max() > 0
        }

    def process(self, data_batch: Any, data_samples: Sequence[Mapping[str, Any]]) -> None:
        """Store the match ranks of each image's unseen boxes, and per class those with and without its prototype."""
        for sample in data_samples:
            if self._prototype_by_label is None or "fuse_without" not in sample[_SOURCE]:
                raise InputError("PrototypeMetric needs a TrainedClassesHook, and `keep_candidates=True` in `fusion`.")
            ground_truth, proposals = read_ground_truth(sample), read_detections(sample, _SOURCE, False)
            ground_truth = ground_truth[np.isin(ground_truth.labels, self._unseen_labels) & ~ground_truth.ignored]
            ranks_by_label = {}
            for label in self._prototype_by_label.keys() & set(ground_truth.labels.tolist()):
                fused = sample[_SOURCE]["fuse_without"](self._prototype_by_label[label])
                class_boxes = ground_truth[ground_truth.labels == label]
                ranks_by_label[label] = [
                    compute_match_ranks(class_boxes, variant, COCO_IOU_THRS, max(self.limits))
                    for variant in (proposals, read_detections({_SOURCE: fused}, _SOURCE, False))
                ]
            ranks = compute_match_ranks(ground_truth, proposals, COCO_IOU_THRS, max(self.limits))
            self.results.append((ranks, ranks_by_label))

    def compute_fractions(self, results: list[tuple[np.ndarray, dict[int, list[np.ndarray]]]]) -> dict[str, float]:
        """Return the sufficiency and, where it is defined, the necessity under each limit."""

        def compute_ar(per_image: Sequence[np.ndarray]) -> np.ndarray:
            return compute_recall(np.hstack(per_image), self.limits).mean(axis=0)

        if not any(ranks.size for ranks, _ in results):
            return {}
        labels = sorted({label for _, ranks_by_label in results for label in ranks_by_label})
        class_ar = np.empty((len(labels), 2, len(self.limits)))
        for index, label in enumerate(labels):
            variants = zip(*(by_label[label] for _, by_label in results if label in by_label), strict=True)
            class_ar[index] = [compute_ar(per_image) for per_image in variants]
        scores, sufficiencies = {}, compute_ar([ranks for ranks, _ in results])
        for limit, sufficiency, (full_ar, reduced_ar) in zip(self.limits, sufficiencies, class_ar.T, strict=True):
            scores[f"sufficiency@{limit}"] = sufficiency
            if full_ar.any():
                scores[f"necessity@{limit}"] = 1 - np.mean(reduced_ar[full_ar > 0] / full_ar[full_ar > 0])
        return scores
