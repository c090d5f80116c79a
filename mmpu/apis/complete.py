"""`mmpu complete`: write a data set again with its missing boxes added, without review."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
lazy from mmengine.registry import init_default_scope

from mmpu.annotations import Report, compute_fingerprint
from mmpu.annotations.export.add_boxes import write_with_added_boxes
from mmpu.annotations.export.output_directory import check_output_directory, create_dataset_directory
from mmpu.annotations.export.proposed_boxes import ProposedBoxes
from mmpu.annotations.sources import DataSource, open_data
from mmpu.apis.audit import get_split_masks, load_detections
from mmpu.audit.completion import DEFAULT_MIN_PRECISION, select_boxes, validate_min_precision
from mmpu.audit.ranking import find_missing_labels
from mmpu.errors import InputError
from mmpu.utils.config_hash import hash_settings
from mmpu.utils.file_io import write_json, write_text
from mmpu.utils.format_version import FORMAT_VERSION
lazy from mmpu.annotations.duplicates import compute_signatures
lazy from mmpu.annotations.sampling.validation_split import make_training_splits
lazy from mmpu.apis.planning.config_template import render_config
lazy from mmpu.apis.planning.training_plan import detect_machine, plan_training
lazy from mmpu.apis.run_config import load_config
lazy from mmpu.datasets.wrappers.base import get_table
lazy from mmpu.engine.train_or_resume import train_or_resume
lazy from mmpu.engine.work_dir import translate_disk_errors

SUMMARY_FILE = "mmpu_completion.json"
_DETECTIONS_DIRECTORY = "detections"


@dataclass(frozen=True)
class ClassCompletion:
    """What was added to one class of one split.

    Attributes:
        split: The name of the split.
        category: The name of the class.
        box_count: The boxes that it had, excluding ignore regions.
        added_count: The boxes added.
        ignored_count: The ignore regions added.
        expected_precision: The expected fraction of correct boxes among those added, or None if there are none.
    """

    split: str
    category: str
    box_count: int
    added_count: int
    ignored_count: int
    expected_precision: float | None


@dataclass(frozen=True, eq=False)
class CompletionResult:
    """The result of `complete_labels`.

    Attributes:
        source: The data as it was read.
        added: The boxes and ignore regions that were written. They index `source.table`.
        classes: The counts by split and class.
        expected_precision: The expected fraction of correct boxes among all those added, or None if there are none.
        checkpoint: The teacher, unless `results` were given.
        report: What was left out, in reading the detections and in writing.
    """

    source: DataSource
    added: ProposedBoxes
    classes: list[ClassCompletion]
    expected_precision: float | None
    checkpoint: Path | None
    report: Report


def complete_labels(
    data: str | PathLike | DataSource,
    output_directory: str | PathLike,
    *,
    checkpoint: str | PathLike | None = None,
    results: str | PathLike | None = None,
    config: str | PathLike | None = None,
    min_precision: float = DEFAULT_MIN_PRECISION,
    splits: Collection[str] = ("train",),
    work_dir: str | PathLike | None = None,
    link_images: bool = False,
    device: str = "auto",
    **reader_options: Any,
) -> CompletionResult:
    """Copy `data` in its own format, with the boxes that it probably lacks added and marked as model-proposed.

    Without `checkpoint` or `results`, a base detector is first trained on the data's own labels. The same call
    resumes after an interruption.

    Args:
        data: A directory or an annotation file, or the result of `open_data`.
        output_directory: A new directory.
        checkpoint: A trained teacher: a checkpoint or work dir of mmpu or MMDetection 3.
        results: Any detector's COCO results file, or a directory of Ultralytics' text files.
        config: The teacher's training config; by default the one that `mmpu init` would write. With `checkpoint`, a
            trusted config in place of the stored one.
        min_precision: The lowest probability that an added box is correct. Less likely candidates become ignore
            regions where the format has them.
        splits: The splits that receive boxes.
        work_dir: Holds the teacher and its detections; by default `output_directory` with the suffix `_work`.
        link_images: Whether to link to the images instead of copying them.
        device: `cpu`, or `auto` to use a GPU if there is one.
        **reader_options: Keyword arguments of `open_data`, such as `classes`.

    Raises:
        InputError: If an argument is invalid, or the data or the detections cannot be used.
    """
    if results is not None and (checkpoint is not None or config is not None):
        raise InputError("results replaces the teacher, so checkpoint and config must be omitted.")
    validate_min_precision(min_precision)
    source = data if isinstance(data, DataSource) else open_data(Path(data), **reader_options)
    output_directory = Path(output_directory).absolute()
    check_output_directory(output_directory, [source.path])
    work_dir = Path(work_dir or f"{output_directory}_work")
    if work_dir.resolve().is_relative_to(output_directory.resolve()):
        raise InputError(f"work_dir {work_dir} is inside the output directory; expected a path outside it.")
    split_masks, report = get_split_masks(source, splits), Report()
    if not split_masks:
        raise InputError(f"splits is empty; expected some of {', '.join(source.splits)}.")

    if checkpoint is None and results is None:
        with translate_disk_errors(work_dir):
            checkpoint, config = _train_teacher(source, work_dir, config, device)
    detections, is_held_out = load_detections(
        source, split_masks, report, checkpoint, results, config, device, work_dir / _DETECTIONS_DIRECTORY
    )
    audit = find_missing_labels(source.table, detections, is_held_out, split_masks)
    completion = select_boxes(audit.candidates, min_precision)
    boxes = completion.boxes
    proposed = ProposedBoxes(boxes.images, boxes.labels, boxes.boxes, boxes.scores, completion.is_ignored)
    with create_dataset_directory(output_directory, "complete", [source]) as (directory, write_report):
        added = proposed[
            write_with_added_boxes(source, proposed, directory, link_images=link_images, report=write_report)
        ]
        result = CompletionResult(
            source,
            added,
            _count_by_class(source, split_masks, added),
            _compute_expected_precision(added.scores[~added.ignored]),
            None if checkpoint is None else Path(checkpoint),
            Report.concatenate([report, write_report]),
        )
        write_json(directory / SUMMARY_FILE, _serialize_summary(result, min_precision))
    return result


def _train_teacher(
    source: DataSource, work_dir: Path, config: str | PathLike | None, device: str
) -> tuple[Path, str | PathLike]:
    """Train or resume the teacher in `work_dir`, and return its checkpoint and config."""
    # Other images, labels or splits get another teacher, so a reused `work_dir` never supplies a stale one.
    labels_by_split = {split: compute_fingerprint(table) for split, table in source.splits.items()}
    image_digests = compute_signatures(source.table).digests.tolist()
    name = f"teacher_{hash_settings([str(source.path), source.options, labels_by_split, image_digests])[:8]}"
    if config is None:
        config = work_dir / f"{name}.py"
        if not config.exists():
            splits, machine = make_training_splits(source, report=source.report), detect_machine()
            plan = plan_training(splits["train"], replace(machine, has_gpu=machine.has_gpu and device != "cpu"))
            write_text(config, render_config(source, plan, "test" in splits, tensorboard=False))
    cfg = load_config(str(config), device=device)
    init_default_scope("mmdet")
    labels = compute_fingerprint(get_table(cfg.train_dataloader.dataset))  # a user's config may train on other data
    return train_or_resume(cfg, work_dir / name, labels), config


def _compute_expected_precision(probabilities: np.ndarray) -> float | None:
    return round(float(probabilities.mean()), 3) if len(probabilities) else None


def _count_by_class(
    source: DataSource, split_masks: dict[str, np.ndarray], added: ProposedBoxes
) -> list[ClassCompletion]:
    rows = []
    for split, mask in split_masks.items():
        table, in_split = source.splits[split], added[mask[added.images]]
        box_counts = np.bincount(table.labels[~table.ignored], minlength=len(source.classes)).tolist()
        for label, name in enumerate(source.classes):
            in_class = in_split[in_split.labels == label]
            probabilities = in_class.scores[~in_class.ignored]
            counts = box_counts[label], len(probabilities), int(in_class.ignored.sum())
            rows.append(ClassCompletion(split, name, *counts, _compute_expected_precision(probabilities)))
    return rows


def _serialize_summary(result: CompletionResult, min_precision: float) -> dict[str, Any]:
    classes = [
        {
            "split": row.split,
            "category": row.category,
            "boxes": row.box_count,
            "added": row.added_count,
            "ignore_regions": row.ignored_count,
            "expected_precision": row.expected_precision,
        }
        for row in result.classes
    ]
    return {
        "format_version": FORMAT_VERSION,
        "min_precision": min_precision,
        "expected_precision": result.expected_precision,
        "classes": classes,
    }
