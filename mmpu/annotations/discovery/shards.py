"""Shards: the annotation files or label directories of a data set, and their concatenation into one table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from mmpu.annotations.classes.matching import match_class_names
from mmpu.annotations.coverage import Coverage
from mmpu.annotations.coverage_file import attach_coverage, get_coverage, get_relative_image_paths
from mmpu.annotations.formats.validation import SizeMismatch
from mmpu.annotations.ragged import compute_offsets
from mmpu.annotations.report import Report
from mmpu.annotations.table import BOX_COLUMNS, AnnotationTable
from mmpu.errors import InputError

EmptyLabels = Literal["assumed", "background", "unlabelled"]
"""The meaning of an image that has a label file or entry, but no box."""

RowFormat = Literal["box", "box_with_extras", "polygon", "keypoints"]
"""What follows the class id in the rows of a YOLO label file. Extras are a score, a track id, or both."""


@dataclass(frozen=True)
class AnnotationShard:
    """The images of one annotation file, or of one directory of label files, that belong to one split."""

    format: str
    split: str | None  # None if nothing names a split
    labels: Path
    image_directory: Path
    table: AnnotationTable
    companions: tuple[Path, ...] = ()  # other files that the reader needs, such as class names and image lists
    names: tuple[str, ...] = ()  # YOLO: the class name of each class id
    has_keypoints: bool = False
    has_image_list: bool = False  # whether a list, and not the contents of the directories, defines the images
    is_stored: bool = True  # False for images that `labels` does not mention yet
    label_files: tuple[str, ...] = ()  # the names of the files that were read, if `labels` is a directory
    split_file: Path | None = None  # the file that assigns the split, if the path of `labels` does not
    class_file: Path | None = None  # the file with the class names, if `labels` does not contain them
    row_format: RowFormat = "box"
    column_count: int = 5  # YOLO: the number of values in the longest row
    size_mismatch: SizeMismatch = "refuse"  # the option that `table` was read with


@dataclass(frozen=True)
class ReaderOptions:
    """The arguments of `open_data` that the format readers use."""

    classes: Sequence[str] | None = None
    skip_unlisted: bool = False
    needs_images: bool = True
    empty_labels: EmptyLabels = "assumed"
    size_mismatch: SizeMismatch = "refuse"

    def __post_init__(self) -> None:
        if self.empty_labels not in get_args(EmptyLabels):
            raise InputError(f"empty_labels is {self.empty_labels!r}; expected one of {get_args(EmptyLabels)}")


def extend_classes(table: AnnotationTable, classes: tuple[str, ...]) -> AnnotationTable:
    """Renumber the classes of `table` as in the superset `classes`. Added classes have the default coverage."""
    if table.classes == classes:
        return table
    new_labels = match_class_names(table.classes, classes)
    coverage = get_coverage(table).extend_labels(new_labels)
    return attach_coverage(replace(table, classes=classes, labels=new_labels[table.labels]), coverage)


def rebase_image_root(table: AnnotationTable, root: Path) -> AnnotationTable:
    """Return `table` with its file names relative to `root`."""
    if table.image_root == root:
        return table
    return replace(table, image_root=root, files=np.array(get_relative_image_paths(table, root)))


def find_common_directory(paths: Sequence[Path]) -> Path:
    """Return the longest path that all `paths` start with."""
    return Path(os.path.commonpath(paths))


def concatenate_tables(tables: Sequence[AnnotationTable]) -> AnnotationTable:
    """Concatenate tables that share `classes` and `image_root`. If ids collide, the file names become the ids."""
    if len(tables) == 1:
        return tables[0]
    files = np.concatenate([table.files for table in tables])
    has_integer_ids = all(table.image_ids.dtype.kind == "i" for table in tables)
    ids = np.concatenate([table.image_ids if has_integer_ids else table.image_ids.astype(str) for table in tables])
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(table, name) for table in tables]) for name in ("sizes", *BOX_COLUMNS)
    }
    merged = replace(
        tables[0],
        image_ids=ids if len(np.unique(ids)) == len(ids) else files,
        files=files,
        offsets=compute_offsets(np.concatenate([np.diff(table.offsets) for table in tables])),
        report=Report.concatenate(table.report for table in tables),
        **columns,
    )
    if not any(table.coverage for table in tables):
        return merged
    return attach_coverage(merged, Coverage.concatenate([get_coverage(table) for table in tables]))
