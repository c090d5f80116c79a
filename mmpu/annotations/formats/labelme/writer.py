"""Writing LabelMe JSON, and appending boxes to it."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mmpu.annotations.coverage_file import find_unlabelled_images
from mmpu.annotations.discovery.shards import AnnotationShard
from mmpu.annotations.formats.labelme.reader import LabelMeFile
from mmpu.annotations.formats.tool_entries import (
    CANDIDATE_ATTRIBUTE,
    FLAG_BY_ATTRIBUTE,
    ImageEntry,
    Shape,
    convert_new_boxes,
    iter_image_entries,
)
from mmpu.annotations.formats.writing import (
    FileContents,
    NewBox,
    Splits,
    fit_to_stated_size,
    format_edited_json,
    format_json,
    group_by_image,
    read_editable_json,
    write_coverage_file,
)
from mmpu.annotations.parsing.json_reader import read_json
from mmpu.annotations.report import Report
from mmpu.errors import InputError
from mmpu.utils.progress import show_progress

_FILE_VERSION = "5.0.1"  # a release that writes these keys


def write_labelme(splits: Splits, report: Report) -> FileContents:
    """Yield one JSON file beside each labelled image, and the coverage file."""
    tables = list(splits.values())
    # A directory without any JSON file would not be recognised as a split.
    omit_unlabelled = not any(find_unlabelled_images(table).all() for table in tables)
    for table in tables:
        for entry in show_progress(list(iter_image_entries(table)), "Writing"):
            if entry.is_labelled or not omit_unlabelled:
                yield (table.image_root / entry.name).with_suffix(".json"), format_json(build_labelme_content(entry))
    yield from write_coverage_file(tables, omit_unlabelled=omit_unlabelled)


def build_labelme_content(entry: ImageEntry) -> dict[str, Any]:
    """Return the content of the LabelMe file of `entry`, whose name becomes `imagePath`."""
    width, height = entry.size
    content = {"version": _FILE_VERSION, "flags": {}, "shapes": list(map(_build_shape, entry.shapes))}
    return content | {"imagePath": entry.name, "imageData": None, "imageHeight": height, "imageWidth": width}


def append_labelme(shard: AnnotationShard, boxes: Sequence[NewBox]) -> FileContents:
    """Yield the JSON file of each image of `boxes` with those boxes added."""
    table = shard.table
    for row, image_boxes in show_progress(group_by_image(boxes).items(), "Adding boxes"):
        if shard.is_stored:
            path = shard.labels / table.image_ids[row]
            content = read_editable_json(path)
        else:
            path = shard.labels / f"{Path(table.files[row]).stem}.json"
            if path.exists():
                raise InputError(f"{table.files[row]}: {path.name} belongs to another image; rename one of the images")
            content = build_labelme_content(ImageEntry(_get_image_path(shard, row), table.sizes[row].tolist()))
        fitted, size = fit_to_stated_size(shard, image_boxes, content.get("imageWidth"), content.get("imageHeight"))
        if size:
            content["imageWidth"], content["imageHeight"] = size
        content["shapes"] += map(_build_shape, convert_new_boxes(fitted, table.classes))
        yield path, format_edited_json(content)


def relocate_labelme(shards: Sequence[AnnotationShard], copies: Sequence[AnnotationShard]) -> FileContents:
    """Yield each copied file whose `imagePath` is absolute, with a relative one."""
    for shard, copy in zip(shards, copies, strict=True):
        for row, name in enumerate(shard.table.image_ids.tolist() if shard.is_stored else ()):
            content = read_editable_json(copy.labels / name)
            if os.path.isabs(content.get("imagePath") or ""):  # noqa: PTH117
                yield copy.labels / name, format_edited_json(content | {"imagePath": _get_image_path(shard, row)})


def find_extra_labelme_fields(shard: AnnotationShard) -> Iterator[str]:
    """Yield a name once for each shape, group or flag that conversion drops or reduces to a box."""
    for name in show_progress(shard.label_files, "Checking fields"):
        content = read_json(shard.labels / name, LabelMeFile, "a LabelMe file")
        yield from (f"flags.{flag}" for flag, value in (content.flags or {}).items() if value)
        for shape in content.shapes:
            if shape.shape_type != "rectangle":
                yield f"shapes of type {shape.shape_type or 'polygon'}"
            if shape.group_id is not None:
                yield "shapes.group_id"
            if shape.description:
                yield "shapes.description"
            flags = (flag for flag, value in (shape.flags or {}).items() if value)
            yield from (f"shapes.flags.{flag}" for flag in flags if flag not in FLAG_BY_ATTRIBUTE)


def _get_image_path(shard: AnnotationShard, row: int) -> str:
    return Path(os.path.relpath(shard.table.image_root / shard.table.files[row], shard.labels)).as_posix()


def _build_shape(shape: Shape) -> dict[str, Any]:
    return {
        "label": shape.name,
        "points": [shape.box[:2], shape.box[2:]],
        "group_id": None,
        "description": "" if shape.score is None else f"model-proposed, score {shape.score:.3g}",
        "shape_type": "rectangle",
        "flags": dict.fromkeys(shape.list_flag_attributes(), True),
    } | ({CANDIDATE_ATTRIBUTE: shape.candidate} if shape.candidate else {})
