"""The reader for Label Studio's JSON export: a list of tasks, with regions in percent of the image size.

`rotation` is clockwise, in pixel space, about the top-left corner of a rectangle or the centre of an ellipse.
Predictions and drafts are not labels.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from mmpu.annotations.discovery.directories import (
    Listing,
    find_files_by_suffix,
    find_image_directory,
    get_data_root,
    get_image_finder,
    require_image_directory,
)
from mmpu.annotations.discovery.shards import AnnotationShard, ReaderOptions
from mmpu.annotations.formats.label_studio.brush import enclose_brush_mask
from mmpu.annotations.formats.label_studio.schema import Result, Task, get_image_name, read_tasks
from mmpu.annotations.formats.tool_entries import (
    CANDIDATE_ATTRIBUTE,
    NO_BOX_OMISSION,
    OUTLINE_REPAIR,
    ROTATION_REPAIR,
    ImageEntry,
    Shape,
    parse_shape_flags,
)
from mmpu.annotations.formats.tool_shards import build_tool_table, merge_repeated_entries
from mmpu.annotations.parsing.fields import parse_class_name, parse_number, read_file_header
from mmpu.annotations.parsing.file_finder import find_images
from mmpu.annotations.parsing.geometry import Box, enclose_ellipse, enclose_points, enclose_rotated_box
from mmpu.annotations.parsing.image_header import read_oriented_size
from mmpu.annotations.report import Report
from mmpu.errors import InputError
from mmpu.utils.progress import map_files, show_progress

_HEADER_BYTES = 1 << 18  # the first task's `data` can follow long annotations
_LIST_OF_OBJECTS = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*\[\s*\{")
_DATA_KEY = re.compile(rb'"data"\s*:\s*\{')
_ANNOTATIONS_KEY = re.compile(rb'"(annotations|completions|predictions)"\s*:\s*\[')
_RESULT_KEY = re.compile(rb'"(from_name|rectanglelabels|polygonlabels|completed_by)"\s*:', re.IGNORECASE)
_UPLOAD_PREFIX = re.compile("^[0-9a-f]{8}-")
_GEOMETRY_KEYS = ("x", "y", "width", "height", "points", "rle", "vertices", "imageDataURL")
_ASPECT_RATIO_TOLERANCE = 0.02


def is_label_studio_file(path: Path) -> bool:
    """Return whether `path` starts like a list of Label Studio tasks, or like one task."""
    header = read_file_header(path).replace(b"\0", b"")
    if not _LIST_OF_OBJECTS.match(header):
        return bool(_ANNOTATIONS_KEY.search(header) and _RESULT_KEY.search(header) and b'"image_id"' not in header)
    header = read_file_header(path, _HEADER_BYTES).replace(b"\0", b"")
    return bool(_RESULT_KEY.search(header) or (_DATA_KEY.search(header) and _has_task_data(header)))


def find_label_studio(listing: Listing) -> list[Path]:
    """Return the Label Studio files of `listing`."""
    return list(filter(is_label_studio_file, find_files_by_suffix(listing, ".json")))


def read_label_studio_shards(
    path: Path, split: str | None, listing: Listing, options: ReaderOptions
) -> Iterator[AnnotationShard]:
    """Yield the shard of the task file `path`. An image's id is its path as the task states it."""
    report, tasks = Report(), read_tasks(path)
    task_names = [get_image_name(task, f"{path}, task {index}") for index, task in enumerate(tasks, 1)]
    names = list(dict.fromkeys(task_names))
    directory = find_image_directory(path, names, listing)
    directory = directory or require_image_directory(path, list(map(remove_upload_prefix, names)), listing)
    finder = get_image_finder(directory)
    local_names = [
        name if remove_upload_prefix(name) == name or finder.find(name) else remove_upload_prefix(name)
        for name in names
    ]
    files = find_images(local_names, directory, path, report, get_data_root(path, listing))
    if len(files) < len(names):
        raise InputError(
            f"{path}: several uploads have one file name; use the images from Label Studio's media directory"
        )
    sizes = map_files(read_oriented_size, [str(directory / file) for file in files], "Checking images")
    size_by_name = dict(zip(names, sizes, strict=True))
    entries = merge_repeated_entries(
        convert_tasks(tasks, path, [size_by_name[name] for name in task_names], report), report
    )
    table = build_tool_table(
        path,
        entries,
        image_ids=names,
        image_directory=directory,
        files=files,
        check_images=any(entry.size != size_by_name[entry.name] for entry in entries),
        has_relative_boxes=True,
        options=options,
        report=report,
    )
    yield AnnotationShard("label_studio", split, path, directory, table)


def remove_upload_prefix(name: str) -> str:
    """Return `name` without the 8 hexadecimal digits that Label Studio puts before the name of an uploaded file."""
    path = PurePosixPath(name)
    return _UPLOAD_PREFIX.sub("", path.name) if _UPLOAD_PREFIX.match(path.name) and "upload" in path.parts else name


def convert_tasks(tasks: list[Task], path: Path, sizes: Sequence[Sequence[int]], report: Report) -> list[ImageEntry]:
    """Return the entry of each task, and empty `tasks` to free its memory.

    Args:
        tasks: The tasks of `path`.
        path: The file, for messages.
        sizes: The width and height of each task's image file.
        report: Receives the repairs.
    """
    tasks.reverse()
    return [
        _convert_task(tasks.pop(), f"{path}, task {index}", size, report)
        for index, size in enumerate(show_progress(sizes, "Reading tasks"), 1)
    ]


def _has_task_data(header: bytes) -> bool:
    return bool(_ANNOTATIONS_KEY.search(header) or re.search(rb'"data"\s*:\s*\{\s*"image"\s*:', header))


def _convert_task(task: Task, location: str, size: Sequence[int], report: Report) -> ImageEntry:
    name = get_image_name(task, location)
    annotations, selected = task.list_submitted_annotations(), task.select_annotation()
    location = f"{location} ({name})"
    if task.drafts:
        report.add("tasks with a draft, which is not read", [location])
    if selected is None:
        report.add("tasks with no submitted annotation, kept as unlabelled", [location])
        return ImageEntry(name, size, is_labelled=False)
    if len(annotations) > 1:
        report.add("tasks with several annotations, read from the ground truth or else the latest", [location])
    results = annotations[selected].result or []
    entry = ImageEntry(name, _choose_size(results, size), is_reviewed=True)
    regions = defaultdict(list)
    for index, result in enumerate(results):
        regions[index if result.id is None else f"id {result.id}"].append((index, result))
    for members in regions.values():
        entry.shapes += _convert_region(members, entry.size, location, report)
    return entry


def _choose_size(results: list[Result], size: Sequence[int]) -> Sequence[float]:
    """Return `size`, unless the regions were drawn on an image of another aspect ratio, such as a rotated one."""
    for result in results:
        width, height = result.original_width or 0, result.original_height or 0
        # Label Studio stores 1 x 1 if the image had not loaded.
        if min(width, height) > 1 and not math.isclose(
            width * size[1], height * size[0], rel_tol=_ASPECT_RATIO_TOLERANCE
        ):
            return width, height
    return size


def _convert_region(
    members: list[tuple[int, Result]], size: Sequence[float], task_location: str, report: Report
) -> Iterator[Shape]:
    """Yield one shape per label of the results that share an id.

    Per-region controls repeat the geometry of their region. Generated files may reuse an id for other geometry.
    """
    by_geometry = defaultdict(list)
    shared_labels = []
    for index, result in members:
        geometry = [(result.value or {}).get(key) for key in _GEOMETRY_KEYS]
        if any(value is not None for value in geometry):
            by_geometry[repr(geometry) if len(members) > 1 else ""].append((index, result))
        else:
            shared_labels += _list_labels(result)
    if shared_labels and not by_geometry:
        report.add(NO_BOX_OMISSION, [f"{task_location}, result[{members[0][0]}]"])
    for (index, first), *others in by_geometry.values():
        location, results = f"{task_location}, result[{index}]", [first, *(result for _, result in others)]
        names = list(dict.fromkeys([*(name for result in results for name in _list_labels(result)), *shared_labels]))
        box = _parse_box(first, size, location, report)
        if box is None or not names:
            report.add("regions with no label, left out" if box else NO_BOX_OMISSION, [location])
            continue
        if len(names) > 1:
            report.add("regions with several labels, read as one box per label", [location])
        meta_texts = [text for result in results for text in _list_meta_texts(result)]
        prefix = f"{CANDIDATE_ATTRIBUTE} "
        candidate = next((text.removeprefix(prefix) for text in meta_texts if text.startswith(prefix)), "")
        for name in names:
            flags = parse_shape_flags(dict.fromkeys(meta_texts, True))
            yield Shape(parse_class_name(name, f"{location}: a label"), box, flags, location, candidate)


def _convert_to_strings(value: Any) -> list[str]:
    return [str(item) for item in value] if isinstance(value, list) else [str(value)] if value else []


def _list_labels(result: Result) -> list[str]:
    fields = (result.value or {}).items()
    return [name for key, value in fields if key.lower().endswith("labels") for name in _convert_to_strings(value)]


def _list_meta_texts(result: Result) -> list[str]:
    return _convert_to_strings(result.meta.get("text")) if result.meta else []


def _parse_box(result: Result, size: Sequence[float], location: str, report: Report) -> Box | None:
    value = result.value or {}
    scale_x, scale_y = size[0] / 100, size[1] / 100

    def parse_pair(key_x: str, key_y: str) -> tuple[float, float]:
        x, y = (parse_number(value.get(key), f"{location}: value.{key}") for key in (key_x, key_y))
        return x * scale_x, y * scale_y

    rotation = parse_number(value["rotation"], f"{location}: value.rotation") if value.get("rotation") else 0
    is_rectangle = any(key.lower().startswith("rectangle") for key in (result.type or "", *value)) or "height" in value
    box: Box | None
    if is_rectangle:
        (x, y), (width, height) = parse_pair("x", "y"), parse_pair("width", "height")
        box = enclose_rotated_box((x, y, x + width, y + height), rotation, pivot=(x, y))
    elif "radiusX" in value:
        box = enclose_ellipse(*parse_pair("x", "y"), *parse_pair("radiusX", "radiusY"), rotation)
    else:
        box = _parse_outline(result, size, location)
    if box is None:
        return None
    if not is_rectangle or rotation % 360:
        report.add(ROTATION_REPAIR if is_rectangle else OUTLINE_REPAIR, [location])
    x1, y1, x2, y2 = box
    return round(x1, 6), round(y1, 6), round(x2, 6), round(y2, 6)


def _parse_outline(result: Result, size: Sequence[float], location: str) -> Box | None:
    value = result.value or {}
    key = "rle" if value.get("rle") else "points"
    try:
        if key == "rle":
            extent = int(result.original_width or size[0]), int(result.original_height or size[1])
            box = enclose_brush_mask(msgspec.convert(value[key], list[int]), *extent)
        else:
            points = msgspec.convert(value.get(key) or [], list[tuple[float, float]], strict=False)
            extent, box = (100, 100), enclose_points(points) if points else None
    except ValueError as error:
        raise InputError(f"{location}: value.{key} cannot be read: {error}") from error
    scale_x, scale_y = size[0] / extent[0], size[1] / extent[1]
    return box and (box[0] * scale_x, box[1] * scale_y, box[2] * scale_x, box[3] * scale_y)
