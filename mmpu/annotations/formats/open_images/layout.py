"""Recognising Open Images box files in a data set, and reading them with their class names and images."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from mmpu.annotations.discovery.directories import (
    Listing,
    find_files_by_suffix,
    list_directory_if_readable,
    require_image_directory,
)
from mmpu.annotations.discovery.shards import AnnotationShard, ReaderOptions
from mmpu.annotations.formats.open_images.file_names import find_class_file, find_image_shards, find_label_file
from mmpu.annotations.formats.open_images.reader import read_open_images
from mmpu.annotations.parsing.fields import read_file_header
from mmpu.errors import InputError

_CLASS_FILE_NAME = re.compile(r".*class(es|.descriptions).*\.csv", re.IGNORECASE)


def find_open_images(listing: Listing) -> list[Path]:
    """Return the box files. Those of relationships and masks have columns such as XMin1 and BoxXMin instead."""
    headers = {path: read_file_header(path).lower() for path in find_files_by_suffix(listing, ".csv")}
    paths = (path for path, header in headers.items() if b"imageid" in header and re.search(rb"\bxmin\b", header))
    return sorted({*paths, *find_files_by_suffix(listing, "annotations-bbox.csv")})


def read_open_images_shards(
    path: Path, split: str | None, listing: Listing, options: ReaderOptions
) -> Iterator[AnnotationShard]:
    """Read the box file `path` as the one shard of `split`."""
    class_file = _find_class_file(path)
    if split == "train" and find_image_shards(path.parent / "train")[1]:
        images = path.parent / "train"
    else:
        _, columns, rows = read_box_file_header(path)
        id_column = columns.index("imageid")
        ids = dict.fromkeys(row[id_column].strip() for row in rows if len(row) > id_column)
        images = require_image_directory(path, [f"{image_id}.jpg" for image_id in ids], listing)
    table = read_open_images(path, class_file, images, options.classes, skip_unlisted=options.skip_unlisted)
    companions = (class_file, *filter(None, [find_label_file(path)]))
    yield AnnotationShard("open_images", split, path, table.image_root, table, companions, class_file=class_file)


def read_box_file_header(path: Path) -> tuple[str, list[str], list[list[str]]]:
    """Return the delimiter, the column names in lower case, and the first rows."""
    lines = read_file_header(path).decode("utf-8-sig", "replace").splitlines()
    for index, line in enumerate(lines):
        delimiter = max(",;\t", key=line.count)
        rows = csv.reader(lines[index:], delimiter=delimiter, skipinitialspace=True)
        if "imageid" in line.lower() and "imageid" in (columns := [cell.strip().lower() for cell in next(rows)]):
            return delimiter, columns, list(rows)
    raise InputError(f"{path}: not an Open Images box file: it has no ImageID column")


def _find_class_file(box_file: Path) -> Path:
    for directory in box_file.parent, box_file.parent.parent / "metadata", box_file.parent.parent:
        paths = (
            directory / name for name in list_directory_if_readable(directory)[0] if _CLASS_FILE_NAME.fullmatch(name)
        )
        if path := find_class_file(directory) or next(paths, None):
            return path
    raise InputError(f"{box_file}: found no class-descriptions.csv, with a label and a name on each line, beside it")
