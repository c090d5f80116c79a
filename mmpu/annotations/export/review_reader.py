"""Parsing a labelling tool's export of a review into image entries, without the image files."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from mmpu.annotations.discovery.directories import list_files
from mmpu.annotations.formats.coco.layout import find_coco
from mmpu.annotations.formats.coco.reader import normalize_id
from mmpu.annotations.formats.coco.schema import Category, Id, Image
from mmpu.annotations.formats.cvat.reader import find_cvat, parse_cvat
from mmpu.annotations.formats.label_studio.reader import convert_tasks, find_label_studio
from mmpu.annotations.formats.label_studio.schema import get_image_name, read_tasks
from mmpu.annotations.formats.labelme.reader import find_labelme, list_labelme_files, parse_labelme
from mmpu.annotations.formats.tool_entries import CANDIDATE_ATTRIBUTE, ImageEntry, Shape, parse_shape_flags
from mmpu.annotations.parsing.fields import parse_class_name, parse_size, parse_text, read_file_header
from mmpu.annotations.parsing.geometry import enclose_rotated_box
from mmpu.annotations.parsing.json_reader import read_json
from mmpu.annotations.report import Report
from mmpu.errors import InputError
from mmpu.utils.progress import format_truncated_list, show_progress

_DECISIONS_KEY = re.compile(rb'"decisions"\s*:')


class _CocoAnnotation(msgspec.Struct):
    image_id: Id
    category_id: Id
    bbox: tuple[float, float, float, float]
    iscrowd: Any = None
    attributes: dict[str, Any] | None = None


class _CocoReview(msgspec.Struct):
    images: list[Image]
    categories: list[Category]
    annotations: list[_CocoAnnotation]


def is_review_export(path: Path) -> bool:
    """Return whether `path` is a labelling tool's export, as opposed to a decisions file of the review page."""
    if path.is_dir() or path.suffix.lower() in (".xml", ".zip"):
        return True
    listing = {path.parent: [path.name]}
    if not (header := read_file_header(path)).strip() or _DECISIONS_KEY.search(header):
        return False
    return any(find(listing) for find in (find_label_studio, find_labelme, find_coco))


def read_review_entries(path: Path, get_size: Callable[[str], list[int]], report: Report) -> list[ImageEntry]:
    """Return the images of the export `path`, which is a file or a directory.

    Args:
        path: The export.
        get_size: Maps an image's name in the export to its width and height.
        report: Receives the repairs.

    Raises:
        InputError: If `path` does not contain exactly one export, or that is malformed.
    """
    if path.suffix.lower() == ".zip":
        raise InputError(f"{path}: is an archive; unpack it, and pass the directory or its annotation file")
    listing = list_files(path) if path.is_dir() else {path.parent: [path.name]}
    finders = {"cvat": find_cvat, "label-studio": find_label_studio, "labelme": find_labelme, "coco": find_coco}
    exports = [(tool, export) for tool, find in finders.items() for export in find(listing)]
    if len(exports) != 1:
        names = format_truncated_list([str(export) for _, export in exports]) or "none"
        raise InputError(f"{path}: expected one CVAT, Label Studio, LabelMe or COCO export; found {names}")
    ((tool, export),) = exports
    if tool == "cvat":
        return parse_cvat(export, report).entries
    if tool == "labelme":
        paths = list_labelme_files(export, listing[export])
        return [parse_labelme(file, report) for file in show_progress(paths, "Reading")]
    if tool == "coco":
        return _read_coco_entries(export)
    tasks = read_tasks(export)
    sizes = [get_size(get_image_name(task, f"{export}, task {index}")) for index, task in enumerate(tasks, 1)]
    return convert_tasks(tasks, export, sizes, Report())  # unsubmitted tasks are reported as not reviewed


def _read_coco_entries(path: Path) -> list[ImageEntry]:
    content = read_json(path, _CocoReview, "a COCO annotation file")
    names = {normalize_id(item.id): parse_class_name(item.name, f"{path}: a category") for item in content.categories}
    entries = {
        normalize_id(image.id): ImageEntry(
            parse_text(image.file_name, f"{path}: the file_name of image {image.id}").replace("\\", "/"),
            (parse_size(image.width), parse_size(image.height)),
        )
        for image in content.images
    }
    if len(entries) < len(content.images):
        raise InputError(f"{path}: several images have one id, so their boxes cannot be told apart")
    for index, annotation in enumerate(content.annotations):
        location, attributes = f"{path}, annotations[{index}]", annotation.attributes or {}
        entry, name = entries.get(normalize_id(annotation.image_id)), names.get(normalize_id(annotation.category_id))
        if entry is None or name is None:
            ids = f"image_id {annotation.image_id!r} or category_id {annotation.category_id!r}"
            raise InputError(f"{location}: its {ids} is not listed in the file")
        x, y, width, height = annotation.bbox
        box = enclose_rotated_box((x, y, x + width, y + height), parse_size(attributes.get("rotation")))
        flags = parse_shape_flags(attributes | {"iscrowd": annotation.iscrowd})
        entry.shapes.append(Shape(name, box, flags, location, str(attributes.get(CANDIDATE_ATTRIBUTE) or "")))
    return list(entries.values())
