"""`mmpu apply`: copy a data set with the boxes that a review accepted."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mmpu.annotations.export.add_boxes import write_with_added_boxes
from mmpu.annotations.export.apply_decisions import read_accepted_boxes, select_boxes_to_add
from mmpu.annotations.export.output_directory import check_output_directory, create_dataset_directory
from mmpu.annotations.export.proposed_boxes import read_model_proposed
from mmpu.annotations.export.review_import import UnchangedImages, read_review_export
from mmpu.annotations.export.review_reader import is_review_export
from mmpu.annotations.report import Report
from mmpu.annotations.sources import DataSource, open_data
from mmpu.errors import InputError


@dataclass(frozen=True)
class AppliedDecisions:
    """The result of `apply_decisions`.

    Attributes:
        output_directory: The copy of the data set.
        source: The data set that was read.
        added_counts: The number of boxes added to each split.
        excluded_counts: The number of accepted boxes in each split that `splits` excluded.
        report: The accepted boxes that were not added, by reason.
    """

    output_directory: Path
    source: DataSource
    added_counts: dict[str, int]
    excluded_counts: dict[str, int]
    report: Report


def apply_decisions(
    data: str | os.PathLike[str] | DataSource,
    decisions: str | os.PathLike[str],
    output_directory: str | os.PathLike[str],
    *,
    splits: Sequence[str] | None = None,
    keep_overlaps: bool = False,
    unchanged_images: UnchangedImages | None = None,
    link_images: bool = False,
    **reader_options: Any,
) -> AppliedDecisions:
    """Copy a data set in its own format, and add the accepted boxes, marked as model-proposed.

    Args:
        data: The data set that was audited: a directory, an annotation file, or the result of `open_data`.
        decisions: A file that the review page saved, or a labelling tool's export of the reviewed candidates.
        output_directory: A new directory.
        splits: The splits that may gain boxes. None means all.
        keep_overlaps: Whether to add a box that overlaps a label or another accepted box enough to be on its object.
        unchanged_images: For a labelling tool's export, "accept" or "skip" the candidates of images with no edit.
        link_images: Whether to create symbolic links to the images instead of copies.
        **reader_options: Keyword arguments of `open_data`, such as `classes`.

    Returns:
        The number of boxes added to each split, and a report of those that were not added.

    Raises:
        InputError: If an input cannot be read, `decisions` or `splits` does not fit `data`, or `output_directory`
            exists or cannot be written.
    """
    decisions, output_directory = Path(decisions), Path(output_directory)
    check_output_directory(output_directory, [data.path if isinstance(data, DataSource) else Path(data)])
    source = data if isinstance(data, DataSource) else open_data(data, **reader_options)
    split_names = list(source.splits)
    included_splits = split_names if splits is None else list(splits)
    if not included_splits or not set(included_splits) <= set(split_names):
        raise InputError(f"splits is {splits!r}; expected a list of the splits of {source.path}: {split_names}")

    with create_dataset_directory(output_directory, "apply", [source]) as (directory, report):
        if is_review_export(decisions):
            accepted = read_review_export(decisions, source, unchanged_images=unchanged_images, report=report)
            accepted = accepted[np.argsort(-accepted.scores, kind="stable")]
            is_distinct = np.isnan(accepted.scores)  # drawn in the tool, with the boxes that it overlaps in view
        else:
            accepted, is_distinct = read_accepted_boxes(decisions, source.table, report)
        box_splits = np.repeat(split_names, [table.num_images for table in source.splits.values()])[accepted.images]
        is_included = np.isin(box_splits, included_splits)
        indices = np.flatnonzero(is_included)
        is_exempt = is_distinct[indices] | keep_overlaps
        applied = read_model_proposed(source)
        indices = indices[select_boxes_to_add(source.table, accepted[indices], is_exempt, applied, report)]
        is_written = write_with_added_boxes(
            source, accepted[indices], directory, link_images=link_images, report=report
        )

    added_counts = {name: int((box_splits[indices[is_written]] == name).sum()) for name in split_names}
    excluded_counts = {name: int((box_splits[~is_included] == name).sum()) for name in split_names}
    return AppliedDecisions(output_directory, source, added_counts, excluded_counts, report)
