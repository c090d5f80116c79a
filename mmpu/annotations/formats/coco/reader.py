"""The reader for COCO JSON, including LVIS."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from mmpu.annotations.discovery.shards import ReaderOptions
from mmpu.annotations.formats.coco.columns import format_annotation_location, read_columns
from mmpu.annotations.formats.coco.coverage import CocoCoverageInfo
from mmpu.annotations.formats.coco.schema import (
    Annotation,
    Category,
    Id,
    Image,
    get_file_name,
    is_federated,
    read_coco_json,
)
from mmpu.annotations.formats.raw_annotations import RawAnnotations
from mmpu.annotations.formats.validation import SizeMismatch, build_table
from mmpu.annotations.parsing.fields import parse_class_name, parse_size, parse_text
from mmpu.annotations.parsing.file_finder import find_images
from mmpu.annotations.report import Report
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError

_INTEGER = re.compile(r"(-?[0-9]{1,18})(\.0*)?")
_UNKNOWN_IMAGE = -1

FindImageRoot = Callable[[list[str]], Path | None]
"""Maps the file names to the directory that holds them, or to None to trust the names and sizes."""


def read_coco(
    path: str | os.PathLike[str],
    image_root: str | os.PathLike[str] | None = None,
    classes: Sequence[str] | None = None,
    *,
    skip_unlisted: bool = False,
    check_images: bool = True,
    size_mismatch: SizeMismatch = "refuse",
) -> AnnotationTable:
    """Read a COCO or LVIS file.

    Args:
        path: The JSON file.
        image_root: The directory that the file names start from, by default that of `path`.
        classes: The class names in label order, by default the file's categories in order of id.
        skip_unlisted: Whether to leave out the boxes of other classes instead of raising an error.
        check_images: If False, the stated names and sizes are trusted, and only images without a size are opened.
        size_mismatch: "refuse", "scale" or "keep", for the boxes of an image that differs from its stated size.

    Raises:
        InputError: If the file or its images cannot be read unambiguously.
    """
    path = Path(path)
    root = path.parent if image_root is None else Path(image_root)
    options = ReaderOptions(classes, skip_unlisted, size_mismatch=size_mismatch)
    raw, coverage_info, _ = _read_raw_annotations(path, lambda _: root if check_images else None, None, options)
    table = build_table(replace(raw, image_root=root), classes, skip_unlisted, check_images, size_mismatch)
    return coverage_info.apply_coverage(table, raw)


def read_coco_with_image_search(
    path: Path, find_image_root: FindImageRoot, data_root: Path, options: ReaderOptions
) -> tuple[AnnotationTable, bool]:
    """Return the table of a file in the data set at `data_root`, and whether it has LVIS's lists."""
    raw, coverage_info, has_images = _read_raw_annotations(path, find_image_root, data_root, options)
    table = build_table(raw, options.classes, options.skip_unlisted, has_images, options.size_mismatch)
    return coverage_info.apply_coverage(table, raw), bool(coverage_info.federated_images)


def normalize_id(value: Id) -> int | str:
    """Return one value for the ids 7, 7.0, "7" and "007"."""
    if type(value) is int and abs(value) < 10**18:
        return value
    text = parse_text(value, "an id")
    match = _INTEGER.fullmatch(text)
    return int(match[1]) if match else text


def parse_file_name(image: Image) -> str:
    """Return the file name of `image` with forward slashes, as the stored coverage spells it."""
    return parse_text(get_file_name(image), "file_name").replace("\\", "/")


def _read_raw_annotations(
    path: Path, find_image_root: FindImageRoot, data_root: Path | None, options: ReaderOptions
) -> tuple[RawAnnotations, CocoCoverageInfo, bool]:
    """Parse the file in a function of its own, so that its content is freed before the table is built."""
    content, report = read_coco_json(path), Report()
    # An empty list is ambiguous: mmpu's own files state their coverage, and the user may call the images background.
    is_empty_labelled = content.mmpu is not None or options.empty_labels == "background"
    is_unlabelled = content.annotations is None or not (content.annotations or is_empty_labelled)
    if is_unlabelled:
        report.add("files with no `annotations`, read as unlabelled", [str(path)])
    images, image_rows = _merge_repeated_images(content.images, path, report)
    categories = _merge_repeated_categories(content.categories, path)
    category_rows = {category.id: row for row, category in enumerate(categories)}

    def get_image_row(value: Id) -> int:
        return image_rows.get(normalize_id(value), _UNKNOWN_IMAGE)

    def get_category_row(value: Id) -> int:
        if normalize_id(value) not in category_rows:
            raise InputError(f"category_id {value!r} is not in `categories`")
        return category_rows[normalize_id(value)]

    texts = content.annotations or []
    columns = read_columns(texts, get_image_row, get_category_row, path, report)
    box_images, name_indices = columns.images, columns.categories
    has_image = box_images != _UNKNOWN_IMAGE
    if len(has_image) and not has_image.any():
        first = msgspec.json.decode(texts[0], type=Annotation, strict=False)
        location = format_annotation_location(path, 0)
        raise InputError(f"{location}: image_id {first.image_id!r} is not in `images`, nor is any")
    texts.clear()  # frees the bytes of the file
    orphans = np.flatnonzero(~has_image).tolist()
    report.add("boxes of unlisted images, left out", (format_annotation_location(path, index) for index in orphans))
    usable_indices = np.flatnonzero(has_image & columns.has_box)
    rows = slice(None) if len(usable_indices) == len(has_image) else usable_indices  # a slice copies nothing

    names = [str(category.name) for category in categories]
    files: list[Any] = [image.file_name for image in images]
    image_ids: list[Any] = [image.id for image in images]

    def format_box_location(box: int) -> str:
        index = int(usable_indices[box])
        return f"{format_annotation_location(path, index)} ({names[name_indices[index]]} in {files[box_images[index]]})"

    coverage_info = CocoCoverageInfo(content.mmpu, files, is_unlabelled)
    for image in filter(is_federated, content.images):
        try:
            id_lists = image.neg_category_ids or (), image.not_exhaustive_category_ids or ()
            coverage_info.add_federated_image(image_rows[image.id], *([*map(get_category_row, x)] for x in id_lists))
        except InputError as error:
            raise InputError(f"{path}, image {image.id}: {error}") from error

    image_root = find_image_root(files) if files else None
    raw = RawAnnotations(
        source=path,
        image_root=image_root or path.parent,
        image_ids=image_ids if all(type(value) is int for value in image_ids) else list(map(str, image_ids)),
        files=find_images(files, image_root, path, report, data_root) if image_root else files,
        sizes=np.array([(parse_size(image.width), parse_size(image.height)) for image in images], np.float64),
        box_images=box_images[rows],
        corners=columns.corners[rows],
        names=names,
        name_indices=name_indices[rows],
        default_classes=_select_default_classes(categories, used_rows=set(np.unique(name_indices).tolist())),
        flags=columns.flags[rows],
        areas=columns.areas[rows],
        format_box_location=format_box_location,
        report=report,
    )
    return raw, coverage_info, image_root is not None


def _merge_repeated_images(entries: list[Image], path: Path, report: Report) -> tuple[list[Image], dict[Id, int]]:
    """Return one entry per file, and the index among them of each image id."""
    images: list[Image] = []
    row_by_id: dict[Id, int] = {}
    row_by_file: dict[str, int] = {}
    for index, image in enumerate(entries):
        try:
            image.id = normalize_id(image.id)
            image.file_name = parse_file_name(image)
        except InputError as error:
            raise InputError(f"{path}, images[{index}]: {error}") from error
        row = row_by_file.setdefault(image.file_name, len(images))
        if row_by_id.setdefault(image.id, row) != row:
            raise InputError(
                f"{path}, images[{index}]: image id {image.id} belongs to both "
                f"{images[row_by_id[image.id]].file_name} and {image.file_name}, so their boxes cannot be told apart"
            )
        if row == len(images):
            images.append(image)
        else:
            report.add("images listed more than once, merged", [image.file_name])
    return images, row_by_id


def _merge_repeated_categories(entries: list[Category], path: Path) -> list[Category]:
    """Return one entry per id, sorted by id so that the classes do not depend on the order of the file."""
    category_by_id: dict[Id, Category] = {}
    for index, category in enumerate(entries):
        location = f"{path}, categories[{index}]"
        category.id = normalize_id(parse_text(category.id, f"{location}: id"))
        category.name = parse_class_name(category.name, f"{location}: name")
        first = category_by_id.setdefault(category.id, category)
        if first.name != category.name:
            raise InputError(f"{location}: category id {category.id} is both {first.name!r} and {category.name!r}")
    return sorted(category_by_id.values(), key=lambda category: (isinstance(category.id, str), category.id))


def _select_default_classes(categories: list[Category], used_rows: set[int]) -> list[str]:
    """Return the name of every category except an unused parent, such as the one that Roboflow puts first."""
    parents = {category.supercategory for category in categories}
    names = (
        str(category.name)
        for row, category in enumerate(categories)
        if row in used_rows or category.name not in parents or category.name == category.supercategory
    )
    return list(dict.fromkeys(names))
