"""Joining data sets that were labelled for different classes."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from mmpu.annotations.classes.matching import match_class_names, merge_class_lists
from mmpu.annotations.coverage import Coverage
from mmpu.annotations.coverage_file import attach_coverage, find_unlabelled_images, get_coverage
from mmpu.annotations.discovery.shards import concatenate_tables, find_common_directory, rebase_image_root
from mmpu.annotations.discovery.splits import SPLITS
from mmpu.annotations.duplicates import report_split_overlap
from mmpu.annotations.formats.writing import Splits
from mmpu.annotations.report import Report
from mmpu.annotations.sampling.validation_split import group_images, make_training_splits
from mmpu.annotations.sources import DataSource
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError
from mmpu.structures.boxes import find_duplicate_boxes
from mmpu.utils.progress import show_progress


def merge_sources(sources: Sequence[DataSource], report: Report) -> Splits:
    """Return the splits of all `sources`, joined.

    An image is unlabelled for each class that its own data set does not list. If one source has a validation split,
    one is drawn for each source without, so that every class is validated. An image with the same name and content in
    several sources is kept once, with the boxes of all.

    Args:
        sources: The data sets.
        report: Receives the decisions that were made.
    """
    classes = merge_class_lists([source.classes for source in sources], report)
    root = find_common_directory([source.table.image_root for source in sources])
    has_validation = any("val" in source.splits for source in sources)
    chunks = []
    for source_index, source in enumerate(sources):
        _report_unused_classes(source, report)
        drawn_splits = _draw_validation_split(source, report) if has_validation else {}
        new_labels = match_class_names(source.classes, classes)
        for split, table in (source.splits | drawn_splits).items():
            table = replace(table, coverage=get_coverage(table)).remap_labels(classes, new_labels)
            chunks.append((SPLITS.index(split), source_index, split in drawn_splits, rebase_image_root(table, root)))
    *columns, tables = zip(*sorted(chunks, key=lambda chunk: chunk[:2]), strict=True)
    split_indices, source_indices, is_drawn = (np.repeat(column, [t.num_images for t in tables]) for column in columns)
    table = concatenate_tables(tables)

    first_copies = _find_first_copies(table, source_indices)
    # An unlabelled copy of an image that another source labels has no influence on its split.
    is_unlabelled = find_unlabelled_images(table)
    is_redundant = is_unlabelled & np.isin(first_copies, first_copies[~is_unlabelled])
    if is_drawn.any():
        split_indices = _keep_similar_images_together(table, split_indices, is_drawn, is_redundant)
    split_indices[is_redundant] = len(SPLITS)
    is_first = first_copies == np.arange(table.num_images)
    if not is_first.all():
        report.add("images in several data sets, kept once with all their boxes", table.files[~is_first].tolist())
        np.minimum.at(split_indices, first_copies, split_indices.copy())
        table = _pool_copies(table, first_copies, report)
    rows = {split: np.flatnonzero(is_first & (split_indices == index)) for index, split in enumerate(SPLITS)}
    splits = {split: table.select_images(rows[split]) for split in SPLITS if len(rows[split])}
    report_split_overlap(splits, report)
    return splits


def _report_unused_classes(source: DataSource, report: Report) -> None:
    unused = np.flatnonzero(np.bincount(source.table.labels, minlength=len(source.classes)) == 0)
    locations = (f"{source.classes[label]} in {source.path}" for label in unused)
    report.add("classes with no box, taken as labelled and absent", locations)


def _draw_validation_split(source: DataSource, report: Report) -> Splits:
    """Return the `train` and `val` splits that training on `source` alone would draw, or none if it has its own."""
    if "val" in source.splits or "train" not in source.splits:
        return {}
    try:
        splits = make_training_splits(source)
    except InputError:
        report.add("data sets with too few labelled images for a validation split", [str(source.path)])
        return {}
    location = f"{source.path} ({splits['val'].num_images:,} images)"
    report.add("data sets without a validation split, for which one was drawn", [location])
    return {split: splits[split] for split in ("train", "val")}


def _keep_similar_images_together(
    table: AnnotationTable, split_indices: np.ndarray, is_drawn: np.ndarray, is_redundant: np.ndarray
) -> np.ndarray:
    """Return `split_indices` with each drawn image moved to the split of the images that resemble it.

    A split that the user assigned takes precedence. Otherwise a group follows its first image by file name.
    No group follows an image in `is_redundant`.
    """
    groups = group_images(table)
    file_ranks = np.argsort(np.argsort(table.files))
    order = np.lexsort((np.where(is_drawn, file_ranks, split_indices), is_drawn, is_redundant, groups))
    representatives = order[np.searchsorted(groups[order], groups)]
    return np.where(is_drawn, split_indices[representatives], split_indices)


def _find_first_copies(table: AnnotationTable, source_indices: np.ndarray) -> np.ndarray:
    """Return, for each image, the first row of another source with the same name and bytes, or else its own row."""
    rows_by_name = defaultdict(list)
    for row, file in enumerate(table.files.tolist()):
        rows_by_name[PurePath(file).name].append(row)
    shared_rows = [row for rows in rows_by_name.values() if np.ptp(source_indices[rows]) for row in rows]
    first_copies = np.arange(table.num_images)
    first_rows: dict[tuple[str, bytes], int] = {}
    for row in show_progress(shared_rows, "Comparing images"):
        path = table.image_root / table.files[row]
        with path.open("rb") as file:
            first_row = first_rows.setdefault((path.name, hashlib.file_digest(file, "sha256").digest()), row)
        if source_indices[first_row] != source_indices[row]:
            first_copies[row] = first_row
    return first_copies


def _pool_copies(table: AnnotationTable, first_copies: np.ndarray, report: Report) -> AnnotationTable:
    """Move the boxes of each copy to its first copy, which takes the most trusted state of each class."""
    box_images = table.repeat_per_box(first_copies)
    keep_mask = ~find_duplicate_boxes(box_images, table.labels, table.boxes, box_images != table.box_images)
    locations = (
        f"{table.classes[table.labels[box]]} in {table.files[box_images[box]]}" for box in np.flatnonzero(~keep_mask)
    )
    report.add("boxes in several data sets, kept once", locations)
    pooled = AnnotationTable.from_rows(
        classes=table.classes,
        image_ids=table.image_ids,
        files=table.files,
        sizes=table.sizes,
        box_images=box_images[keep_mask],
        boxes=table.boxes[keep_mask],
        labels=table.labels[keep_mask],
        flags=table.flags[keep_mask],
        areas=table.areas[keep_mask],
        model_proposed=table.model_proposed[keep_mask],
    )
    coverage = _pool_coverage(get_coverage(table), first_copies, len(table.classes))
    return attach_coverage(replace(pooled, image_root=table.image_root), coverage)


def _pool_coverage(coverage: Coverage, first_copies: np.ndarray, class_count: int) -> Coverage:
    """Compute the states once per distinct combination of patterns, of which there are usually a few."""
    rows_by_first = defaultdict(list)
    for row in np.flatnonzero(first_copies != np.arange(len(first_copies))).tolist():
        rows_by_first[int(first_copies[row])].append(row)
    index_by_combination: dict[frozenset[int], int] = {}
    combined: list[Coverage] = []
    indices, defaults = [], coverage.defaults
    for first_row, copy_rows in rows_by_first.items():
        rows = [first_row, *copy_rows]
        indices.append(index_by_combination.setdefault(frozenset(coverage.patterns[rows].tolist()), len(combined)))
        if indices[-1] == len(combined):
            states = np.min([coverage.get_image_states(row, class_count) for row in rows], axis=0)
            combined.append(Coverage.from_rows([defaults[rows].min()], [0] * class_count, range(class_count), states))
    replacement = Coverage.concatenate(combined).select_images(np.array(indices))
    return coverage.replace_images(np.array(list(rows_by_first)), replacement)
