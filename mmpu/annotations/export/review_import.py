"""Finding the accepted, corrected and newly drawn boxes in a labelling tool's export of a review.

A candidate that is still present is accepted, but only in an image that the user has reviewed: one that was submitted,
marked as reviewed, or had its candidates edited. Nothing shows whether the user has seen any other image.
"""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Literal

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from mmpu.annotations.classes.matching import UNLISTED, match_class_names
from mmpu.annotations.export.proposed_boxes import ProposedBoxes
from mmpu.annotations.export.review_marks import build_review_names, parse_candidate_mark
from mmpu.annotations.export.review_reader import read_review_entries
from mmpu.annotations.formats.label_studio.reader import remove_upload_prefix
from mmpu.annotations.formats.tool_entries import REVIEWED_MARK, ImageEntry, Shape
from mmpu.annotations.parsing.fields import normalize_name
from mmpu.annotations.parsing.file_finder import is_image_name
from mmpu.annotations.report import Report
from mmpu.annotations.sources import DataSource
from mmpu.annotations.table import CROWD, DIFFICULT, AnnotationTable
from mmpu.errors import InputError
from mmpu.structures.boxes import compute_iou
from mmpu.utils.progress import format_truncated_list

UnchangedImages = Literal["accept", "skip"]

_ROUNDING_TOLERANCE = 1.0  # pixels; some tools store integer coordinates
_MIN_EDITED_LABEL_IOU = 0.5


def read_review_export(
    path: Path, source: DataSource, *, unchanged_images: UnchangedImages | None = None, report: Report
) -> ProposedBoxes:
    """Return the boxes that the review in `path` adds to `source`.

    Args:
        path: The tool's export: a file, or a directory that contains one export.
        source: The audited data set.
        unchanged_images: What to do with the candidates of images that show no sign of a review. With None they are
            skipped if any image is marked as reviewed, and refused otherwise.
        report: Receives the skipped images, and the edits of existing labels, which are not applied.

    Raises:
        InputError: If the export does not fit `source`, or if `unchanged_images` is needed.
    """
    if unchanged_images not in (None, "accept", "skip"):
        raise InputError(f"unchanged_images is {unchanged_images!r}; expected 'accept' or 'skip'")
    table = source.table
    image_index = _ImageIndex(table, path)
    entries = read_review_entries(path, lambda name: table.sizes[image_index.find_row(name)].tolist(), report)
    if unsubmitted := [entry.name for entry in entries if not entry.is_labelled]:
        if len(unsubmitted) == len(entries):
            raise InputError(f"{path}: has no submitted task; submit the reviewed tasks, and export them as JSON")
        report.add("tasks that were not submitted, left out", unsubmitted)
    entries = [entry for entry in entries if entry.is_labelled]
    label_by_name = _match_classes(entries, table.classes, path)
    has_marks = any(shape.candidate for entry in entries for shape in entry.shapes)

    added: list[tuple[int, Shape]] = []
    unchanged_names = []
    for entry in entries:
        row = image_index.find_row(entry.name)
        _check_size(entry, table.sizes[row].tolist(), path)
        new_shapes = _remove_existing_labels(entry, table, row, label_by_name, report)
        is_edited = has_marks and _has_edited_candidates(new_shapes)
        if entry.is_reviewed or is_edited or unchanged_images == "accept":
            added += [(row, shape) for shape in new_shapes]
        elif new_shapes:
            unchanged_names.append(entry.name)
    if unchanged_names and unchanged_images is None and not any(entry.is_reviewed for entry in entries):
        raise InputError(
            f"{path}: {len(unchanged_names):,} images have candidates but no detectable edit and no {REVIEWED_MARK} "
            f"mark: {format_truncated_list(unchanged_names)}. If you reviewed them, pass --unchanged-images accept; "
            "to leave them out, pass --unchanged-images skip"
        )
    report.add(f"images with no edit and no {REVIEWED_MARK} mark, whose candidates are left out", unchanged_names)
    marks = [parse_candidate_mark(shape.candidate) for _, shape in added]
    return ProposedBoxes(
        [row for row, _ in added],
        [label_by_name[shape.name] for _, shape in added],
        _stack_boxes([shape for _, shape in added]),
        [np.nan if mark is None or mark.score is None else mark.score for mark in marks],
        [bool(shape.flags & (DIFFICULT | CROWD)) for _, shape in added],
    )


class _ImageIndex:
    """Finds the row of a table from an image's name in an export."""

    def __init__(self, table: AnnotationTable, path: Path) -> None:
        self._path = path
        self._row_by_file = {file: row for row, file in enumerate(table.files.tolist())}
        self._row_by_stem = {_get_stem(name): row for row, name in enumerate(build_review_names(table))}

    def find_row(self, name: str) -> int:
        rows = (self._row_by_stem.get(_get_stem(spelling)) for spelling in (name, remove_upload_prefix(name)))
        row = next((row for row in rows if row is not None), self._row_by_file.get(name))
        if row is None:
            raise InputError(f"{self._path}: DATA has no image {name!r}; pass the same DATA as to `mmpu audit`")
        return row


def _get_stem(name: str) -> str:
    path = PurePosixPath(name)
    return normalize_name(path.stem if is_image_name(name) else path.name).strip()


def _match_classes(entries: Sequence[ImageEntry], classes: Sequence[str], path: Path) -> dict[str, int]:
    names = list(dict.fromkeys(shape.name for entry in entries for shape in entry.shapes))
    label_by_name = dict(zip(names, match_class_names(names, classes).tolist(), strict=True))
    if unknown := [name for name, label in label_by_name.items() if label == UNLISTED]:
        raise InputError(f"{path}: DATA has no class {format_truncated_list(unknown)}; add it with --classes")
    return label_by_name


def _check_size(entry: ImageEntry, size: list[int], path: Path) -> None:
    if all(entry.size) and list(entry.size) != size:
        stated, expected = ("{:g} x {:g}".format(*value) for value in (entry.size, size))
        raise InputError(f"{path}: {entry.name} is {stated} pixels; expected {expected}, its size in DATA")


def _stack_boxes(shapes: Sequence[Shape]) -> np.ndarray:
    corners = np.array([shape.box for shape in shapes], np.float64).reshape(-1, 2, 2)
    if not np.isfinite(corners).all():
        location = shapes[int(np.argmin(np.isfinite(corners).all(axis=(1, 2))))].location
        raise InputError(f"{location}: has a coordinate that is not a finite number")
    return np.sort(corners, axis=1).reshape(-1, 4)


def _remove_existing_labels(
    entry: ImageEntry, table: AnnotationTable, row: int, label_by_name: dict[str, int], report: Report
) -> list[Shape]:
    """Return the shapes of `entry` that are not existing labels, and report the labels that were changed."""
    shapes = [shape for shape in entry.shapes if not shape.candidate]
    boxes, labels = table.boxes[table.box_slice(row)], table.labels[table.box_slice(row)]
    shape_boxes = _stack_boxes(shapes)
    ious = compute_iou(boxes[:, None], shape_boxes)
    is_equal = (abs(boxes[:, None] - shape_boxes) <= _ROUNDING_TOLERANCE).all(axis=2)
    is_equal &= labels[:, None] == np.array([label_by_name[shape.name] for shape in shapes], np.int64)
    weights = np.where(is_equal, 2 + ious, np.where(ious >= _MIN_EDITED_LABEL_IOU, ious, 0))
    label_indices, shape_indices = linear_sum_assignment(weights, maximize=True)
    is_unchanged = np.zeros(len(boxes), bool)
    is_unchanged[label_indices] = is_equal[label_indices, shape_indices]
    locations = (f"{table.classes[label]} in {table.files[row]}" for label in labels[~is_unchanged])
    report.add("existing labels that were edited or deleted in the tool, kept as they are in DATA", locations)
    matched_ids = {id(shapes[index]) for index in shape_indices[weights[label_indices, shape_indices] > 0]}
    return [shape for shape in entry.shapes if id(shape) not in matched_ids]


def _has_edited_candidates(shapes: Sequence[Shape]) -> bool:
    """Return whether `shapes` differ from the candidates that were exported for their image."""
    for shape in shapes:
        mark = parse_candidate_mark(shape.candidate)
        if mark is None or mark.count != len(shapes) or mark.name != shape.name:
            return True
        if not np.allclose(_stack_boxes([shape]), mark.box, rtol=0, atol=_ROUNDING_TOLERANCE):
            return True
    return False
