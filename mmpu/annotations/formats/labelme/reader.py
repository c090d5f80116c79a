"""The reader for LabelMe: one JSON file per labelled image, with a list of shapes in pixels."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from mmpu.annotations.discovery.directories import Listing, find_files_by_suffix, find_image_directory, get_image_finder
from mmpu.annotations.discovery.shards import AnnotationShard, ReaderOptions
from mmpu.annotations.formats.tool_entries import (
    NO_BOX_OMISSION,
    OUTLINE_REPAIR,
    REVIEWED_MARK,
    ImageEntry,
    Shape,
    merge_grouped_outlines,
    parse_shape_flags,
)
from mmpu.annotations.formats.tool_shards import build_tool_table
from mmpu.annotations.parsing.fields import parse_class_name, parse_size, read_file_header
from mmpu.annotations.parsing.file_finder import FileFinder, is_image_name, make_absolute
from mmpu.annotations.parsing.geometry import Box, enclose_ellipse, enclose_points
from mmpu.annotations.parsing.json_reader import read_json
from mmpu.annotations.report import Report
from mmpu.errors import InputError
from mmpu.utils.progress import show_progress

_JSON_OBJECT = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*\{")
_LABELME_KEY = re.compile(rb'"(imagePath|imageData)"\s*:|"shapes"\s*:\s*\[.*"points"\s*:', re.DOTALL | re.IGNORECASE)
_RESERVED_LABELS = ("__ignore__", "_background_")
_OUTLINE_TYPES = ("polygon", "oriented_rectangle", "rotation", "quadrilateral", "cuboid")  # with X-AnyLabeling's


class LabelMeShape(msgspec.Struct, gc=False):
    """An entry of `shapes`."""

    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None  # early versions draw only polygons
    group_id: int | str | None = None
    flags: dict[str, Any] | None = None
    description: Any = None
    difficult: Any = None  # written by X-AnyLabeling
    mmpu_candidate: str = ""


class LabelMeFile(msgspec.Struct, rename="camel"):
    """The fields of a LabelMe file that detection needs."""

    shapes: list[LabelMeShape]
    image_path: str | None = None
    image_width: float | str | None = None
    image_height: float | str | None = None
    flags: dict[str, Any] | None = None


def is_labelme_file(path: Path) -> bool:
    """Return whether `path` starts like a LabelMe JSON file."""
    header = read_file_header(path).replace(b"\0", b"")
    return bool(_JSON_OBJECT.match(header) and _LABELME_KEY.search(header) and b'"file_name"' not in header)


def find_labelme(listing: Listing) -> list[Path]:
    """Return the directories of `listing` that contain LabelMe files."""
    return [
        directory
        for directory, names in listing.items()
        if any(map(is_labelme_file, find_files_by_suffix({directory: names}, ".json")))
    ]


def list_labelme_files(directory: Path, names: list[str], image_stems: frozenset[str] = frozenset()) -> list[Path]:
    """Return the LabelMe files among the `names` in `directory`.

    A JSON file that is named after an image is included whatever it contains, so that a damaged one is refused.
    """
    image_stems |= {name.rpartition(".")[0] for name in names if is_image_name(name)}
    paths = find_files_by_suffix({directory: names}, ".json")
    return [path for path in paths if path.stem in image_stems or is_labelme_file(path)]


def read_labelme_shards(
    directory: Path, split: str | None, listing: Listing, options: ReaderOptions
) -> Iterator[AnnotationShard]:
    """Yield the shard of the LabelMe files in `directory`. An image's id is the name of its JSON file.

    Raises:
        InputError: If a file is malformed, or its image is missing or belongs to another file too.
    """
    report, paths = Report(), list_labelme_files(directory, listing[directory])
    entries = {path: parse_labelme(path, report) for path in show_progress(paths, "Reading")}
    finder = get_image_finder(_find_directory_of_images(directory, entries, listing))
    if finder.root != directory:
        paths = list_labelme_files(directory, listing[directory], frozenset(finder.list_stems()))
        entries = {path: entries.get(path) or parse_labelme(path, report) for path in paths}
    path_by_file: dict[str, Path] = {}
    for path, entry in entries.items():
        file = _find_image(finder, path, entry.name, report)
        if path_by_file.setdefault(file, path) != path:
            raise InputError(f"{path_by_file[file]} and {path} both label the image {file}; correct one imagePath")
    names = [path.name for path in entries]
    table = build_tool_table(
        directory,
        list(entries.values()),
        image_ids=names,
        image_directory=finder.root,
        files=list(path_by_file),
        options=options,
        report=report,
    )
    yield AnnotationShard("labelme", split, directory, finder.root, table, label_files=tuple(names))


def parse_labelme(path: Path, report: Report) -> ImageEntry:
    """Parse one LabelMe file. The name of the entry is its `imagePath`."""
    content = read_json(path, LabelMeFile, "a LabelMe file")
    shapes = []
    for index, shape in enumerate(content.shapes):
        location, shape_type = f"{path}, shapes[{index}]", (shape.shape_type or "polygon").strip().lower()
        name = parse_class_name(shape.label, f"{location}: label")
        box = _parse_box(shape_type, shape.points, location)
        if box is None or name in _RESERVED_LABELS:
            report.add(f"shapes labelled {name}, left out" if box else NO_BOX_OMISSION, [location])
            continue
        if is_outline := shape_type != "rectangle":
            report.add(OUTLINE_REPAIR, [location])
        flags = parse_shape_flags({"difficult": shape.difficult} | (shape.flags or {}))
        shapes.append(
            Shape(name, box, flags, location, shape.mmpu_candidate, group=shape.group_id, is_outline=is_outline)
        )
    return ImageEntry(
        (content.image_path or "").strip().replace("\\", "/"),
        (parse_size(content.image_width), parse_size(content.image_height)),
        merge_grouped_outlines(shapes, report),
        is_reviewed=(content.flags or {}).get(REVIEWED_MARK) is True,
    )


def _parse_box(shape_type: str, points: list[tuple[float, float]], location: str) -> Box | None:
    if not all(math.isfinite(x + y) for x, y in points):
        raise InputError(f"{location}: points contains a value that is not a finite number")
    match shape_type, points:
        case "rectangle", [_, _] | [_, _, _, _]:
            return enclose_points(points)
        case "circle", [centre, edge]:
            return enclose_ellipse(*centre, math.dist(centre, edge), math.dist(centre, edge))
        case "mask", [_, _]:
            x1, y1, x2, y2 = enclose_points(points)
            return x1, y1, x2 + 1, y2 + 1  # the second point is the mask's last pixel
        case "rectangle" | "circle" | "mask", _:
            raise InputError(f"{location}: a {shape_type} has {len(points)} points; expected 2")
    return enclose_points(points) if points and shape_type in _OUTLINE_TYPES else None


def _find_directory_of_images(directory: Path, entries: dict[Path, ImageEntry], listing: Listing) -> Path:
    """Return the directory that `imagePath` points to if it is within DATA, or else search for the images.

    An `imagePath` that leaves DATA is the last choice, since it may point to the original of a copied data set.
    """
    referenced = (make_absolute(directory / entry.name) for entry in entries.values() if "\0" not in entry.name)
    stated = next((path.parent for path in referenced if os.path.isfile(path)), None)  # noqa: PTH113
    if stated and stated in listing:
        return stated
    file_names = [PurePosixPath(entry.name).name or path.stem for path, entry in entries.items()]
    by_stem = find_image_directory(directory, [path.stem for path in entries], listing)
    return by_stem or find_image_directory(directory, file_names, listing) or stated or directory


def _find_image(finder: FileFinder, path: Path, image_path: str, report: Report) -> str:
    """Return the image of the LabelMe file `path`, relative to `finder.root`.

    The image with the stem of `path` comes first, because `imagePath` is not updated when both files are renamed.
    """
    name = PurePosixPath(image_path).name
    if name and not image_path.startswith("/") and finder.get_stem(name) == path.stem:
        stated = os.path.relpath(path.parent / image_path, finder.root)
        if not stated.startswith("..") and os.path.isfile(finder.root / stated):  # noqa: PTH113
            return Path(stated).as_posix()
    file = finder.find(name if finder.get_stem(name) == path.stem else path.stem) or finder.find(image_path)
    if file is None and os.path.isfile(path.parent / image_path):  # noqa: PTH113
        return Path(os.path.relpath(path.parent / image_path, finder.root)).as_posix()
    if file is None:
        raise InputError(
            f"{path}: its image is not in {finder.root} (imagePath is {image_path!r}). "
            "Put the image file there; a copy embedded as imageData is not read"
        )
    if name and PurePosixPath(file).name != name:
        report.add("images found under another name", [f"{image_path} as {file}"])
    return file
