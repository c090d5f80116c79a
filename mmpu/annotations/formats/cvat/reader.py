"""The reader for CVAT for images 1.1: one XML file with an `<image>` element per image, in pixels.

`rotation` is clockwise about the centre of the shape. A project's export assigns each image to a `subset`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple
from xml.etree.ElementTree import Element

from mmpu.annotations.discovery.directories import (
    Listing,
    find_files_by_suffix,
    find_image_directory,
    get_data_root,
    require_image_directory,
)
from mmpu.annotations.discovery.shards import AnnotationShard, ReaderOptions
from mmpu.annotations.discovery.splits import infer_splits
from mmpu.annotations.formats.tool_entries import (
    CANDIDATE_ATTRIBUTE,
    NO_BOX_OMISSION,
    OUTLINE_REPAIR,
    REVIEWED_MARK,
    ROTATION_REPAIR,
    ImageEntry,
    Shape,
    merge_grouped_outlines,
    parse_shape_flags,
)
from mmpu.annotations.formats.tool_shards import build_tool_table, merge_repeated_entries
from mmpu.annotations.parsing.fields import parse_class_name, parse_number, parse_size, parse_text, read_file_header
from mmpu.annotations.parsing.file_finder import find_images
from mmpu.annotations.parsing.geometry import Box, enclose_ellipse, enclose_points, enclose_rotated_box
from mmpu.annotations.parsing.xml_reader import read_xml
from mmpu.annotations.report import Report
from mmpu.errors import InputError
from mmpu.utils.progress import show_progress

MAX_CVAT_BYTES = 512 << 20
MAX_CVAT_TAGS = 10_000_000

_ROOT_TAG = re.compile(rb"<([^?!/\s>][^/\s>]*)")
_COMMENT = re.compile(rb"<!--.*?-->", re.DOTALL)
_TYPES_WITHOUT_BOX = {"tag", "points", "polyline", "skeleton"}
_CUBOID_VERTICES = [f"{corner}{face}" for face in "12" for corner in ("tl", "bl", "tr", "br")]


class CvatFile(NamedTuple):
    """The parsed content of a CVAT file."""

    entries: list[ImageEntry]
    classes: list[str]  # as `<meta>` declares them, without the labels that cannot have a box
    task_subset: str  # the subset of the whole file, if it is the export of one task or job


def is_cvat_file(path: Path) -> bool:
    """Return whether the root element of `path` is CVAT's `<annotations>`."""
    root_tag = _ROOT_TAG.search(_COMMENT.sub(b"", read_file_header(path).replace(b"\0", b"")))
    return bool(root_tag and root_tag[1].lower() == b"annotations")


def find_cvat(listing: Listing) -> list[Path]:
    """Return the CVAT files of `listing`."""
    return list(filter(is_cvat_file, find_files_by_suffix(listing, ".xml")))


def read_cvat_shards(
    path: Path, split: str | None, listing: Listing, options: ReaderOptions
) -> Iterator[AnnotationShard]:
    """Yield one shard per subset of the CVAT file `path`."""
    report = Report()
    content = parse_cvat(path, report)
    entries_by_subset = defaultdict(list)
    for entry in content.entries:
        entries_by_subset[entry.subset].append(entry)
    subset_splits = infer_splits([PurePath(subset or content.task_subset) for subset in entries_by_subset])
    for (subset, subset_entries), subset_split in zip(entries_by_subset.items(), subset_splits, strict=True):
        entries = merge_repeated_entries(subset_entries, report)
        names = [entry.name for entry in entries]
        directory = _find_subset_directory(path, subset, names, listing, options.needs_images)
        table = build_tool_table(
            path,
            entries,
            image_ids=[format_image_id(subset, name) for name in names],
            image_directory=directory or path.parent,
            files=find_images(names, directory, path, report, get_data_root(path, listing)) if directory else names,
            declared_classes=content.classes,
            check_images=directory is not None,
            options=options,
            report=report,
        )
        yield AnnotationShard("cvat", subset_split or split, path, table.image_root, table)
        report = Report()


def format_image_id(subset: str, name: str) -> str:
    """Return the table's id for an `<image>`. Two subsets may use one name for different images."""
    return str(PurePath(subset, name)).replace("\\", "/") if subset else name


def get_attributes(element: Element) -> dict[str, str]:
    """Return the XML attributes of `element` by lower-case name."""
    return {name.lower(): value for name, value in element.attrib.items()}


def parse_image_name(attributes: dict[str, str], location: str) -> tuple[str, str]:
    """Return the subset and the name of an `<image>` with these `attributes`."""
    name = parse_text(attributes.get("name"), f"{location}: name")
    return attributes.get("subset", "").strip(), name.replace("\\", "/")


def read_cvat_xml(path: Path) -> Element:
    """Return the root element of the CVAT file `path`, with lower-case tags."""
    return read_xml(path, MAX_CVAT_BYTES, MAX_CVAT_TAGS)


def parse_cvat(path: Path, report: Report) -> CvatFile:
    """Parse the CVAT file `path`.

    Raises:
        InputError: If it is a video export, lists no image, or has a missing or malformed value.
    """
    root = read_cvat_xml(path)
    if root.find("track") is not None:
        raise InputError(f'{path}: has <track> elements, so it is "CVAT for video"; export as "CVAT for images 1.1"')
    images = root.findall("image")
    if not images:
        raise InputError(f'{path}: has no <image> element; expected an export as "CVAT for images 1.1"')
    boxless_names = {
        get_attributes(child).get("label", "").strip()
        for image in images
        for child in image
        if child.tag in _TYPES_WITHOUT_BOX
    }
    entries = [
        _parse_image(image, path, index, report) for index, image in enumerate(show_progress(images, "Reading CVAT"), 1)
    ]
    boxless_names -= {shape.name for entry in entries for shape in entry.shapes}
    classes = [
        parse_class_name(label.findtext("name"), f"{path}: the <name> of a <label>")
        for label in root.iterfind("meta//labels/label")
        if (label.findtext("type") or "").strip().lower() not in _TYPES_WITHOUT_BOX
    ]
    task_subset = root.findtext("meta/task/subset") or root.findtext("meta/job/subset") or ""
    return CvatFile(entries, [name for name in classes if name not in boxless_names], task_subset.strip())


def _find_subset_directory(
    path: Path, subset: str, names: list[str], listing: Listing, needs_images: bool
) -> Path | None:
    exported_directory = path.parent / "images" / subset
    if subset and exported_directory.is_dir():
        return exported_directory
    return (require_image_directory if needs_images else find_image_directory)(path, names, listing)


def _parse_image(image: Element, path: Path, index: int, report: Report) -> ImageEntry:
    attributes = get_attributes(image)
    subset, name = parse_image_name(attributes, f"{path}, <image> {index}")
    entry = ImageEntry(name, (parse_size(attributes.get("width")), parse_size(attributes.get("height"))), subset=subset)
    for shape_index, element in enumerate(image, 1):
        location = f"{path}, image {name}, <{element.tag}> {shape_index}"
        if element.tag == "tag":
            entry.is_reviewed |= get_attributes(element).get("label") == REVIEWED_MARK
        elif shape := _parse_shape(element, location, report):
            entry.shapes.append(shape)
        else:
            report.add(NO_BOX_OMISSION, [location])
    entry.shapes = merge_grouped_outlines(entry.shapes, report)
    image.clear()  # frees the elements while the entries accumulate
    return entry


def _parse_shape(element: Element, location: str, report: Report) -> Shape | None:
    attributes = get_attributes(element)
    rotation = parse_number(attributes["rotation"], f"{location}: rotation") if attributes.get("rotation") else 0
    box = _parse_box(element.tag, attributes, rotation, location)
    if box is None:
        return None
    if element.tag != "box" or rotation % 360:
        report.add(ROTATION_REPAIR if element.tag == "box" else OUTLINE_REPAIR, [location])
    values = {get_attributes(child).get("name", ""): child.text or "" for child in element.iterfind("attribute")}
    return Shape(
        parse_class_name(attributes.get("label"), f"{location}: label"),
        box,
        parse_shape_flags(values),
        location,
        candidate=values.get(CANDIDATE_ATTRIBUTE, ""),
        group=parse_size(attributes["group_id"]) or None if "group_id" in attributes else None,  # 0 is no group
        is_outline=element.tag != "box",
    )


def _parse_box(tag: str, attributes: dict[str, str], rotation: float, location: str) -> Box | None:
    def parse_values(*names: str) -> list[float]:
        return [parse_number(attributes.get(name), f"{location}: {name}") for name in names]

    match tag:
        case "box":
            return enclose_rotated_box(parse_values("xtl", "ytl", "xbr", "ybr"), rotation)
        case "ellipse":
            x, y, radius_x, radius_y = parse_values("cx", "cy", "rx", "ry")
            return enclose_ellipse(x, y, radius_x, radius_y, rotation)
        case "mask":
            left, top, width, height = parse_values("left", "top", "width", "height")
            return left, top, left + width, top + height
        case "cuboid":
            return enclose_points(parse_values(f"x{vertex}", f"y{vertex}") for vertex in _CUBOID_VERTICES)
        case "polygon":
            return enclose_points(_parse_points(attributes.get("points", ""), f"{location}: points"))
    return None


def _parse_points(text: str, location: str) -> Iterator[list[float]]:
    for pair in text.strip().removesuffix(";").split(";"):
        if pair.count(",") != 1:
            raise InputError(f"{location} has the point {pair[:50]!r}; expected x,y such as 12.5,30")
        yield [parse_number(value, location) for value in pair.split(",")]
