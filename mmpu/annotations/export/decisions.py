"""The decisions file that the review page saves. docs/review.md describes the format."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from mmpu.annotations.classes.matching import UNLISTED, match_class_names
from mmpu.annotations.parsing.fields import parse_class_name
from mmpu.annotations.parsing.json_reader import read_json
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError
from mmpu.structures.boxes import convert_xywh_to_xyxy
from mmpu.utils.progress import format_truncated_list


class OriginalBox(msgspec.Struct):
    """A box as it was proposed, before the user corrected it."""

    bbox: tuple[float, float, float, float]
    category: str


class Decision(msgspec.Struct):
    """One entry of a decisions file. The field names are the stored keys, and version 1 lacks the last three."""

    file_name: str
    bbox: tuple[float, float, float, float]  # xywh
    category: str
    score: float | None = None
    decision: Literal["accept", "reject"] | None = None
    original: OriginalBox | None = None
    drawn: bool = False
    distinct: bool = False  # the user confirmed that it is another object than the boxes that it overlaps


class DecisionsFile(msgspec.Struct):
    """The top level of a decisions file."""

    format_version: Literal[1, 2]
    decisions: list[Decision]


def read_decisions(path: Path) -> list[Decision]:
    """Read a decisions file, or a bare list of its entries such as an edited `missing.json`.

    Raises:
        InputError: If the file is malformed, has no decision, or both accepts and rejects one box.
    """
    schema: Any = DecisionsFile | list[Decision]
    content = read_json(path, schema, "a decisions file")
    decisions = content.decisions if isinstance(content, DecisionsFile) else content
    if not any(entry.decision for entry in decisions):
        raise InputError(f"{path}: holds no decisions. Accept or reject boxes on the review page, and save them there")
    decision_by_box: dict[object, str] = {}
    for index, entry in enumerate(decisions):
        if not all(map(math.isfinite, (*entry.bbox, entry.score or 0))):
            raise InputError(
                f"{path}, entry {index}: bbox is {list(entry.bbox)} and score is {entry.score}; expected finite numbers"
            )
        # A corrected box may coincide with another candidate that was rejected, so the proposed box is the identity.
        proposal = entry.original or entry
        key = (entry.file_name, proposal.bbox, proposal.category)
        if entry.decision and decision_by_box.setdefault(key, entry.decision) != entry.decision:
            raise InputError(
                f"{path}, entry {index}: {list(proposal.bbox)} in {entry.file_name} is both accepted and rejected"
            )
    return decisions


def locate_decisions(
    decisions: Sequence[Decision], table: AnnotationTable, path: Path
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Convert `decisions` to the indices and coordinates of `table`.

    Args:
        decisions: N entries.
        table: The annotations that the entries refer to.
        path: The decisions file, for error messages.

    Returns:
        The (N,) image indices, the (N,) labels, and the (N, 4) `xyxy` boxes clipped to their images.

    Raises:
        InputError: If `table` lacks an entry's image or class, or a box has no area inside its image.
    """
    index_by_file = {file_name: index for index, file_name in enumerate(table.files.tolist())}
    file_names = [entry.file_name for entry in decisions]
    if unknown := [name for name in dict.fromkeys(file_names) if name not in index_by_file]:
        raise InputError(
            f"{path}: names images that the data lacks: {format_truncated_list(unknown)}. Expected names such as "
            f"{table.files[0]}; give the same DATA as to `mmpu audit`"
        )
    class_names = [parse_class_name(entry.category, f"{path}: a category") for entry in decisions]
    labels = match_class_names(class_names, table.classes)
    if unknown := list(dict.fromkeys(decisions[index].category for index in np.flatnonzero(labels == UNLISTED))):
        raise InputError(
            f"{path}: names classes that the data lacks: {format_truncated_list(unknown)}. Add them with --classes"
        )
    images = np.array([index_by_file[name] for name in file_names], np.int64)
    with np.errstate(over="ignore"):
        boxes = convert_xywh_to_xyxy(np.array([entry.bbox for entry in decisions], np.float64).reshape(-1, 4))
    boxes = boxes.clip(0, np.tile(table.sizes[images], 2)).round(3)
    for index in np.flatnonzero((boxes[:, 2:] <= boxes[:, :2]).any(axis=1)):
        raise InputError(f"{path}: the box {list(decisions[index].bbox)} has no area inside {file_names[index]}")
    return images, labels, boxes
