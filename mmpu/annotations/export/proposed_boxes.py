"""Boxes that a model proposed for a data set, and `model_proposed.json`, which lists those that were added."""

import math
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from mmpu.annotations.classes.matching import UNLISTED, match_class_names
from mmpu.annotations.discovery.model_proposed import PROPOSED_FILE_NAME
from mmpu.annotations.export.copy_dataset import find_dataset_root
from mmpu.annotations.formats.writing import FileContents, format_json
from mmpu.annotations.parsing.json_reader import read_json
from mmpu.annotations.sources import DataSource
from mmpu.annotations.table import AnnotationTable
from mmpu.structures.boxes import convert_xywh_to_xyxy, convert_xyxy_to_xywh
from mmpu.utils.format_version import FORMAT_VERSION


class _Entry(msgspec.Struct):
    file_name: str
    bbox: tuple[float, float, float, float]
    category: str
    score: float | None = None


class _ProposedFile(msgspec.Struct):
    decisions: list[_Entry]


@dataclass(init=False, eq=False)
class ProposedBoxes:
    """N boxes that refer to a `DataSource`."""

    images: np.ndarray  # (N,) rows of `source.table`
    labels: np.ndarray  # (N,) indices into `source.classes`
    boxes: np.ndarray  # (N, 4) xyxy pixels
    scores: np.ndarray  # (N,) NaN where unknown
    ignored: np.ndarray  # (N,) whether the box is an ignore region

    def __init__(
        self,
        images: ArrayLike,
        labels: ArrayLike,
        boxes: ArrayLike,
        scores: ArrayLike | None = None,
        ignored: ArrayLike | None = None,
    ) -> None:
        self.images, self.labels = np.asarray(images, np.int64), np.asarray(labels, np.int64)
        self.boxes = np.asarray(boxes, np.float64).reshape(-1, 4)
        self.scores = np.full(len(self), np.nan) if scores is None else np.asarray(scores, np.float64)
        self.ignored = np.zeros(len(self), bool) if ignored is None else np.asarray(ignored, bool)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, indices: np.ndarray) -> ProposedBoxes:
        columns = self.images, self.labels, self.boxes, self.scores, self.ignored
        return ProposedBoxes(*(column[indices] for column in columns))

    def list_scores(self) -> list[float | None]:
        """Return the scores with 5 significant digits, and None for NaN."""
        return [float(f"{score:.5g}") if math.isfinite(score) else None for score in self.scores.tolist()]


def select_model_proposed(table: AnnotationTable) -> ProposedBoxes:
    """Return the boxes of `table` that are marked as model-proposed."""
    return ProposedBoxes(table.box_images, table.labels, table.boxes)[table.model_proposed]


def read_model_proposed(source: DataSource) -> ProposedBoxes:
    """Return the boxes that earlier commands added to `source`, even those that were edited or deleted since.

    Entries whose image or class is not in `source` are omitted.
    """
    entries = _read_entries(source)
    row_by_file = {file: row for row, file in enumerate(source.table.files.tolist())}
    images = np.array([row_by_file.get(entry.file_name, -1) for entry in entries], np.int64)
    labels = match_class_names([entry.category for entry in entries], source.classes)
    boxes = convert_xywh_to_xyxy(np.reshape([entry.bbox for entry in entries], (-1, 4)))
    return ProposedBoxes(images, labels, boxes)[(images >= 0) & (labels != UNLISTED)]


def write_proposed_file(
    proposed: ProposedBoxes, table: AnnotationTable, earlier_source: DataSource | None = None
) -> FileContents:
    """Yield `model_proposed.json`, in the form of a decisions file, unless it would be empty.

    Args:
        proposed: The boxes to list.
        table: The table that `proposed` refers to.
        earlier_source: A data set whose model-proposed boxes are listed first.
    """
    entries = [*(_read_entries(earlier_source) if earlier_source else ()), *_build_entries(proposed, table)]
    decisions = [
        {
            "file_name": item.file_name,
            "bbox": item.bbox,
            "category": item.category,
            "score": item.score,
            "decision": "accept",
        }
        for item in entries
    ]
    if decisions:
        yield Path(PROPOSED_FILE_NAME), format_json({"format_version": FORMAT_VERSION, "decisions": decisions})


def _read_entries(source: DataSource) -> list[_Entry]:
    """Return the entries of the data set's own file, or else those of the marked boxes."""
    path = find_dataset_root(source) / PROPOSED_FILE_NAME
    if path.is_file():
        return read_json(path, _ProposedFile, "a list of model-proposed boxes").decisions
    return _build_entries(select_model_proposed(source.table), source.table)


def _build_entries(proposed: ProposedBoxes, table: AnnotationTable) -> list[_Entry]:
    files, boxes = table.files[proposed.images].tolist(), convert_xyxy_to_xywh(proposed.boxes).round(6).tolist()
    names = [table.classes[label] for label in proposed.labels.tolist()]
    return list(map(_Entry, files, boxes, names, proposed.list_scores(), strict=True))
