"""Opening DATA: a directory or an annotation file in any format that mmpu reads.

`open_data` is the one place that decides which files are labels, images, splits and class names. Every label file
and image under DATA ends up in a shard or in the report.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mmpu.annotations.classes.matching import find_name_variants, merge_class_lists
from mmpu.annotations.coverage_file import (
    COVERAGE_FILE_NAME,
    CoverageFile,
    apply_coverage_file,
    get_relative_image_paths,
    read_coverage_file,
)
from mmpu.annotations.discovery.coverage_rules import apply_empty_label_rule
from mmpu.annotations.discovery.directories import cache_in_scope, enter_discovery_scope
from mmpu.annotations.discovery.label_search import find_labels
from mmpu.annotations.discovery.model_proposed import PROPOSED_FILE_NAME, mark_model_proposed
from mmpu.annotations.discovery.shards import (
    AnnotationShard,
    EmptyLabels,
    ReaderOptions,
    concatenate_tables,
    extend_classes,
    find_common_directory,
    rebase_image_root,
)
from mmpu.annotations.discovery.splits import SPLITS
from mmpu.annotations.discovery.summary import format_discovery_summary
from mmpu.annotations.discovery.unlabelled_images import find_unlabelled_shards, group_by_directory
from mmpu.annotations.discovery.unused_files import report_unused_files
from mmpu.annotations.formats.validation import SizeMismatch
from mmpu.annotations.parsing.file_finder import make_absolute
from mmpu.annotations.report import Report
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError
from mmpu.utils.progress import format_truncated_list

_FORMATS_WITH_COVERAGE = ("coco", "lvis", "open_images")
_FORMATS_WITHOUT_CLASS_LIST = ("voc", "labelme", "label_studio")


@dataclass(frozen=True, eq=False)
class DataSource:
    """A data set on disk. The tables of its splits and shards share their classes and `image_root`.

    No image file is in two splits.
    """

    path: Path
    format: str  # coco, lvis, voc, yolo, open_images, cvat, label_studio or labelme
    splits: dict[str, AnnotationTable]  # of train, val and test, in that order; data with no splits is all train
    shards: tuple[AnnotationShard, ...]  # where the labels are stored
    report: Report  # everything that was repaired or left out
    options: dict[str, Any] = field(default_factory=dict)  # the non-default keywords that reproduce this reading
    has_user_classes: bool = False
    coverage_files: tuple[Path, ...] = ()  # those that were applied; a later one takes precedence

    @property
    def classes(self) -> tuple[str, ...]:
        """The class names in label order."""
        return next(iter(self.splits.values())).classes

    @property
    def has_numeric_class_names(self) -> bool:
        """Whether YOLO class ids serve as names because the data has no class list."""
        return self.format == "yolo" and not self.shards[0].names

    @cached_property
    def table(self) -> AnnotationTable:
        """The concatenated splits. If they reuse image ids, the file names are the ids."""
        return replace(concatenate_tables(list(self.splits.values())), report=self.report)

    def format_summary(self) -> list[str]:
        """Return lines that state which files gave the classes, splits, labels and images."""
        empty_labels = self.options.get("empty_labels", "assumed")
        return format_discovery_summary(self.path, self.shards, self.splits, self.has_user_classes, empty_labels)


def open_data(
    path: str | os.PathLike[str],
    classes: Sequence[str] | None = None,
    *,
    skip_unlisted: bool = False,
    needs_images: bool = True,
    label_format: str | None = None,
    empty_labels: EmptyLabels = "assumed",
    size_mismatch: SizeMismatch = "refuse",
) -> DataSource:
    """Find and read the data set at `path`.

    Args:
        path: A directory or an annotation file.
        classes: The class names in label order. The default is the data set's own list.
        skip_unlisted: Whether to leave out the boxes of other classes instead of raising an error.
        needs_images: If False, a COCO or LVIS file may lack its images.
        label_format: The format to read, if `path` has labels in several.
        empty_labels: The meaning of an image that has a label file or entry but no box: "assumed" (it may lack
            boxes), "background" (it has no object) or "unlabelled".
        size_mismatch: "refuse", "scale" or "keep", for the boxes of an image that differs from its stated size.

    Raises:
        InputError: If there are no labels, or they cannot be read unambiguously.
    """
    path, report = make_absolute(path), Report()
    options = ReaderOptions(classes, skip_unlisted, needs_images, empty_labels, size_mismatch)
    with enter_discovery_scope():
        listing, reader, splits_by_location = find_labels(path, label_format, report)
        shards = [
            replace(shard, size_mismatch=size_mismatch)
            for location, split in splits_by_location.items()
            for shard in reader.read(location, split, listing, options)
        ]
        shards.sort(key=lambda shard: (*SPLITS, None).index(shard.split))
        report = Report.concatenate([report, *(shard.table.report for shard in shards)])
        if not (shards := [shard for shard in shards if shard.table.num_images]):
            raise InputError(f"{path}: found no images in the splits that it names")
        class_names = _merge_shard_classes(shards, classes is None, report)
        coverage_files = _find_nearest_files(path, shards, COVERAGE_FILE_NAME)
        if shards[0].format in _FORMATS_WITH_COVERAGE:
            coverage_files = ()
        coverage_by_path = {file: read_coverage_file(file) for file in coverage_files}
        if classes is None and shards[0].format in _FORMATS_WITHOUT_CLASS_LIST:
            stored_names = (name for stored in coverage_by_path.values() for name in stored.classes)
            class_names = tuple(dict.fromkeys([*stored_names, *class_names]))
        proposed_files = _find_nearest_files(path, shards, PROPOSED_FILE_NAME)
        unlisted_images = report_unused_files(listing, shards, set(proposed_files), reader.is_image_label_file, report)
        shards = _remove_repeated_images(_unify_shards(shards, class_names), report)
        if unlabelled_shards := find_unlabelled_shards(listing, shards, unlisted_images, report):
            shards = _unify_shards(shards + unlabelled_shards, class_names)

    tables_by_split = {split: [s.table for s in shards if (s.split or "train") == split] for split in SPLITS}
    splits = {split: concatenate_tables(tables) for split, tables in tables_by_split.items() if tables}
    for coverage_file, stored in coverage_by_path.items():
        splits = _apply_stored_coverage(splits, stored, coverage_file)
    splits = {split: apply_empty_label_rule(table, empty_labels) for split, table in splits.items()}
    for proposed_file in proposed_files:
        splits = mark_model_proposed(splits, proposed_file)

    arguments = {
        "skip_unlisted": (skip_unlisted, False),
        "label_format": (label_format, None),
        "empty_labels": (empty_labels, "assumed"),
        "size_mismatch": (size_mismatch, "refuse"),
    }
    changed_options = {name: value for name, (value, default) in arguments.items() if value != default}
    return DataSource(
        path, shards[0].format, splits, tuple(shards), report, changed_options, classes is not None, coverage_files
    )


def _merge_shard_classes(shards: list[AnnotationShard], is_default: bool, report: Report) -> tuple[str, ...]:
    names = merge_class_lists((shard.table.classes for shard in shards), report)
    variants = (" / ".join(group) for group in find_name_variants(names))
    report.add("similar class names, kept as different classes", variants)
    return tuple(sorted(names)) if is_default and shards[0].format == "voc" else names


def _unify_shards(shards: list[AnnotationShard], classes: tuple[str, ...]) -> list[AnnotationShard]:
    """Give the tables of `shards` one class list and one image root."""
    directories = {shard.table.image_root for shard in shards}
    directories.update(*(group_by_directory(shard.table) for shard in shards))  # a file name may lead out of its root
    root = find_common_directory(list(directories))
    return [replace(shard, table=rebase_image_root(extend_classes(shard.table, classes), root)) for shard in shards]


def _remove_repeated_images(shards: list[AnnotationShard], report: Report) -> list[AnnotationShard]:
    """Keep an image that is in two splits in the first only, since it would be scored after being trained on."""
    if len(shards) == 1:
        return shards
    owners: dict[str, AnnotationShard] = {}
    remaining_shards = []
    for shard in shards:
        files = shard.table.files.tolist()
        repeated_files = [file for file in files if owners.setdefault(file, shard) is not shard]
        for first in map(owners.__getitem__, repeated_files):
            if first.split == shard.split and first.labels != shard.labels:
                raise InputError(
                    f"{first.labels} and {shard.labels} both label {format_truncated_list(repeated_files)}; "
                    "give the one to use as DATA"
                )
        report.add("images in two splits, kept with the first one's labels", repeated_files)
        if rows := [row for row, file in enumerate(files) if owners[file] is shard]:
            remaining_shards.append(replace(shard, table=shard.table.select_images(np.array(rows))))
    return remaining_shards


def _apply_stored_coverage(
    splits: dict[str, AnnotationTable], stored: CoverageFile, path: Path
) -> dict[str, AnnotationTable]:
    return {
        split: apply_coverage_file(table, stored, get_relative_image_paths(table, path.parent))
        for split, table in splits.items()
    }


def _find_nearest_files(path: Path, shards: list[AnnotationShard], name: str) -> tuple[Path, ...]:
    """Return the nearest file `name` at or above DATA and the labels of each shard, from the outermost inwards."""
    locations = {path, *(shard.labels for shard in shards)}
    files = {file for location in locations if (file := _find_in_ancestors(location, name))}
    return tuple(sorted(files, key=lambda file: (len(file.parts), file)))


@cache_in_scope
def _find_in_ancestors(path: Path, name: str) -> Path | None:
    if os.path.isfile(path / name):  # noqa: PTH113
        return path / name
    return None if path.parent == path else _find_in_ancestors(path.parent, name)
