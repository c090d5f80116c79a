"""`mmpu audit`: rank the boxes that a data set's labels probably lack, and estimate how many there are."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mmpu.annotations import Report
from mmpu.annotations.export.proposed_boxes import ProposedBoxes
from mmpu.annotations.sources import DataSource, open_data
from mmpu.audit.output import FOLDS, AuditOutput
from mmpu.audit.ranking import Audit, find_missing_labels
from mmpu.audit.rates import MissingRate
from mmpu.audit.results_matching import read_results
from mmpu.errors import InputError
from mmpu.estimation.table_utils import concatenate_detections
from mmpu.scoring import Detections
lazy from mmpu.annotations.export.review_export import REVIEW_TOOLS, write_review_export
lazy from mmpu.apis.run_config import load_config
lazy from mmpu.audit.folds import train_fold_models
lazy from mmpu.audit.inference import detect_objects, find_held_out_images
lazy from mmpu.inference import Detector


@dataclass(frozen=True, eq=False)
class AuditResult:
    """The result of `audit_labels`.

    Attributes:
        source: The data as it was read.
        candidates: The written candidates, best first. They index `source.table`, and each score is the probability
            that the box is a missing label.
        candidate_count: The number of candidates before `top` was applied.
        rates: The missing rate of each class in each split.
        report: The images, classes and detections that were left out.
        export_directory: The pre-annotations for a labelling tool, if they were requested.
    """

    source: DataSource
    candidates: Detections
    candidate_count: int
    rates: list[MissingRate]
    report: Report
    export_directory: Path | None


def audit_labels(
    data: str | PathLike | DataSource,
    output_directory: str | PathLike,
    *,
    checkpoint: str | PathLike | None = None,
    results: str | PathLike | None = None,
    folds: int | None = None,
    config: str | PathLike | None = None,
    splits: Collection[str] | None = None,
    held_out: Collection[str] | bool = False,
    top: int = 10_000,
    export: str | None = None,
    device: str = "auto",
    **reader_options: Any,
) -> AuditResult:
    """Audit `data`, and write the candidates, the rates and the review page. Give `checkpoint`, `results` or `folds`.

    Args:
        data: A directory or an annotation file, or the result of `open_data`.
        output_directory: A new directory, or that of an earlier audit of the same images.
        checkpoint: A checkpoint or work dir of mmpu or MMDetection 3.
        results: Any detector's COCO results file, or a directory of Ultralytics' text files.
        folds: The number of models to train with `config`, so that none audits its own training images.
        config: The training config for `folds`, or a trusted config in place of the one in `checkpoint`.
        splits: The splits to audit; by default all.
        held_out: The splits that the model was not trained on, or True for all. Unnecessary for mmpu's checkpoints.
        top: The largest number of candidates to write.
        export: A labelling tool for which to write pre-annotations: `cvat`, `label-studio`, `labelme` or `coco`.
        device: `cpu`, or `auto` to use a GPU if there is one.
        **reader_options: Keyword arguments of `open_data`, such as `classes`.

    Raises:
        InputError: If an argument is invalid, or the data or the detections cannot be used.
    """
    if sum(value is not None for value in (checkpoint, results, folds)) != 1:
        raise InputError("Expected exactly one of checkpoint, results and folds.")
    if top < 1:
        raise InputError(f"--top is {top}; expected at least 1.")
    if folds is not None and config is None:
        raise InputError("--folds trains models, so it needs --config. `mmpu init` writes one.")
    if export is not None and export not in REVIEW_TOOLS:
        raise InputError(f"export is {export!r}; expected one of {', '.join(REVIEW_TOOLS)}.")
    source = data if isinstance(data, DataSource) else open_data(Path(data), **reader_options)
    table, report, output_directory = source.table, Report(), Path(output_directory)
    split_masks = get_split_masks(source, splits or source.splits)
    is_held_out = np.full(table.num_images, held_out is True or folds is not None)
    for mask in get_split_masks(source, () if isinstance(held_out, bool) else held_out).values():
        is_held_out |= mask
    output = AuditOutput.prepare_output(output_directory, table, source.path)

    if folds is None:
        detections, is_untrained = load_detections(source, split_masks, report, checkpoint, results, config, device)
        is_held_out |= is_untrained
    else:
        cfg, is_audited = load_config(str(config), device=device), np.any([*split_masks.values()], 0)
        chunks: list[Detections] = []
        for fold_checkpoint, rows in train_fold_models(cfg, table, folds, output_directory / FOLDS):
            detector = Detector(fold_checkpoint, cfg, device=_to_torch_device(device))
            chunks.append(detect_objects(detector, table, rows[is_audited[rows]], Report() if chunks else report))
        detections = concatenate_detections(chunks)
    audit: Audit = find_missing_labels(table, detections, is_held_out, split_masks)
    candidates = audit.candidates[np.arange(min(top, len(audit.candidates)))]
    model_name = Path(checkpoint or results or str(config)).name
    output.write(source, replace(audit, candidates=candidates), model_name, detections)
    proposed = ProposedBoxes(candidates.images, candidates.labels, candidates.boxes, candidates.scores)
    export_directory = write_review_export(source, proposed, export, output_directory) if export else None
    return AuditResult(source, candidates, len(audit.candidates), audit.rates, report, export_directory)


def get_split_masks(source: DataSource, splits: Collection[str]) -> dict[str, np.ndarray]:
    """Return an (I,) mask over `source.table` for each of `splits`, in the order of `source.splits`.

    Raises:
        InputError: If `source` lacks one of `splits`.
    """
    names = {splits} if isinstance(splits, str) else set(splits)
    for name in names - source.splits.keys():
        raise InputError(f"{source.path} has no {name} split, only {' and '.join(source.splits)}.")
    image_splits = np.repeat([*source.splits], [table.num_images for table in source.splits.values()])
    return {name: image_splits == name for name in source.splits if name in names}


def load_detections(
    source: DataSource,
    split_masks: dict[str, np.ndarray],
    report: Report,
    checkpoint: str | PathLike | None,
    results: str | PathLike | None,
    config: str | PathLike | None,
    device: str,
    cache_directory: Path | None = None,
) -> tuple[Detections, np.ndarray]:
    """Read `results`, or else run `checkpoint` on the images of `split_masks`.

    Returns:
        The detections, and an (I,) mask of the images that the model is known not to have been trained on.
    """
    if results is not None or str(checkpoint).lower().endswith(".json"):
        detections = read_results(Path(results or str(checkpoint)), source, report, split_masks.keys())
        return detections, np.zeros(source.table.num_images, bool)
    detector = Detector(str(checkpoint), config, device=_to_torch_device(device))
    rows = np.flatnonzero(np.any([*split_masks.values()], axis=0))
    detections = detect_objects(detector, source.table, rows, report, cache_directory)
    return detections, find_held_out_images(str(checkpoint), source)


def _to_torch_device(device: str) -> str | None:
    return None if device == "auto" else device
