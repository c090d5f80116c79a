"""Matching another detector's results to a data set's images, classes and pixel coordinates.

Image keys, category keys and boxes each have several possible interpretations. Some are supported; the others are
common mistakes. Each combination is scored by its agreement with the labels. The best supported one is used, unless a
mistake explains the results clearly better.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import product
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from mmpu.annotations.classes.matching import match_class_names
from mmpu.annotations.formats.coco.schema import read_coco_json
from mmpu.annotations.parsing.fields import normalize_name
from mmpu.annotations.report import Report
from mmpu.annotations.sources import DataSource
from mmpu.annotations.table import AnnotationTable
from mmpu.audit.results_file import RawResults, normalize_key, parse_results
from mmpu.errors import InputError
from mmpu.estimation.features import MATCH_IOU
from mmpu.estimation.table_utils import remap_labels, to_ground_truth
from mmpu.scoring import Detections
from mmpu.scoring.matching import find_closest_ground_truth
from mmpu.structures.boxes import compute_areas, convert_xywh_to_xyxy
from mmpu.utils.progress import format_truncated_list

_UNKNOWN, _AMBIGUOUS = -1, -2
_MAX_SAMPLE_SIZE = 20_000  # the highest-scoring detections, on which interpretations are compared
# A mistake is diagnosed if its agreement exceeds RATIO * (the supported interpretation's) + MARGIN.
_MISTAKE_RATIO, _MISTAKE_MARGIN = 1.2, 2
# With this many labels and detections, an agreement below this fraction of their count is refused.
_MIN_CHECKED_COUNT, _MIN_AGREEMENT = 20, 0.02
_BOX_LAYOUTS = {"xywh": "x, y, width, height", "xyxy": "x1, y1, x2, y2", "cxcywh": "centre x, centre y, width, height"}


class _Option[Value](NamedTuple):
    value: Value
    mistake: str | None = None  # None for a supported interpretation


def read_results(path: Path, source: DataSource, report: Report, splits: Collection[str] = ()) -> Detections:
    """Read a detector's results as detections whose `images` and `labels` index `source.table`.

    Args:
        path: A COCO results list, a COCO file with scores, or a directory of Ultralytics' text files.
        source: The data set that the results are for.
        report: Receives the images, classes and detections that are left out.
        splits: The splits in which an image id is looked up first.

    Raises:
        InputError: If the results are ambiguous or do not fit the labels. The message names the likely cause.
    """
    results, table = parse_results(path), source.table
    image_keys, image_indices = np.unique(results.image_keys, return_inverse=True)
    category_keys, category_indices = np.unique(results.category_keys, return_inverse=True)
    image_options = _list_image_options(image_keys.tolist(), results, source, splits)
    class_options = _list_class_options(category_keys.tolist(), results, source)
    box_options = _list_box_options(results)
    ground_truth = to_ground_truth(table)
    sample = np.argsort(-results.scores, kind="stable")[:_MAX_SAMPLE_SIZE]

    def measure_agreement(image_rows: np.ndarray, class_names: list[str], box_format: tuple[str, bool]) -> float:
        """Sum the squared IoU of each matched label with its highest-scoring detection."""
        images = image_rows[image_indices[sample]]
        labels = match_class_names(class_names, table.classes)[category_indices[sample]]
        boxes = _convert_boxes(results.boxes[sample], table.sizes[images.clip(0)], *box_format)
        detections = Detections(images.clip(0), boxes, labels.clip(0), results.scores[sample])
        rows, ious = find_closest_ground_truth(ground_truth, detections[(images >= 0) & (labels >= 0)])
        rows, ious = rows[ious >= MATCH_IOU], ious[ious >= MATCH_IOU]
        return float((ious[np.unique(rows, return_index=True)[1]] ** 2).sum())

    supported: list[tuple[Any, ...]] = []
    mistaken = []
    for options in product(image_options, class_options, box_options):
        values, mistakes = [option.value for option in options], [o.mistake for o in options if o.mistake]
        if not mistakes:
            supported.append((measure_agreement(*values), *values))  # type: ignore[arg-type]
        elif len(mistakes) == 1:
            mistaken.append((measure_agreement(*values), mistakes[0]))  # type: ignore[arg-type]
    agreement, image_rows, class_names, box_format = max(supported or [(0, None, None, None)], key=lambda item: item[0])
    if image_rows is not None and (image_rows == _AMBIGUOUS).any():
        raise InputError(
            f"{path}: the image {str(image_keys[np.argmax(image_rows == _AMBIGUOUS)])!r} matches several images of "
            f"{source.path}. Name the split that these results are for with --split."
        )
    mistake_agreement, mistake = max(mistaken, key=lambda item: item[0], default=(0, ""))
    if mistake_agreement > _MISTAKE_RATIO * agreement + _MISTAKE_MARGIN:
        raise InputError(f"{path} does not fit the labels of {source.path}: {mistake}")
    if image_rows is None:
        raise InputError(
            f"{path}: its category ids ({format_truncated_list(category_keys.tolist())}) are not those of "
            f"{source.path}. Use the data's ids, or class names."
        )
    if (image_rows < 0).all():
        keys = format_truncated_list(image_keys.tolist())
        raise InputError(f"{path}: none of its images ({keys}) is in {source.path}.")
    if any(2 * other >= agreement and other_names != class_names for other, _, other_names, _ in supported):
        raise InputError(
            f"{path}: its category ids could name the data's classes in several ways. Write names as category_id, "
            "or give a whole COCO file with `categories`."
        )

    images = image_rows[image_indices]
    boxes = _convert_boxes(results.boxes, table.sizes[images.clip(0)], *box_format)
    is_empty = (compute_areas(boxes) == 0) & (images >= 0)
    detections = Detections(images.clip(0), boxes, category_indices, results.scores)[(images >= 0) & ~is_empty]
    detections = remap_labels(detections, class_names, table.classes, report)
    is_comparable = np.isin(ground_truth.images, images[sample]) & np.isin(ground_truth.labels, detections.labels)
    count = min(is_comparable.sum(), (images[sample] >= 0).sum())
    if count >= _MIN_CHECKED_COUNT and agreement < _MIN_AGREEMENT * count:
        raise InputError(
            f"{path} does not fit the labels of {source.path}: almost none of the {is_comparable.sum():,} labelled "
            "boxes in its images is detected. Expected all detections, including those of labelled objects, in pixels "
            "of the original images. Likely causes: boxes of resized images, or other image or category ids."
        )
    report.add("images of the results that the data lacks, left out", image_keys[image_rows < 0].tolist())
    report.add("images with no detection in the results", np.delete(table.files, image_rows[image_rows >= 0]).tolist())
    report.add("detections with no area in their image, left out", map(str, np.flatnonzero(is_empty) + 1))
    return detections


def _list_path_suffixes(name: str) -> list[str]:
    """Return the trailing components of a path, longest first."""
    components = normalize_name(name).replace("\\", "/").split("/")
    return ["/".join(components[start:]) for start in range(len(components))]


def _list_file_keys(file: str) -> list[str]:
    suffixes = _list_path_suffixes(file)
    return [*suffixes, normalize_key(suffixes[-1].rpartition(".")[0])]


def _index_images(keys_by_row: Iterable[list[str]], is_preferred: np.ndarray) -> dict[str, int]:
    """Map each key to its image row, or to `_AMBIGUOUS`. Preferred rows shadow the others."""
    indices: tuple[dict[str, int], ...] = ({}, {})
    for row, (keys, preferred) in enumerate(zip(keys_by_row, is_preferred.tolist(), strict=True)):
        index = indices[preferred]
        index.update({key: row if index.get(key, row) == row else _AMBIGUOUS for key in keys})
    return indices[0] | indices[1]


def _resolve_name_conflicts(keys: list[str], rows: list[int], table: AnnotationTable, path: Path) -> list[int]:
    """Return `rows` with at most one of the file names `keys` per image: the one that shares most of its path.

    A directory of the results that loses one image to another directory loses all images in that image's directory.

    Raises:
        InputError: If two of `keys` match one image equally well.
    """
    keys_by_row = defaultdict(list)
    for key, row in zip(keys, rows, strict=True):
        keys_by_row[row].append(key)

    def get_directories(key: str, row: int) -> tuple[PureWindowsPath, str]:
        return PureWindowsPath(key).parent, str(table.files[row]).rpartition("/")[0]  # splits `key` at either slash

    excluded_directories: set[tuple[PureWindowsPath, str]] = set()
    for row, row_keys in keys_by_row.items():
        if row < 0 or len(row_keys) == 1:
            continue
        suffixes = set(_list_path_suffixes(str(table.image_root / table.files[row])))
        ranks = {}
        for key in row_keys:
            is_shared = [suffix in suffixes for suffix in _list_path_suffixes(key)]
            ranks[key] = sum(is_shared), all(is_shared)
        best_key, *other_keys = sorted(row_keys, key=ranks.__getitem__, reverse=True)
        if ranks[best_key] == ranks[other_keys[0]] or any(
            get_directories(key, row) == get_directories(best_key, row) for key in other_keys
        ):
            raise InputError(
                f"{path}: its images {best_key!r} and {other_keys[0]!r} both match {table.files[row]}; "
                "expected the results of this data set's images only."
            )
        excluded_directories.update(get_directories(key, row) for key in other_keys)
    return [
        _UNKNOWN if excluded_directories and row >= 0 and get_directories(key, row) in excluded_directories else row
        for key, row in zip(keys, rows, strict=True)
    ]


def _list_image_options(
    keys: list[str], results: RawResults, source: DataSource, splits: Collection[str]
) -> list[_Option[np.ndarray]]:
    """Return interpretations of `keys` as rows of `source.table`."""
    tables = source.splits.values()
    is_preferred = np.repeat([split in splits for split in source.splits], [table.num_images for table in tables])
    by_file = _index_images(map(_list_file_keys, source.table.files.tolist()), is_preferred)
    file_rows = [
        next((by_file[suffix] for suffix in [*_list_path_suffixes(key), normalize_key(key)] if suffix in by_file), -1)
        for key in keys
    ]
    file_rows = _resolve_name_conflicts(keys, file_rows, source.table, results.path)
    if results.has_file_names:
        return [_Option(np.array(file_rows))]
    # The reader generates the ids of images that no label file lists, so an equal id in the results is another image's.
    id_keys_by_file = {
        file: [normalize_key(image_id)]
        for shard in source.shards
        if shard.is_stored
        for file, image_id in zip(shard.table.files.tolist(), shard.table.image_ids.tolist(), strict=True)
    }
    by_id = _index_images((id_keys_by_file.get(file, []) for file in source.table.files.tolist()), is_preferred)
    id_rows = [by_id.get(key, _UNKNOWN if key.isdecimal() else row) for key, row in zip(keys, file_rows, strict=True)]
    # Of two options that agree equally with the labels, the first is used.
    options = [_Option(np.array(rows)) for rows in sorted((id_rows, file_rows), key=lambda rows: rows.count(_UNKNOWN))]
    if all(map(str.isdecimal, keys)):
        for shift, direction in ((1, "lower"), (-1, "higher")):
            rows = np.array([by_id.get(str(int(key) + shift), _UNKNOWN) for key in keys])
            options.append(_Option(rows, f"each image_id appears to be 1 {direction} than the data's id."))
    return options


def _list_class_options(keys: list[str], results: RawResults, source: DataSource) -> list[_Option[list[str]]]:
    """Return interpretations of `keys` as class names."""
    if results.has_class_names:
        return [_Option(keys)]
    table = source.table
    id_maps: list[_Option[dict[str, str]]] = []
    has_dataset_ids = source.format in ("coco", "lvis") and not results.is_yolo_text
    if has_dataset_ids:
        category_lists = (read_coco_json(shard.labels).categories for shard in source.shards if shard.labels.is_file())
        id_maps += [_Option({normalize_key(c.id): str(c.name) for c in categories}) for categories in category_lists]
    # YOLO's ids index the data's own list, which differs from `table.classes` if the user gave another.
    yolo_lists = [shard.names for shard in source.shards if shard.names]
    supported_lists = [] if has_dataset_ids else yolo_lists or [table.classes]
    # An export may list a category that has no box, such as Roboflow's parent category, and a trainer may skip it.
    used_classes = tuple(table.classes[label] for label in np.unique(table.labels))
    for classes, start in product(dict.fromkeys([*supported_lists, table.classes, used_classes]), (0, 1)):
        is_supported = classes in supported_lists and not (start and results.is_yolo_text)
        mistake = (
            f"its category ids appear to count {format_truncated_list(list(classes))} from {start}, unlike the data's "
            "ids. Use the data's ids, or class names."
        )
        names_by_id = {str(index): name for index, name in enumerate(classes, start)}
        id_maps.append(_Option(names_by_id, None if is_supported else mistake))
    options = [
        _Option([names_by_id.get(key, "") for key in keys], mistake)
        for names_by_id, mistake in id_maps
        if mistake or names_by_id.keys() >= set(keys)
    ]
    are_names = not all(map(str.isdecimal, keys)) or set(keys) <= set(table.classes)
    return [*options, _Option(keys)] if are_names else options


def _list_box_options(results: RawResults) -> list[_Option[tuple[str, bool]]]:
    """Return interpretations of the boxes as a layout, and whether it is normalised by the image size."""
    if results.is_yolo_text:
        return [_Option(("cxcywh", True))]
    options: list[_Option[tuple[str, bool]]] = []
    for layout, is_normalized in product(_BOX_LAYOUTS, (False, True)):
        mistake = (
            f"each bbox appears to be [{_BOX_LAYOUTS[layout]}] in "
            f"{'fractions of the image size' if is_normalized else 'pixels'}; expected [x, y, width, height] in pixels."
        )
        options.append(_Option((layout, is_normalized), mistake if options else None))
    return options


def _convert_boxes(boxes: np.ndarray, sizes: np.ndarray, layout: str, is_normalized: bool) -> np.ndarray:
    """Return `xyxy` boxes in pixels, clipped to their images' `sizes`."""
    limits = np.tile(sizes, 2)
    converted = boxes * limits if is_normalized else boxes.copy()
    if layout == "cxcywh":
        converted[:, :2] -= converted[:, 2:] / 2
    return (converted if layout == "xyxy" else convert_xywh_to_xyxy(converted)).clip(0, limits)
