"""The scores of one run of `mmpu compare`."""

from typing import Any

import numpy as np
from mmdet.registry import METRICS

from mmpu.annotations import AnnotationTable
from mmpu.annotations.coverage import UNLABELLED
from mmpu.datasets.data_info import build_data_info
from mmpu.errors import InputError
from mmpu.estimation.table_utils import get_coverage_states, to_ground_truth
from mmpu.evaluation import CocoAPMetric
from mmpu.scoring import Detections, GroundTruth
from mmpu.scoring.matching import find_closest_ground_truth

Scores = dict[str, float]
AP_KEYS = ("AP50", "AP")
RECALL_MAX_DETECTIONS = 2
"""Detections per labelled box. One score threshold for both methods would reward the more confident one."""

_RECALL_IOU = 0.5
_AP_METRIC_TYPES = ("CocoAPMetric", "CoveredAPMetric", "VOCAPMetric")


def select_ap_metrics(evaluator_cfg: Any) -> list[dict[str, Any]]:
    """Return the configs of mmpu's AP metrics in a config's `val_evaluator`."""
    metric_cfgs = [evaluator_cfg] if isinstance(evaluator_cfg, dict) else evaluator_cfg or []
    return [cfg for cfg in metric_cfgs if cfg.get("type") in _AP_METRIC_TYPES]


def score_run(table: AnnotationTable, detections: Detections, evaluator_cfg: Any = None) -> Scores:
    """Return `AP50`, `AP`, `recall` and `max recall` in percent.

    A class is not scored in the images that were not labelled for it.

    Args:
        table: The labels to score against.
        detections: The detections on the images of `table`.
        evaluator_cfg: A config's `val_evaluator`. Its AP metrics of mmpu decide `AP50` and `AP`. A key that they do
            not report follows COCO's rules, without a limit on detections.
    """
    table = table.select_boxes(get_coverage_states(table, to_ground_truth(table).images, table.labels) != UNLABELLED)
    detections = detections[get_coverage_states(table, detections.images, detections.labels) != UNLABELLED]
    if table.ignored.all():
        raise InputError(
            "Every ground-truth box to score is ignored, or of a class that its image was not labelled for."
        )
    metrics = [CocoAPMetric(max_dets=int(np.bincount(detections.images, minlength=1).max()) + 1)]
    metrics += [METRICS.build(cfg) for cfg in select_ap_metrics(evaluator_cfg)]
    samples = _build_data_samples(table, detections)
    reported: Scores = {}
    for metric in metrics:
        metric.dataset_meta = {"classes": table.classes}
        metric.process(None, samples)
        reported |= metric.compute_metrics(metric.results)
    scores = {key: reported[key] for key in AP_KEYS} | _compute_recalls(to_ground_truth(table), detections)
    return {key: round(float(value), 3) for key, value in scores.items()}


def _build_data_samples(table: AnnotationTable, detections: Detections) -> list[dict[str, Any]]:
    """Return one dictionary per image, in the form in which MMEngine's evaluator passes data samples to a metric."""
    order = np.argsort(detections.images, kind="stable")
    indices_by_image = np.split(order, np.searchsorted(detections.images[order], np.arange(1, table.num_images)))
    columns = {"bboxes": detections.boxes, "labels": detections.labels, "scores": detections.scores}
    return [
        {
            "instances": build_data_info(table, row)["instances"],
            "pred_instances": {name: column[indices] for name, column in columns.items()},
        }
        for row, indices in enumerate(indices_by_image)
    ]


def _compute_recalls(ground_truth: GroundTruth, detections: Detections) -> Scores:
    ranked = detections[np.argsort(-detections.scores, kind="stable")]
    rows, ious = find_closest_ground_truth(ground_truth, ranked)
    matched_rows = np.where(ious >= _RECALL_IOU, rows, -1)
    matched_rows = matched_rows[~np.isin(matched_rows, np.flatnonzero(ground_truth.ignored))]
    target_rows = np.flatnonzero(~ground_truth.ignored)
    return {
        "recall": 100 * np.isin(target_rows, matched_rows[: RECALL_MAX_DETECTIONS * len(target_rows)]).mean(),
        "max recall": 100 * np.isin(target_rows, matched_rows).mean(),
    }
