"""Writing YOLO label files, and appending boxes to them."""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any

import numpy as np
import yaml

from mmpu.annotations.coverage import UNLABELLED
from mmpu.annotations.coverage_file import downgrade_coverage, find_unlabelled_images
from mmpu.annotations.discovery.shards import AnnotationShard
from mmpu.annotations.formats.writing import (
    FileContents,
    NewBox,
    Splits,
    append_lines,
    find_class_ids,
    group_by_image,
    report_boxes,
    write_coverage_file,
)
from mmpu.annotations.formats.yolo.data_config import YAML_SUFFIXES, read_data_yaml, read_image_list
from mmpu.annotations.formats.yolo.reader import create_label_finder, find_label_file
from mmpu.annotations.formats.yolo.rows import split_row
from mmpu.annotations.parsing.fields import read_lines
from mmpu.annotations.parsing.file_finder import is_image_name
from mmpu.annotations.report import Report
from mmpu.utils.progress import show_progress

_BOX_COLUMN_COUNT = 5
_NO_TRACK_ID = "-1"


def write_yolo(splits: Splits, report: Report) -> FileContents:
    """Yield one label file per labelled image, `data.yaml` and the coverage file."""
    tables = []
    for split, table in splits.items():
        ignored = table.ignored
        report_boxes(table, ignored, "crowd and difficult boxes, left out with their class marked unlabelled", report)
        table = downgrade_coverage(table, table.box_images[ignored], table.labels[ignored], UNLABELLED)
        table = table.select_boxes(~ignored)
        for row in show_progress(np.flatnonzero(~find_unlabelled_images(table)).tolist(), "Writing"):
            size, rows = table.sizes[row].tolist(), table.box_slice(row)
            boxes = zip(table.labels[rows].tolist(), table.boxes[rows].tolist(), strict=True)
            text = "".join(f"{label} {' '.join(_format_coordinates(box, size))}\n" for label, box in boxes)
            yield Path("labels", split, f"{PurePath(table.files[row]).stem}.txt"), text
        tables.append(table)
    lines = [*(f"{split}: images/{split}\n" for split in splits), "names:\n"]
    for class_id, name in enumerate(tables[0].classes):
        lines.append(f"  {class_id}: " + yaml.safe_dump(name, default_style='"', allow_unicode=True, width=sys.maxsize))
    yield Path("data.yaml"), "".join(lines)
    yield from write_coverage_file(tables)


def append_yolo(shard: AnnotationShard, boxes: Sequence[NewBox]) -> FileContents:
    """Yield the label file of each image of `boxes` with those boxes added.

    A new row has the columns and the separator of the other rows, because trainers load a file as one array.
    """
    table, finder = shard.table, create_label_finder(shard.labels)
    class_ids = find_class_ids(shard.names or table.classes, shard, boxes)
    shard_row = next(filter(None, (_read_first_row(shard.labels / name) for name in shard.label_files)), "")
    stem_counts = Counter(PurePath(file).stem for file in table.files.tolist())
    default_cells = ["1"] * shard.column_count
    for row, image_boxes in show_progress(group_by_image(boxes).items(), "Adding boxes"):
        image = PurePath(table.files[row])
        stem = image.name if stem_counts[image.stem] > 1 else image.stem
        path = shard.labels / (find_label_file(finder, image.name) or f"{stem}.txt")
        template = (path.exists() and _read_first_row(path)) or shard_row
        separator = "," if len(template.split()) == 1 else ", " if ", " in template else " "
        size, template_cells = table.sizes[row].tolist(), split_row(template) if template else default_cells
        rows = [
            separator.join([str(class_ids[new_box.label]), *_format_values(new_box, size, shard, template_cells)])
            for new_box in image_boxes
        ]
        yield path, append_lines(path.read_bytes() if path.exists() else b"", rows)


def relocate_yolo(shards: Sequence[AnnotationShard], copies: Sequence[AnnotationShard]) -> FileContents:
    """Yield each copied `data.yaml` and image list that could lead a trainer to the original, with relative paths."""
    originals, copied = ([path for shard in group for path in shard.companions] for group in (shards, copies))
    for path, copied_path in dict(zip(originals, copied, strict=True)).items():
        if path.suffix.lower() in YAML_SUFFIXES:
            yield from _relocate_data_yaml(path, copied_path)
        elif path.suffix.lower() == ".txt":
            lines = (line.strip() for line in read_lines(path).values())
            if any((_is_absolute(line) or line.startswith("..")) and is_image_name(line) for line in lines):
                images = (directory / name for directory, names in read_image_list(path).items() for name in names)
                yield copied_path, "".join(f"./{_get_relative_path(image, path)}\n" for image in images)


def find_extra_yolo_fields(shard: AnnotationShard) -> Iterator[str]:
    """Yield a description once for each row that has more than a box."""
    for name in shard.label_files if shard.row_format != "box" else ():
        lines = read_lines(shard.labels / name).values()
        yield from ("polygons, keypoints or scores" for line in lines if len(split_row(line)) > _BOX_COLUMN_COUNT)


def _read_first_row(path: Path) -> str:
    return next((line.strip() for line in read_lines(path).values() if not line.lstrip().startswith("#")), "")


def _format_coordinates(box: Sequence[float], size: Sequence[int], as_polygon: bool = False) -> list[str]:
    left, top, right, bottom = box[0] / size[0], box[1] / size[1], box[2] / size[0], box[3] / size[1]
    corners = (left, top, right, top, right, bottom, left, bottom)
    values = corners if as_polygon else ((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)
    return [f"{value:.8f}".rstrip("0").rstrip(".") for value in values]


def _format_values(new_box: NewBox, size: Sequence[int], shard: AnnotationShard, template: list[str]) -> list[str]:
    """Return the cells after the class id, for a file whose first row has the cells `template`."""
    extras = template[_BOX_COLUMN_COUNT:]
    if shard.row_format == "polygon" and len(extras) != 1:
        return _format_coordinates(new_box.box, size, as_polygon=bool(extras))
    coordinates = _format_coordinates(new_box.box, size)
    if shard.row_format == "keypoints":
        return coordinates + ["0"] * len(extras)  # visibility 0 means not labelled
    score = f"{1 if new_box.score is None else new_box.score:.6g}"
    if len(extras) == 1 and extras[0].lstrip("-").isdecimal() and extras[0] != "1":
        return [*coordinates, _NO_TRACK_ID]
    return coordinates + [score, _NO_TRACK_ID][: len(extras)]


def _is_absolute(text: str) -> bool:
    return bool(PureWindowsPath(text).anchor) or text.startswith("~/")


def _get_relative_path(target: Path, file: Path) -> str:
    return Path(os.path.relpath(target, file.parent)).as_posix()


def _relocate_data_yaml(path: Path, copied_path: Path) -> FileContents:
    """Replace the values of `path` and of the splits, and keep the rest of the text."""

    def read_entries(file: Path) -> dict[str, list[str]]:
        entries = read_data_yaml(file).entries
        return {key: [_get_relative_path(entry, file) for entry in paths] for key, paths in entries.items()}

    entries, text = read_entries(path), path.read_text(encoding="utf-8-sig")
    written = yaml.load(text, yaml.BaseLoader)  # which builds only strings, lists and dictionaries
    values = (written.get(key, []) for key in entries)
    has_absolute_entry = any(
        _is_absolute(item) for value in values for item in ([value] if isinstance(value, str) else value)
    )
    if written.get("path", "") in ("", ".") and not has_absolute_entry and read_entries(copied_path) == entries:
        return
    mapping: Any = yaml.compose(text, yaml.BaseLoader)
    for key, value in reversed(mapping.value):
        if key.value == "path" or key.value in entries:
            paths = entries.get(key.value, [""])
            replacement = json.dumps(paths[0] if len(paths) == 1 else paths, ensure_ascii=False)
            ending = "\n" if value.end_mark.column == 0 else ""
            text = f"{text[: key.end_mark.index]}: {replacement}{ending}{text[value.end_mark.index :]}"
    yield copied_path, text
