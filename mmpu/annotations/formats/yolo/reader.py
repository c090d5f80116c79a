"""The reader for one directory of YOLO label files: one text file per image, and one row per box."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mmpu.annotations.classes.matching import UNLISTED, match_class_names
from mmpu.annotations.coverage import ASSUMED, UNLABELLED
from mmpu.annotations.coverage_file import replace_coverage
from mmpu.annotations.discovery.directories import get_image_finder
from mmpu.annotations.discovery.shards import AnnotationShard, ReaderOptions
from mmpu.annotations.discovery.unlabelled_images import read_unlabelled_sizes
from mmpu.annotations.formats.raw_annotations import RawAnnotations
from mmpu.annotations.formats.validation import build_table
from mmpu.annotations.formats.yolo.data_config import MAX_CLASSES, YoloDataConfig
from mmpu.annotations.formats.yolo.rows import Row, compute_corners, infer_row_format, read_rows
from mmpu.annotations.parsing.file_finder import FileFinder
from mmpu.annotations.parsing.image_header import read_oriented_size
from mmpu.annotations.report import Report
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError
from mmpu.utils.progress import format_truncated_list, show_progress

_ROUNDING_TOLERANCE = 1e-4  # a box exceeds the image by this much only because its values were rounded


def create_label_finder(directory: Path) -> FileFinder:
    """Return a finder for the label files in `directory`."""
    return FileFinder(directory, frozenset({".txt"}))


def find_label_file(finder: FileFinder, image_name: str) -> str | None:
    """Return the name of the label file of an image: `a.png.txt` for `a.png` if that exists, else `a.txt`."""
    return finder.find(f"{image_name}.txt") or finder.find(f"{image_name.rpartition('.')[0] or image_name}.txt")


def read_yolo_directory(
    label_directory: Path,
    image_directory: Path,
    files: Sequence[str] | None,
    split: str | None,
    config: YoloDataConfig,
    options: ReaderOptions,
) -> AnnotationShard:
    """Read the labels of the images in one directory.

    Args:
        label_directory: The directory of the label files, which need not exist.
        image_directory: The directory of the images.
        files: The names of the images to read, or None for all.
        split: The split of the shard.
        config: The class names and row format.
        options: The user's options.
    """
    report, images = Report(), get_image_finder(image_directory)
    finder = create_label_finder(label_directory)
    label_files = {file: find_label_file(finder, file) for file in (images.list_names() if files is None else files)}
    sizes = read_unlabelled_sizes(image_directory, [file for file, name in label_files.items() if not name], report)
    report.add("images with no label file, kept as unlabelled", (str(image_directory / file) for file in sizes))
    label_files = {file: name for file, name in label_files.items() if name or file in sizes}

    if not label_files:  # `open_data` keeps only the report of such a shard
        empty = AnnotationTable.from_rows(
            classes=(), image_ids=(), files=(), sizes=(), box_images=(), boxes=(), labels=()
        )
        return AnnotationShard("yolo", split, label_directory, image_directory, replace(empty, report=report))

    image_by_label_file: dict[str, str] = {}
    rows: list[Row] = []
    row_counts = np.zeros(len(label_files), np.int64)
    for image, (file, name) in enumerate(show_progress(label_files.items(), "Reading YOLO labels")):
        if name is None:
            continue
        if (first_image := image_by_label_file.setdefault(name, file)) != file:
            if not config.entries:
                raise InputError(f"{label_directory / name}: could belong to {first_image} or to {file}; rename one")
            report.add("label files used for two images, as Ultralytics does", [f"{label_directory / name} ({file})"])
        sizes[file] = read_oriented_size(image_directory / file)
        distinct_rows: dict[tuple, Row] = {}
        for row in read_rows(label_directory / name):
            if distinct_rows.setdefault(row[1:], row) is not row:
                report.add("rows that repeat an earlier row of their file, left out", [row.location])
        rows += distinct_rows.values()
        row_counts[image] = len(distinct_rows)

    row_format = config.row_format or infer_row_format(rows)
    if row_format == "box_with_extras":
        report.add("label directories whose rows end in a score or track id, read as labels", [str(label_directory)])
    names = _select_class_names(config, options, report)
    class_ids = _validate_class_ids(rows, names, config.class_count)
    if not names:
        report.add("label directories with no class names, so the class ids are the names", [str(label_directory)])
    raw_names = list(names or map(str, range(config.class_count or class_ids.max(initial=-1) + 1)))

    fractions = np.array([compute_corners(row, row_format) for row in rows], np.float64).reshape(-1, 4)
    fractions = np.where(abs(fractions - fractions.clip(0, 1)) < _ROUNDING_TOLERANCE, fractions.clip(0, 1), fractions)
    size_array = np.array([sizes[file] for file in label_files], np.float64).reshape(-1, 2)
    box_images = np.repeat(np.arange(len(label_files)), row_counts)
    stems = [images.get_stem(file) for file in label_files]
    raw = RawAnnotations(
        source=image_directory,
        image_root=image_directory,
        image_ids=stems if len(set(stems)) == len(stems) else list(label_files),
        files=list(label_files),
        sizes=size_array,
        box_images=box_images,
        corners=(fractions * np.tile(size_array, 2)[box_images]).round(6),
        names=raw_names,
        name_indices=class_ids,
        default_classes=list(dict.fromkeys(filter(None, raw_names))),
        flags=np.zeros(len(rows), np.uint8),
        areas=np.full(len(rows), np.nan),
        format_box_location=lambda box: rows[box].location,
        report=report,
    )
    table = build_table(raw, options.classes, options.skip_unlisted, check_images=False)
    return AnnotationShard(
        "yolo",
        split,
        label_directory,
        image_directory,
        replace_coverage(table, [ASSUMED if name else UNLABELLED for name in label_files.values()]),
        companions=config.files,
        names=names,
        has_keypoints=row_format == "keypoints",
        has_image_list=bool(config.entries),
        label_files=tuple(image_by_label_file),
        class_file=config.class_file if names == config.names else None,
        row_format=row_format,
        column_count=1 + max((len(row.values) for row in rows), default=4),
    )


def _select_class_names(config: YoloDataConfig, options: ReaderOptions, report: Report) -> tuple[str, ...]:
    """Return the name of each class id: the data set's, unless the user's list has none of its names."""
    if not config.names or not options.classes or isinstance(options.classes, str):
        return config.names or tuple(options.classes or ())
    if options.skip_unlisted or (match_class_names(config.names, options.classes) != UNLISTED).any():
        return config.names
    renames = [f"{old} as {new}" for old, new in zip(config.names, options.classes, strict=False)]
    report.add("class lists replaced by the given one", [f"{config.class_file} ({format_truncated_list(renames)})"])
    return tuple(options.classes)


def _validate_class_ids(rows: Sequence[Row], names: Sequence[str], class_count: int | None) -> np.ndarray:
    count = len(names) or class_count or MAX_CLASSES
    for location, class_id, _ in rows:
        if not (class_id.is_integer() and 0 <= class_id < count):
            raise InputError(f"{location}: the class id is {class_id:.12g}, but the classes go from 0 to {count - 1}")
        if names and not names[int(class_id)]:
            raise InputError(f"{location}: the class id is {class_id:.12g}, which the class list skips")
    return np.array([row.class_id for row in rows], np.int64)
