"""Marking the boxes that `model_proposed.json` lists, which is the only record of them in a format such as YOLO."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from mmpu.annotations.classes.matching import match_class_names
from mmpu.annotations.coverage_file import get_relative_image_paths
from mmpu.annotations.parsing.json_reader import read_json
from mmpu.annotations.table import AnnotationTable
from mmpu.structures.boxes import compute_iou, convert_xywh_to_xyxy

PROPOSED_FILE_NAME = "model_proposed.json"

_MIN_IOU = 0.5  # a box that was adjusted afterwards was still selected by the model


class _ProposedBox(msgspec.Struct):
    file_name: str
    bbox: tuple[float, float, float, float]
    category: str


class _ProposedFile(msgspec.Struct):
    format_version: Literal[1]
    decisions: list[_ProposedBox]


def mark_model_proposed(splits: dict[str, AnnotationTable], path: Path) -> dict[str, AnnotationTable]:
    """Return `splits` with `model_proposed` set for the best match of each box that the file `path` lists."""
    entries = read_json(path, _ProposedFile, "a list of model-proposed boxes").decisions
    entries_by_file = defaultdict(list)
    for index, entry in enumerate(entries):
        entries_by_file[entry.file_name].append(index)
    labels = match_class_names([entry.category for entry in entries], next(iter(splits.values())).classes)
    boxes = convert_xywh_to_xyxy(np.reshape([entry.bbox for entry in entries], (-1, 4)))

    def mark_table(table: AnnotationTable) -> AnnotationTable:
        proposed_mask = table.model_proposed.copy()
        for image, file in enumerate(get_relative_image_paths(table, path.parent)):
            if file.startswith("../"):
                continue
            # A stored name starts from the image root of its data set, which is at or below the directory of `path`.
            components = file.split("/")
            names = ("/".join(components[start:]) for start in range(len(components)))
            indices, rows = next(filter(None, map(entries_by_file.get, names)), None), table.box_slice(image)
            if indices and rows.stop > rows.start:
                ious = compute_iou(boxes[indices, None], table.boxes[rows]) * (
                    labels[indices, None] == table.labels[rows]
                )
                proposed_mask[rows.start + ious.argmax(axis=1)[ious.max(axis=1) >= _MIN_IOU]] = True
        return replace(table, model_proposed=proposed_mask)

    return {split: mark_table(table) for split, table in splits.items()}
