"""Selecting and counting classes by name."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmpu.annotations.classes.matching import UNLISTED, match_class_names, read_class_list
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError
from mmpu.utils.progress import format_truncated_list

ClassList = Sequence[str] | str | os.PathLike[str]


def resolve_class_names(names: ClassList) -> tuple[str, ...]:
    """Return the distinct `names`, or those in a text file with one name per line, as MMDetection's `classes` takes."""
    if isinstance(names, str | os.PathLike):
        names = read_class_list(Path(names))
    return tuple(dict.fromkeys(names))


def get_labels_by_name(names: Sequence[str], classes: Sequence[str], where: str = "the data") -> np.ndarray:
    """Return the index in `classes` of each of `names`. `where` describes `classes` in error messages."""
    labels = match_class_names(names, classes)
    if unknown := [repr(name) for name, label in zip(names, labels, strict=True) if label == UNLISTED]:
        raise InputError(
            f"{where} has no class {format_truncated_list(unknown)}. It has {format_truncated_list(list(classes))}"
        )
    return labels.astype(np.int64)


def shuffle_class_names(classes: Sequence[str], seed: int) -> list[str]:
    """Return `classes` in a random order in which the order of two names depends only on `seed`."""
    return sorted(classes, key=lambda name: hashlib.sha256(f"{seed}:{name}".encode()).digest())


def compute_class_mask(table: AnnotationTable, names: Sequence[str]) -> np.ndarray:
    """Return a (B,) mask of the boxes whose class is one of `names`."""
    class_mask = np.zeros(len(table.classes), bool)
    class_mask[get_labels_by_name(names, table.classes)] = True
    return class_mask[table.labels]


def keep_classes(table: AnnotationTable, names: Sequence[str]) -> AnnotationTable:
    """Return every image with only the boxes of the classes `names`, which are renumbered in that order."""
    new_labels = np.full(len(table.classes), -1)
    new_labels[get_labels_by_name(names, table.classes)] = range(len(names))
    return table.remap_labels(tuple(names), new_labels)


def count_boxes_per_class(table: AnnotationTable) -> np.ndarray:
    """Return the (C,) number of boxes of each class, without ignore boxes."""
    return np.bincount(table.labels[~table.ignored], minlength=len(table.classes))


def count_images_per_class(table: AnnotationTable) -> np.ndarray:
    """Return the (C,) number of images that have a box of each class."""
    class_count = len(table.classes)
    pairs = np.sort(table.box_images * class_count + table.labels)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] % class_count, minlength=class_count)
