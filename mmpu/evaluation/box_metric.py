"""The base classes of the metrics."""

import logging
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log

from mmpu.errors import InputError
from mmpu.evaluation.samples import read_detections, read_ground_truth
from mmpu.scoring import ClassAP, Detections, GroundTruth


class PercentMetric(BaseMetric):
    """A metric that validates the dataset's metainfo, and reports the result of `compute_fractions` in percent.

    `process` must append exactly one result per image: MMEngine drops the images that pad the ranks by counting.
    """

    default_prefix = ""  # None would make MMEngine warn

    @property
    def dataset_meta(self) -> dict[str, Any] | None:
        """The metainfo of the scored dataset. MMEngine sets it before training starts."""
        return self._dataset_meta

    @dataset_meta.setter
    def dataset_meta(self, meta: dict[str, Any]) -> None:
        self.check_metainfo(meta or {})
        self._dataset_meta = meta

    def check_metainfo(self, meta: dict[str, Any]) -> None:
        """Raise `InputError` if this metric cannot score a dataset with the metainfo `meta`."""

    @abstractmethod
    def compute_fractions(self, results: list[Any]) -> dict[str, float]:
        """Return the scores of the per-image `results` as fractions. It is empty if there is no ground-truth box."""

    def compute_metrics(self, results: list[Any]) -> dict[str, float]:
        """Return the scores in percent."""
        if not (fractions := self.compute_fractions(results)):
            message = f"{type(self).__name__} has no score to report: no image has a ground-truth box to score."
            print_log(message, logger="current", level=logging.WARNING)
        return {key: 100 * float(fraction) for key, fraction in fractions.items()}

    def get_class_names(self, labels: Sequence[int]) -> list[str]:
        """Return a distinct name for each label: the dataset's, followed by the label if that is not unique."""
        name_by_label = dict(enumerate((self.dataset_meta or {}).get("classes") or ()))
        name_counts = Counter(name_by_label.values())
        names = [name_by_label.get(label, "class") for label in labels]
        return [
            name if label in name_by_label and name_counts[name] == 1 else f"{name}_{label}"
            for label, name in zip(labels, names, strict=True)
        ]


class BoxMetric(PercentMetric):
    """A metric that gathers the ground truth and the detections of all images, and scores them at the end.

    Attributes:
        retains_boxes: Whether an evaluation sets `scored_boxes`.
        scored_boxes: The ground truth and the detections of the last evaluation, on the main process.
    """

    retains_boxes = False
    scored_boxes: tuple[GroundTruth, Detections] | None = None

    def check_metainfo(self, meta: dict[str, Any]) -> None:
        """Refuse class-agnostic data."""
        if meta.get("class_agnostic"):
            raise InputError(
                f"{type(self).__name__} compares classes, but the dataset has `class_agnostic=True`, so its classes "
                "may differ from the model's. Remove that option, or use ProposalRecallMetric."
            )

    @abstractmethod
    def compute_scores(self, ground_truth: GroundTruth, detections: Detections) -> dict[str, float]:
        """Return the scores as fractions. At least one ground-truth box is not ignored."""

    def process(self, data_batch: Any, data_samples: Sequence[Mapping[str, Any]]) -> None:
        """Store the ground truth and the detections of each image."""
        for sample in data_samples:
            self.results.append((read_ground_truth(sample), read_detections(sample, "pred_instances", True)))

    def compute_fractions(self, results: list[tuple[GroundTruth, Detections]]) -> dict[str, float]:
        """Concatenate the images' boxes, and pass them to `compute_scores`."""
        if all(ground_truth.ignored.all() for ground_truth, _ in results):
            return {}
        ground_truths, detections = zip(*results, strict=True)
        boxes = GroundTruth.from_images(ground_truths), Detections.from_images(detections)
        self.scored_boxes = boxes if self.retains_boxes else None
        return self.compute_scores(*boxes)


class APMetric(BoxMetric):
    """A metric of average precision, from which `mmpu test` builds its report."""

    @abstractmethod
    def compute_class_ap(self, ground_truth: GroundTruth, detections: Detections, iou_thrs: Sequence[float]) -> ClassAP:
        """Return the AP of each class by this metric's rules, over objects of all sizes."""


def format_iou_key(stem: str, iou_thr: float) -> str:
    """Return the metric key of a threshold, such as `AP50` for `("AP", 0.5)`."""
    return f"{stem}{100 * iou_thr:g}"
