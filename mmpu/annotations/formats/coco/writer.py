"""Writing COCO JSON, and appending boxes to COCO and LVIS files."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from mmpu.annotations.classes.matching import match_class_names
from mmpu.annotations.coverage_file import (
    CoverageFile,
    CoverageGroup,
    build_coverage_file,
    get_relative_image_paths,
    inherit_unlisted_classes,
)
from mmpu.annotations.discovery.shards import AnnotationShard
from mmpu.annotations.formats.coco.reader import normalize_id, parse_file_name
from mmpu.annotations.formats.coco.schema import Image
from mmpu.annotations.formats.writing import (
    FileContents,
    NewBox,
    Splits,
    fit_to_stated_size,
    group_by_image,
    read_editable_json,
)
from mmpu.annotations.parsing.fields import parse_class_name
from mmpu.annotations.parsing.json_reader import read_json
from mmpu.annotations.report import Report
from mmpu.annotations.table import CROWD, DIFFICULT, AnnotationTable

JsonObject = dict[str, Any]
Entries = list[JsonObject] | dict[str, JsonObject]  # some files store a list as an object by id

_CONVERTED_FIELDS = {
    "annotations": {"id", "image_id", "category_id", "bbox", "area", "iscrowd", "ignore", "model_proposed"},
    "images": {"id", "file_name", "width", "height", "neg_category_ids", "not_exhaustive_category_ids"},
    "categories": {"id", "name"},
}
_EMPTY_VALUES = {b"null", b"[]", b"{}", b'""', b"0", b"false"}
_ABSOLUTE_FILE_NAME = re.compile(rb'"file_name"\s*:\s*"(\\?/|\\\\|[A-Za-z]:)')


def write_coco(splits: Splits, report: Report) -> FileContents:
    """Yield one `instances` file per split."""
    for split, table in splits.items():
        coverage = build_coverage_file(table, table.files.tolist() if table.coverage else ())
        content = build_coco_content(table) | {"mmpu": coverage}
        yield Path("annotations", f"instances_{split}.json"), msgspec.json.encode(content)


def build_coco_content(table: AnnotationTable) -> JsonObject:
    """Return the content of a COCO file, with images and annotations in the order of `table`."""
    image_ids = table.image_ids if table.image_ids.dtype.kind == "i" else np.arange(1, table.num_images + 1)
    image_rows = zip(image_ids.tolist(), table.files.tolist(), table.sizes.tolist(), strict=True)
    columns = table.repeat_per_box(image_ids), table.labels, table.boxes, table.areas, table.flags, table.model_proposed
    box_rows = zip(*(column.tolist() for column in columns), strict=True)
    return {
        "info": {},
        "images": [
            {"id": image_id, "file_name": file, "width": width, "height": height}
            for image_id, file, (width, height) in image_rows
        ],
        "categories": [{"id": category_id, "name": name} for category_id, name in enumerate(table.classes, 1)],
        "annotations": [
            {"id": annotation_id, "image_id": image_id, "category_id": label + 1, "iscrowd": int(flags & CROWD != 0)}
            | format_coco_box(box, area)
            | ({"ignore": 1} if flags & DIFFICULT else {})
            | ({"model_proposed": True} if is_proposed else {})
            for annotation_id, (image_id, label, box, area, flags, is_proposed) in enumerate(box_rows, 1)
        ],
    }


def append_coco(shard: AnnotationShard, boxes: Sequence[NewBox]) -> FileContents:
    """Yield the file of `shard` with `boxes` added. An ignore region is a crowd."""
    content = read_editable_json(shard.labels)
    content["annotations"] = content.get("annotations") or []
    annotations = _list_entries(content["annotations"])
    if shard.is_stored:
        image_by_id = {str(normalize_id(image["id"])): image for image in _list_entries(content["images"])}
        images = {new_box.image: image_by_id[str(shard.table.image_ids[new_box.image])] for new_box in boxes}
    else:
        images = _add_images(content, shard, sorted({new_box.image for new_box in boxes}))
    fitted_boxes: list[NewBox] = []
    for row, image_boxes in group_by_image(boxes).items():
        fitted, size = fit_to_stated_size(shard, image_boxes, images[row].get("width"), images[row].get("height"))
        if size:
            images[row]["width"], images[row]["height"] = size
        fitted_boxes += fitted
    labels = {new_box.label for new_box in boxes}
    category_ids = _find_or_add_categories(
        content.setdefault("categories", []), annotations, shard.table.classes, labels
    )
    shared_fields = {"segmentation": []} if annotations and "segmentation" in annotations[0] else JsonObject()
    for annotation_id, new_box in enumerate(fitted_boxes, _get_next_id(content["annotations"])):
        image, category_id = images[new_box.image], category_ids[new_box.label]
        entry = {
            "id": annotation_id,
            "image_id": image["id"],
            "category_id": category_id,
            **format_coco_box(new_box.box),
        }
        entry |= {"iscrowd": int(new_box.is_ignored), **shared_fields, "model_proposed": True}
        _add_entry(content["annotations"], entry)
        if shard.format == "lvis":  # in LVIS, a box implies that its class is exhaustively labelled in the image
            image["neg_category_ids"] = _remove_id(image.get("neg_category_ids"), category_id)
            not_exhaustive = _remove_id(image.get("not_exhaustive_category_ids"), category_id)
            image["not_exhaustive_category_ids"] = [*not_exhaustive, category_id]
    yield shard.labels, json.dumps(content)


def store_coco_coverage(shard: AnnotationShard) -> FileContents:
    """Yield the file of the stored `shard` with the coverage of `shard.table` under the key `mmpu`."""
    content = read_editable_json(shard.labels)
    images = (msgspec.convert(image, Image, strict=False) for image in _list_entries(content["images"]))
    name_by_id = {str(normalize_id(image.id)): parse_file_name(image) for image in images}
    names = [name_by_id[str(image_id)] for image_id in shard.table.image_ids.tolist()]
    stored = build_coverage_file(shard.table, names)
    if content.get("mmpu"):
        earlier, replaced_names = msgspec.convert(content["mmpu"], CoverageFile, strict=False), set(names)
        stored = inherit_unlisted_classes(stored, earlier)
        for group in earlier.coverage:
            group.files = [name for name in group.files if name not in replaced_names]
        stored.coverage += (group for group in earlier.coverage if group.files)
    yield shard.labels, json.dumps(content | {"mmpu": msgspec.to_builtins(stored)})


def relocate_coco(shards: Sequence[AnnotationShard], copies: Sequence[AnnotationShard]) -> FileContents:
    """Yield each copied file that has an absolute `file_name`, with names relative to the image directory."""
    for shard, copy in zip(shards, copies, strict=True):
        if shard.is_stored and _ABSOLUTE_FILE_NAME.search(copy.labels.read_bytes()):
            yield copy.labels, json.dumps(_make_file_names_relative(read_editable_json(copy.labels), shard))


def _make_file_names_relative(content: JsonObject, shard: AnnotationShard) -> JsonObject:
    files = get_relative_image_paths(shard.table, shard.image_directory)
    file_by_id = dict(zip(map(str, shard.table.image_ids.tolist()), files, strict=True))
    new_names = {}
    for image in _list_entries(content["images"]):
        file = file_by_id.get(str(normalize_id(image["id"])))
        if file and os.path.isabs(image.get("file_name") or ""):  # noqa: PTH117
            new_names[image["file_name"].replace("\\", "/")] = image["file_name"] = file
    for group in (content.get("mmpu") or {}).get("coverage", ()):
        group["files"] = [new_names.get(file, file) for file in group["files"]]
    return content


def find_extra_coco_fields(shard: AnnotationShard) -> Iterator[str]:
    """Yield the name of a field once for each non-empty value that conversion drops."""
    for key, value in read_json(shard.labels, dict[str, msgspec.Raw], "a COCO annotation file").items():
        if bytes(value) in _EMPTY_VALUES or key == "mmpu":
            continue
        if key not in _CONVERTED_FIELDS:
            yield key
            continue
        entries: Any = msgspec.json.decode(value, type=list[msgspec.Raw] | dict[str, msgspec.Raw])
        decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
        for fields in map(decode_fields, entries.values() if isinstance(entries, dict) else entries):
            for name, field in fields.items():
                if name not in _CONVERTED_FIELDS[key] and bytes(field) not in _EMPTY_VALUES:
                    yield f"{key}.{name}"


def format_coco_box(box: Sequence[float], area: float = np.nan) -> JsonObject:
    """Return the `bbox` and `area` of the xyxy `box`. The default `area` is that of the box."""
    width, height = round(box[2] - box[0], 6), round(box[3] - box[1], 6)
    return {"bbox": [box[0], box[1], width, height], "area": area if area > 0 else round(width * height, 6)}


def _add_images(content: JsonObject, shard: AnnotationShard, rows: list[int]) -> dict[int, JsonObject]:
    """Add entries for images that the file does not list, and store that they remain unlabelled."""
    files, images = get_relative_image_paths(shard.table, shard.image_directory), {}
    for image_id, row in enumerate(rows, _get_next_id(content["images"])):
        width, height = shard.table.sizes[row].tolist()
        images[row] = {"id": image_id, "file_name": files[row], "width": width, "height": height}
        _add_entry(content["images"], images[row])
    content["mmpu"] = content.get("mmpu") or msgspec.to_builtins(CoverageFile(1, list(shard.table.classes), []))
    content["mmpu"]["coverage"].append(msgspec.to_builtins(CoverageGroup("unlabelled", [files[row] for row in rows])))
    return images


def _find_or_add_categories(
    categories: Entries, annotations: list[JsonObject], classes: Sequence[str], labels: set[int]
) -> dict[int, Any]:
    """Return the category id of each label, adding missing ones to `categories`.

    Of categories with one name, the one in use is chosen, or else the last: Roboflow lists an unused parent first.
    """
    used_ids = {normalize_id(entry["category_id"]) for entry in annotations}
    ordered = sorted(_list_entries(categories), key=lambda category: normalize_id(category["id"]) in used_ids)
    names = [parse_class_name(category["name"], "a category name") for category in ordered]
    category_labels = match_class_names(names, classes).tolist()
    category_ids = {label: category["id"] for label, category in zip(category_labels, ordered, strict=True)}
    first_id = _get_next_id(categories)
    for category_id, label in enumerate(sorted(labels - set(category_ids)), first_id):
        category_ids[label] = category_id
        _add_entry(categories, {"id": category_id, "name": classes[label]})
    return category_ids


def _list_entries(entries: Entries) -> list[JsonObject]:
    return list(entries.values() if isinstance(entries, dict) else entries)


def _add_entry(entries: Entries, entry: JsonObject) -> None:
    if isinstance(entries, dict):
        entries[str(entry["id"])] = entry
    else:
        entries.append(entry)


def _get_next_id(entries: Entries) -> int:
    ids = [*(entry.get("id") for entry in _list_entries(entries)), *(entries if isinstance(entries, dict) else ())]
    matches = (re.fullmatch(r"\s*([0-9]{1,30})(\.0*)?\s*", str(value)) for value in ids)
    return max((int(match[1]) for match in matches if match), default=0) + 1


def _remove_id(ids: list[Any] | None, removed_id: Any) -> list[Any]:
    return [value for value in ids or () if normalize_id(value) != normalize_id(removed_id)]
