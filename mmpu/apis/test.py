"""`mmpu test` as a function."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.config import Config
from mmengine.dist import barrier

from mmpu.apis.run_config import RunResult, load_config, read_run_result
from mmpu.engine import PURunner
from mmpu.engine.work_dir import TEST_METRICS_FILE, check_replaceable, translate_disk_errors
from mmpu.evaluation.box_metric import APMetric
from mmpu.inference.score_threshold import REPORT_FILE, hash_checkpoint
from mmpu.scoring import COCO_IOU_THRS
from mmpu.scoring.report import compute_detection_report
from mmpu.utils.checkpoint_paths import resolve_checkpoint
from mmpu.utils.file_io import write_json
from mmpu.utils.format_version import FORMAT_VERSION
lazy from mmpu.visualization.report_plots import plot_confusion_matrix, plot_pr_curves


@dataclass(frozen=True)
class EvaluationResult(RunResult):
    """The outcome of testing a checkpoint.

    Attributes:
        report: The content of `test_report/report.json`, which docs/metrics.md describes. It is None without one of
            mmpu's AP metrics or a ground-truth box, and in every process but the main one.
        report_directory: The directory of that file and its plots, or None if there is no report.
    """

    report: dict[str, Any] | None = None
    report_directory: Path | None = None


def evaluate_checkpoint(
    config: str | Path | Config,
    checkpoint: str | Path,
    *,
    work_dir: str | Path | None = None,
    cfg_options: Mapping[str, Any] | None = None,
    device: str = "auto",
    launcher: str = "none",
) -> EvaluationResult:
    """Score a checkpoint on the config's test data, and write a report by class with a suggested score threshold.

    Args:
        config: A config file, the file name of a config in the zoo, or a `Config`.
        checkpoint: A checkpoint file, or a work dir for its best or latest one.
        work_dir: The output directory. Defaults to the config's, or else to `work_dirs/CONFIG`.
        cfg_options: Overrides by dotted key, such as `{"test_dataloader.dataset.split": "val"}`.
        device: `"cpu"`, or `"auto"` to use a GPU if there is one.
        launcher: The distributed launcher that started this process: `"none"`, `"pytorch"`, `"slurm"` or `"mpi"`.

    Raises:
        InputError: If the config or the data is invalid, or the checkpoint does not fit the config's model.
    """
    cfg = load_config(config, work_dir=work_dir, cfg_options=cfg_options, device=device, launcher=launcher)
    cfg.load_from, cfg.resume = resolve_checkpoint(str(checkpoint)), False
    work_dir = Path(cfg.work_dir)
    with translate_disk_errors(work_dir):
        check_replaceable(work_dir, REPORT_FILE)
        runner = PURunner.from_cfg(cfg)
        ap_metric = next((metric for metric in runner.test_evaluator.metrics if isinstance(metric, APMetric)), None)
        if ap_metric:
            ap_metric.retains_boxes = True
        runner.test()
        barrier()  # rank 0 writes the result
        result = read_run_result(work_dir / TEST_METRICS_FILE, cfg.load_from)
        if not (ap_metric and ap_metric.scored_boxes):
            return EvaluationResult(**vars(result))
        report = _write_report(ap_metric, cfg.load_from, result.run["scored_split"], work_dir / REPORT_FILE)
    return EvaluationResult(**vars(result), report=report, report_directory=(work_dir / REPORT_FILE).parent)


def _write_report(metric: APMetric, checkpoint: str, split: str | None, path: Path) -> dict[str, Any]:
    """Write the report of the boxes that `metric` retained to `path`, and its plots to the same directory."""
    assert metric.scored_boxes is not None
    ground_truth, detections = metric.scored_boxes
    max_label = int(max(ground_truth.labels.max(), detections.labels.max(initial=0)))
    classes = metric.get_class_names(range(max(len((metric.dataset_meta or {}).get("classes") or ()), max_label + 1)))
    report = compute_detection_report(ground_truth, detections, len(classes))
    class_ap = metric.compute_class_ap(ground_truth, detections, COCO_IOU_THRS)
    ap = np.full((len(COCO_IOU_THRS), len(classes)), np.nan)
    ap[:, class_ap.labels] = class_ap.ap

    def summarize_class(label: int | None) -> dict[str, Any]:
        precision, recall = (curve[report.threshold_index] for curve in report.compute_curve(label))
        ap_by_iou = class_ap.mean() if label is None else ap[:, label]
        fractions = {"AP50": ap_by_iou[0], "AP": ap_by_iou.mean(), "precision": precision, "recall": recall}
        box_count = report.box_counts.sum() if label is None else report.box_counts[label]
        percentages = {key: None if math.isnan(value) else 100 * float(value) for key, value in fractions.items()}
        return {"boxes": int(box_count), **percentages}

    names = [*classes, None]
    content = {
        "format_version": FORMAT_VERSION,
        "checkpoint": Path(checkpoint).name,
        "checkpoint_sha256": hash_checkpoint(checkpoint),
        "split": split,
        "suggested_score_threshold": report.suggested_threshold,
        "score_threshold": report.score_threshold,
        "overall": summarize_class(None),
        "classes": {name: summarize_class(label) for label, name in enumerate(classes)},
        "confusion": [
            {"labelled": names[row], "detected": names[column], "count": int(report.confusion[row, column])}
            for row, column in np.argwhere(report.confusion).tolist()
        ],
    }
    write_json(path, content)
    title = f"{Path(checkpoint).name} on {split or 'the test data'}"
    plot_pr_curves(report, classes, title, path.with_name("pr_curves.png"))
    plot_confusion_matrix(report, classes, title, path.with_name("confusion_matrix.png"))
    return content
