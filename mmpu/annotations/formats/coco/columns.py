"""The annotations of a COCO file as columns. They are parsed in batches, since objects take ten times the memory."""

import re
from collections.abc import Callable
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mmpu.annotations.formats.coco.schema import Annotation, Id
from mmpu.annotations.formats.coco.segmentation import compute_segmentation_box
from mmpu.annotations.formats.tool_entries import parse_shape_flags
from mmpu.annotations.parsing.fields import parse_flag, parse_number, parse_size
from mmpu.annotations.parsing.geometry import enclose_rotated_box
from mmpu.annotations.report import Report
from mmpu.annotations.table import CROWD, DIFFICULT, MODEL_PROPOSED
from mmpu.errors import InputError

_BATCH_SIZE = 4096
_DECODER = msgspec.json.Decoder(list[Annotation], strict=False)
_CORNER_MODES = (0, "0", "XYXY_ABS", "BoxMode.XYXY_ABS")
_SIZE_MODES = (None, 1, "1", "XYWH_ABS", "BoxMode.XYWH_ABS")
_FLAG_BITS = {"iscrowd": CROWD, "ignore": DIFFICULT, "model_proposed": MODEL_PROPOSED}


class AnnotationColumns(NamedTuple):
    """One row for each of A annotations."""

    images: np.ndarray
    categories: np.ndarray
    flags: np.ndarray
    areas: np.ndarray  # NaN where none is given
    corners: np.ndarray  # (A, 4) xyxy
    has_box: np.ndarray


def format_annotation_location(path: Path, index: int) -> str:
    """Return the location of annotation `index` for a message."""
    return f"{path}, annotations[{index}]"


def read_columns(
    texts: list[msgspec.Raw],
    get_image_row: Callable[[Id], int],
    get_category_row: Callable[[Id], int],
    path: Path,
    report: Report,
) -> AnnotationColumns:
    """Parse the JSON text of each annotation.

    Args:
        texts: The entries of `annotations`.
        get_image_row: Maps an image id to the value for the `images` column.
        get_category_row: Maps a category id to the value for the `categories` column.
        path: The file, for messages.
        report: Receives each box that is missing, or is derived from other geometry.
    """
    count, scored_count = len(texts), 0
    images, categories, flags = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.uint8)
    areas, corners, has_box = np.empty(count), np.empty((count, 4)), np.ones(count, bool)
    convert_categories = _FieldConverter("category_id", get_category_row)
    convert_images = _FieldConverter("image_id", get_image_row)
    flag_converters = [_create_flag_converter(name, bit) for name, bit in _FLAG_BITS.items()]
    for start in range(0, count, _BATCH_SIZE):
        rows = slice(start, start + _BATCH_SIZE)
        batch = _decode_batch(texts[rows], start, path)
        categories[rows], images[rows] = convert_categories(batch, start, path), convert_images(batch, start, path)
        flags[rows] = sum(convert(batch, start, path) for convert in flag_converters)
        for row, item in enumerate(batch, start):
            if type(item.attributes) is dict:  # CVAT and Datumaro store flags such as `difficult` there
                flags[row] |= parse_shape_flags(item.attributes)
        areas[rows] = [item.area if type(item.area) is float else parse_size(item.area) for item in batch]
        corners[rows], has_box[rows] = _read_corners(batch, start, path, report)
        scored_count += sum(item.score is not None and not item.model_proposed for item in batch)
    areas[~(areas > 0)] = np.nan
    if scored_count:
        report.add("files of scored detections, read as labels", [f"{path} ({scored_count} of {count} annotations)"])
    return AnnotationColumns(images, categories, flags, areas, corners, has_box)


def _decode_batch(texts: list[msgspec.Raw], start: int, path: Path) -> list[Annotation]:
    try:
        return _DECODER.decode(b"[%b]" % b",".join(texts))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        cause = re.sub(r"`\$\[(\d+)\]", lambda row: f"`$.annotations[{start + int(row[1])}]", str(error))
        raise InputError(f"{path}: not a COCO annotation file: {cause}") from error


class _FieldConverter(dict[Any, int]):
    """Converts each distinct value of a field once, since there are far fewer of them than annotations."""

    def __init__(self, field: str, convert: Callable[[Any], int]) -> None:
        self._get_field, self._convert = attrgetter(field), convert

    def __missing__(self, value: Any) -> int:
        self[value] = converted = self._convert(value)
        return converted

    def __call__(self, batch: list[Annotation], start: int, path: Path) -> np.ndarray:
        try:
            return np.fromiter(map(self.__getitem__, map(self._get_field, batch)), np.int32, len(batch))
        except InputError as error:
            index = next(index for index, item in enumerate(batch) if self._get_field(item) not in self)
            raise InputError(f"{format_annotation_location(path, start + index)}: {error}") from error


def _create_flag_converter(field: str, bit: int) -> _FieldConverter:
    return _FieldConverter(field, lambda value: parse_flag(value, field) * bit)


def _read_corners(batch: list[Annotation], start: int, path: Path, report: Report) -> tuple[np.ndarray, np.ndarray]:
    """Return the (N, 4) xyxy boxes, and the (N,) mask of the annotations that have one."""
    boxes, has_box = [item.bbox or () for item in batch], np.ones(len(batch), bool)
    derived_indices = set()
    for index in [index for index, box in enumerate(boxes) if len(box) != 4 or not (box[2] and box[3])]:
        location = format_annotation_location(path, start + index)
        if len(boxes[index]) not in (0, 4):
            raise InputError(f"{location}: bbox has {len(boxes[index])} numbers, not x, y, width, height")
        if box := compute_segmentation_box(batch[index].segmentation):
            report.add("boxes taken from their polygons or masks", [location])
            boxes[index] = box
            derived_indices.add(index)
        elif not boxes[index]:
            report.add("objects with no box, left out", [location])
            boxes[index], has_box[index] = (0, 0, 0, 0), False
    corners = np.fromiter(chain.from_iterable(boxes), np.float64, 4 * len(boxes)).reshape(-1, 4)
    with np.errstate(over="ignore", invalid="ignore"):  # validation refuses such boxes by name
        corners[:, 2:] += corners[:, :2]
    for index, item in enumerate(batch):
        rotation = item.rotation or (type(item.attributes) is dict and item.attributes.get("rotation"))
        if (rotation or item.bbox_mode is not None) and has_box[index] and index not in derived_indices:
            location = format_annotation_location(path, start + index)
            if item.bbox_mode in _CORNER_MODES:
                corners[index] = boxes[index]
            elif item.bbox_mode not in _SIZE_MODES:
                raise InputError(f"{location}: bbox_mode is {item.bbox_mode!r}; expected 0 (XYXY_ABS) or 1 (XYWH_ABS)")
            if degrees := parse_number(rotation or 0, f"{location}: rotation") % 180:
                corners[index] = enclose_rotated_box(corners[index].tolist(), degrees)
                report.add("rotated boxes, replaced by their enclosing box", [location])
    return corners, has_box
