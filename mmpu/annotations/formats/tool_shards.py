"""Building an annotation table from the image entries of a CVAT, Label Studio or LabelMe file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmpu.annotations.coverage import ASSUMED, UNLABELLED
from mmpu.annotations.coverage_file import replace_coverage
from mmpu.annotations.discovery.shards import ReaderOptions
from mmpu.annotations.formats.raw_annotations import RawAnnotations
from mmpu.annotations.formats.tool_entries import ImageEntry
from mmpu.annotations.formats.validation import build_table
from mmpu.annotations.report import Report
from mmpu.annotations.table import AnnotationTable


def merge_repeated_entries(entries: Sequence[ImageEntry], report: Report) -> list[ImageEntry]:
    """Return one entry per image name, with the shapes of all entries of that name."""
    entry_by_name: dict[str, ImageEntry] = {}
    for entry in entries:
        first = entry_by_name.setdefault(entry.name, entry)
        if first is not entry:
            first.shapes += entry.shapes
            first.is_labelled |= entry.is_labelled
            report.add("images listed more than once, merged", [entry.name])
    return list(entry_by_name.values())


def build_tool_table(
    path: Path,
    entries: Sequence[ImageEntry],
    *,
    image_ids: list[str],
    image_directory: Path,
    files: list[str],
    declared_classes: Sequence[str] = (),
    check_images: bool = True,
    has_relative_boxes: bool = False,
    options: ReaderOptions,
    report: Report,
) -> AnnotationTable:
    """Validate `entries` and return them as a table.

    Args:
        path: The file or directory that `entries` were read from.
        entries: One entry per image.
        image_ids: The id of each image, by which the format's writer finds its entry again.
        image_directory: The directory that `files` are relative to.
        files: The image file of each entry.
        declared_classes: The classes that the file lists. Other classes follow them in alphabetical order.
        check_images: Whether to compare the sizes of `entries` with the image files.
        has_relative_boxes: Whether the file stores the boxes as fractions of the image size.
        options: The user's options.
        report: Receives the repairs.
    """
    shapes = [shape for entry in entries for shape in entry.shapes]
    names = list(dict.fromkeys([*declared_classes, *sorted({shape.name for shape in shapes})]))
    index_by_name = {name: index for index, name in enumerate(names)}
    raw = RawAnnotations(
        source=path,
        image_root=image_directory,
        image_ids=image_ids,
        files=files,
        sizes=np.array([entry.size for entry in entries], np.float64).reshape(-1, 2),
        box_images=np.repeat(np.arange(len(entries)), [len(entry.shapes) for entry in entries]),
        corners=np.array([shape.box for shape in shapes], np.float64).reshape(-1, 4),
        names=names,
        name_indices=np.array([index_by_name[shape.name] for shape in shapes], np.int64),
        default_classes=names,
        flags=np.array([shape.flags for shape in shapes], np.uint8),
        areas=np.full(len(shapes), np.nan),
        format_box_location=lambda box: f"{shapes[box].location} ({shapes[box].name})",
        report=report,
        has_relative_boxes=has_relative_boxes,
    )
    table = build_table(raw, options.classes, options.skip_unlisted, check_images, size_mismatch=options.size_mismatch)
    return replace_coverage(table, [ASSUMED if entry.is_labelled else UNLABELLED for entry in entries])
