"""The reader for Open Images: one CSV row per box, with corners as fractions of the image size."""

import csv
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np

from mmpu.annotations.cache import load_cached_table
from mmpu.annotations.formats.open_images.file_names import find_image_shards, find_label_file
from mmpu.annotations.formats.open_images.image_labels import read_verified_labels
from mmpu.annotations.formats.raw_annotations import RawAnnotations
from mmpu.annotations.formats.validation import build_table
from mmpu.annotations.parsing.csv_reader import CsvColumns
from mmpu.annotations.parsing.fields import normalize_name, parse_class_name, parse_flag, parse_text, read_lines
from mmpu.annotations.parsing.file_finder import find_images
from mmpu.annotations.parsing.image_header import read_oriented_size
from mmpu.annotations.report import Report
from mmpu.annotations.sampling.subset import CommonClassSubset
from mmpu.annotations.table import CROWD, AnnotationTable
from mmpu.errors import InputError
from mmpu.utils.progress import map_files

_CORNERS = ("XMin", "YMin", "XMax", "YMax")
_CLASS_FILE_HEADERS = ("labelname", "label")  # the first releases have no header
_MAX_ID_LENGTH = 250  # a file name's limit, less ".jpg"
_MAX_OVERSHOOT = 0.5  # of the image size; a corner further out cannot be a fraction


def read_open_images(
    box_file: str | os.PathLike[str],
    class_file: str | os.PathLike[str],
    image_root: str | os.PathLike[str],
    classes: Sequence[str] | None = None,
    *,
    subset: CommonClassSubset | None = None,
    split: str = "train",
    label_file: str | os.PathLike[str] | Literal[False] | None = None,
    skip_unlisted: bool = False,
    check_images: bool = True,
) -> AnnotationTable:
    """Read an Open Images box file. A large table is cached.

    Args:
        box_file: The CSV file of boxes.
        class_file: A CSV file with a label and a name per line.
        image_root: The directory of `<ImageID>.jpg`, such as `train`. The images can also be in `train_0` to
            `train_f`, beside it or inside it, as the archives unpack.
        classes: The class names in label order. The default is the order of `class_file`.
        subset: Read only this subset's `split`. No other image has to exist.
        split: `train`, `val` or `test` of `subset`.
        label_file: The verified image-level labels, which become the table's coverage. The default is the published
            file beside `box_file`, if there is one. False reads none.
        skip_unlisted: Leave out the boxes of classes that are not in `classes`.
        check_images: Search for images that are not under their exact name. The box file has no image sizes, so every
            image's header is read in either case.

    Raises:
        InputError: A file is missing or invalid.
    """
    box_file, class_file, image_directory = Path(box_file), Path(class_file), Path(image_root)
    image_root, shards = find_image_shards(image_directory)
    label_file = find_label_file(box_file) if label_file is None else label_file
    label_files = [Path(label_file)] if label_file else []

    def read_table() -> AnnotationTable:
        class_names = read_open_images_class_names(class_file)
        raw = _read_fractions(box_file, class_file, class_names, image_root)
        if subset is not None:
            raw = _cut_subset(raw, subset, split)
        if shards:
            raw.files = _locate_in_shards(raw.files, image_root, shards, image_directory)
        _scale_to_pixels(raw, check_images)
        table = build_table(raw, classes, skip_unlisted, check_images=False)
        del raw  # as large as the table
        return (
            replace(table, coverage=read_verified_labels(label_files[0], table, class_names)) if label_files else table
        )

    settings = {
        "classes": classes if classes is None or isinstance(classes, str) else list(classes),
        "subset": subset and (subset, split),
        "skip_unlisted": skip_unlisted,
        "check_images": check_images,
        "shards": shards,
    }
    table = load_cached_table(
        read_table, [box_file, class_file, *label_files], image_root, settings, watch_images=check_images
    )
    return replace(table, areas=np.broadcast_to(np.nan, table.num_boxes))  # a view takes no memory


def _locate_in_shards(files: Sequence[str], root: Path, shards: list[str], image_directory: Path) -> list[str]:
    """Return each file's path relative to `root`. A file that is in no shard is expected in `image_directory`."""
    shard_by_file = {entry.name: shard for shard in shards for entry in os.scandir(root / shard)}
    default_prefix = "" if image_directory == root else f"{image_directory.name}/"
    return [f"{shard_by_file[file]}/{file}" if file in shard_by_file else default_prefix + file for file in files]


def _scale_to_pixels(raw: RawAnnotations, check_images: bool) -> None:
    prefix = os.path.join(raw.image_root, "")  # noqa: PTH118  # a Path for each image would add a fifth

    def read_sizes() -> np.ndarray:
        sizes = map_files(lambda file: read_oriented_size(prefix + file), raw.files, "Sizing images")
        return np.fromiter(chain.from_iterable(sizes), np.int32).reshape(-1, 2)

    try:
        raw.sizes = read_sizes()
    except InputError:
        if not check_images:
            raise
        raw.files = find_images(raw.files, raw.image_root, raw.source, raw.report)
        raw.sizes = read_sizes()
    raw.corners *= np.tile(raw.sizes, 2)[raw.box_images]


def _read_fractions(box_file: Path, class_file: Path, class_names: dict[str, str], image_root: Path) -> RawAnnotations:
    """Return raw annotations in which every image has the size 1 x 1."""
    indices = {name: index for index, name in enumerate(dict.fromkeys(class_names.values()))}
    names = list(indices)

    def parse_name_index(cell: object, location: str) -> int:
        label = parse_text(cell, location)
        if label not in class_names:
            raise InputError(f"{location} {label!r} is not in {class_file}")
        return indices[class_names[label]]

    rows = CsvColumns(box_file, text_columns=("ImageID", "LabelName"), numeric_columns=(*_CORNERS, "IsGroupOf"))
    lines = rows.lines  # the closure below keeps these alive, not the parsed file
    image_ids, box_images = rows.factorize("ImageID", _parse_image_id)
    corners = np.column_stack([rows.parse_numbers(name) for name in _CORNERS])
    is_out_of_range = (corners < -_MAX_OVERSHOOT) | (corners > 1 + _MAX_OVERSHOOT)
    if is_out_of_range.any():
        box, corner = np.argwhere(is_out_of_range)[0]
        raise InputError(
            f"{box_file}, line {lines[box]}: {_CORNERS[corner]} is {corners[box, corner]:g}; "
            "this format takes fractions of the image size, from 0 to 1"
        )
    return RawAnnotations(
        source=box_file,
        image_root=image_root,
        image_ids=image_ids,
        files=[f"{image_id}.jpg" for image_id in image_ids],
        sizes=np.ones((len(image_ids), 2)),
        box_images=box_images,
        corners=corners,
        names=names,
        name_indices=rows.parse_column("LabelName", parse_name_index),
        default_classes=names,
        flags=rows.parse_column("IsGroupOf", _parse_group_flag).astype(np.uint8) * CROWD,
        areas=np.broadcast_to(np.nan, len(lines)),
        format_box_location=lambda box: f"{box_file}, line {lines[box]}",
        report=Report(),
    )


def _parse_image_id(cell: object, location: str) -> str:
    image_id = parse_text(cell, location)
    if len(image_id) > _MAX_ID_LENGTH:
        raise InputError(f"{location} is longer than the limit of {_MAX_ID_LENGTH} characters")
    return image_id


def _parse_group_flag(cell: object, location: str) -> bool:
    """Parse IsGroupOf. -1 marks a box whose attributes were not annotated. An empty cell means a truncated row."""
    text = parse_text(cell, location)
    return text not in ("-1", "-1.0") and parse_flag(text, location)


def read_open_images_class_names(path: Path) -> dict[str, str]:
    """Return the name of each label, such as "Tortoise" for "/m/011k07". Commas, semicolons or tabs separate them.

    Raises:
        InputError: A line does not have two cells, or a label has two names.
    """
    names: dict[str, str] = {}
    lines = read_lines(path)
    # Labels contain no delimiter, so the first one in the file is the file's.
    delimiter = next((character for line in lines.values() for character in line if character in ",;\t"), ",")
    for line_number, line in lines.items():
        location = f"{path}, line {line_number}"
        try:
            row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{location}: cannot be read as CSV: {error}") from error
        cells = [" ".join(cell.split()) for cell in row]
        if not any(cells) or normalize_name(cells[0]) in _CLASS_FILE_HEADERS:
            continue
        if len(cells) < 2 or any(cells[2:]):
            raise InputError(f"{location}: write a label, a comma and a name, as in /m/011k07,Tortoise")
        label, name = (
            parse_text(cells[0], f"{location}: the label"),
            parse_class_name(cells[1], f"{location}: the name"),
        )
        if names.setdefault(label, name) != name:
            raise InputError(f"{location}: the label {label} is both {names[label]!r} and {name!r}")
    return names


def _cut_subset(raw: RawAnnotations, subset: CommonClassSubset, split: str) -> RawAnnotations:
    """Select the subset before any image is opened, because it needs only a twelfth of the training set's images."""
    full_table = AnnotationTable.from_rows(
        classes=tuple(raw.names),
        image_ids=raw.image_ids,
        files=raw.files,
        sizes=raw.sizes,
        box_images=raw.box_images,
        boxes=raw.corners,
        labels=raw.name_indices,
        flags=raw.flags,
    )
    try:
        selected = subset.apply(full_table, split)
    except InputError as error:
        raise InputError(f"{raw.source}: {error}") from error
    selected_ids = set(selected.image_ids.tolist())
    raw = raw.select_images(np.array([image_id in selected_ids for image_id in raw.image_ids]))
    is_common = np.isin(raw.names, selected.classes)[raw.name_indices]
    raw.report_boxes("boxes of classes outside the subset, left out", ~is_common)
    return replace(raw.select_boxes(is_common), default_classes=list(selected.classes))
