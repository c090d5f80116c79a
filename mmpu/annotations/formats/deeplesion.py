"""The reader for DeepLesion: one row of `DL_info.csv` per lesion, with pixel indices that start at 1."""

import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from mmpu.annotations.formats.raw_annotations import RawAnnotations
from mmpu.annotations.formats.validation import build_table
from mmpu.annotations.parsing.csv_reader import CsvColumns
from mmpu.annotations.parsing.fields import parse_flag, parse_number, parse_text
from mmpu.annotations.parsing.file_finder import find_images
from mmpu.annotations.report import Report
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError

INFO_FILE = "DL_info.csv"
MIN_SLICE_INTERVAL = 0.001  # millimetres; the loader visits every slice within context_mm

_SPLIT_CODES = {"train": 1, "val": 2, "test": 3}
_KEY_SLICE_NAME = re.compile(r"(\d+_\d+_\d+_\d+)\.png", re.IGNORECASE)  # patient, study, series, slice


def read_deeplesion(
    root: str | os.PathLike[str],
    split: str = "train",
    classes: Sequence[str] | None = None,
    *,
    keep_noisy: bool = False,
    skip_unlisted: bool = False,
    check_images: bool = True,
) -> AnnotationTable:
    """Read the key slices of one official split, with the single class "lesion".

    Args:
        root: The directory with `DL_info.csv` and `Images_png`.
        split: "train", "val" or "test".
        classes: The class names in label order.
        keep_noisy: Whether to keep the boxes that are marked `Possibly_noisy`.
        skip_unlisted: Whether to leave out the boxes of other classes instead of raising an error.
        check_images: If False, the stated file names and sizes are trusted.
    """
    if split not in _SPLIT_CODES:
        raise InputError(f"DeepLesion's split must be train, val or test, not {split!r}")
    path = Path(root) / INFO_FILE
    rows = CsvColumns(path, ("File_name", "Bounding_boxes", "Possibly_noisy", "Image_size", "Train_Val_Test"))
    image_ids, box_images = rows.factorize("File_name", _parse_slice_id)
    is_noisy = rows.parse_column("Possibly_noisy", parse_flag)
    raw = RawAnnotations(
        source=path,
        image_root=Path(root) / "Images_png",
        image_ids=image_ids,
        files=["{}/{}.png".format(*image_id.rsplit("_", 1)) for image_id in image_ids],
        sizes=_get_slice_values(
            rows, box_images, "Image_size", rows.parse_column("Image_size", partial(_parse_numbers, 2))
        ),
        box_images=box_images,
        corners=rows.parse_column("Bounding_boxes", partial(_parse_numbers, 4)),
        names=["lesion"],
        name_indices=np.zeros(len(box_images), np.int64),
        default_classes=["lesion"],
        flags=np.zeros(len(box_images), np.uint8),
        areas=np.full(len(box_images), np.nan),
        format_box_location=lambda box: f"{path}, line {rows.lines[box]} ({image_ids[box_images[box]]})",
        report=Report(),
        first_pixel=1,
    )
    splits = _get_slice_values(rows, box_images, "Train_Val_Test", rows.parse_column("Train_Val_Test", _parse_split))
    in_split = (splits == _SPLIT_CODES[split])[box_images]
    is_trusted = ~is_noisy | keep_noisy
    raw.report_boxes("possibly noisy boxes, left out", in_split & ~is_trusted)
    raw = raw.select_boxes(in_split & is_trusted)
    if not len(raw.box_images):
        raise InputError(f"{path}: has no lesion in the {split} split")
    # A slice whose only box is noisy is left out too, since it shows a lesion and is no negative example.
    raw = raw.select_images(np.bincount(raw.box_images, minlength=len(image_ids)) > 0)
    if check_images:
        raw.files = find_images(raw.files, raw.image_root, path, raw.report)
    return build_table(raw, classes, skip_unlisted, check_images)


def read_slice_intervals(root: str | os.PathLike[str]) -> dict[str, float]:
    """Return the distance in millimetres between the slices of each scan, by the image id of its key slice."""
    rows = CsvColumns(Path(root) / INFO_FILE, ("File_name", "Spacing_mm_px_"))
    image_ids, box_images = rows.factorize("File_name", _parse_slice_id)
    intervals = rows.parse_column("Spacing_mm_px_", _parse_slice_interval)
    return dict(zip(image_ids, _get_slice_values(rows, box_images, "Spacing_mm_px_", intervals).tolist(), strict=True))


def _get_slice_values(rows: CsvColumns, box_images: np.ndarray, column: str, values: np.ndarray) -> np.ndarray:
    """Return one of `values` per slice, and raise an InputError if the rows of a slice disagree."""
    _, first_rows = np.unique(box_images, return_index=True)
    conflicts = np.argwhere(values != values[first_rows][box_images])
    if len(conflicts):
        row = conflicts[0, 0]
        raise InputError(
            f"{rows.path}, line {rows.lines[row]}: {column} differs from line "
            f"{rows.lines[first_rows[box_images[row]]]}, which is about the same slice"
        )
    return values[first_rows]


def _parse_slice_id(cell: str | None, location: str) -> str:
    name = _KEY_SLICE_NAME.fullmatch(parse_text(cell, location))
    if name is None:
        raise InputError(f"{location} is {cell!r}; write a name such as 000001_01_01_109.png")
    return name[1]


def _parse_numbers(count: int, cell: str | None, location: str) -> tuple[float, ...]:
    cells = parse_text(cell, location).split(",")
    if len(cells) != count:
        raise InputError(f"{location} is {cell!r}; write {count} numbers with commas between them")
    return tuple(parse_number(text, f"a value of {location}") for text in cells)


def _parse_slice_interval(cell: str | None, location: str) -> float:
    interval = _parse_numbers(3, cell, location)[2]
    if interval < MIN_SLICE_INTERVAL:
        raise InputError(f"{location} is {cell!r}; slices must lie {MIN_SLICE_INTERVAL} mm apart or more")
    return interval


def _parse_split(cell: str | None, location: str) -> float:
    code = parse_number(parse_text(cell, location), location)
    if code not in _SPLIT_CODES.values():
        raise InputError(f"{location} is {cell!r}; write 1 for train, 2 for val or 3 for test")
    return code
