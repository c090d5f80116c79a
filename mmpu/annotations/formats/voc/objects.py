"""The `<object>` elements of a VOC file, with the outlines and rotations that labelling tools add to them."""

import math
import re
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from mmpu.annotations.parsing.fields import parse_class_name, parse_flag, parse_number
from mmpu.annotations.parsing.geometry import Box, enclose_points, enclose_rotated_box
from mmpu.annotations.report import Report
from mmpu.annotations.table import DIFFICULT, MODEL_PROPOSED

_CORNER_TAGS = ("xmin", "ymin", "xmax", "ymax")
_OUTLINE_TAGS = ("polygon", "robndbox", "rotated_bndbox", "segment_polygons", "segm", "points")
_VERTEX_TAG = re.compile(r"[xy](\d*|_\w+)")  # <x>, <x1> or <x_left_top>
_ROTATED = "rotated boxes, replaced by their enclosing box"


class VocObject(NamedTuple):
    """One box, with its corners as inclusive pixel indices that start at 1."""

    image: int
    location: str
    name: str
    corners: Box
    flags: int


def read_objects(annotation: Element, image: int, path: Path, report: Report) -> list[VocObject]:
    """Return the boxes of the root element `annotation`, which belongs to the image at index `image`."""
    objects: list[VocObject] = []
    for position, element in enumerate(annotation.iter("object"), 1):
        name = parse_class_name(element.findtext("name"), f"{path}, object {position}: <name>")
        location = f"{path}, object {position} ({name})"
        flags = parse_flag(element.findtext("difficult"), f"{location}: <difficult>") * DIFFICULT
        flags |= parse_flag(element.findtext("model_proposed"), f"{location}: <model_proposed>") * MODEL_PROPOSED
        objects += (VocObject(image, location, name, box, flags) for box in _read_boxes(element, location, report))
    return objects


def _read_boxes(element: Element, location: str, report: Report) -> list[Box]:
    box_elements = element.findall("bndbox")  # direct children only: a person's <part> has boxes of its own
    outlines = [child for child in element if child.tag in _OUTLINE_TAGS and len(child)]
    outlines += (box for box in box_elements if box.find("xmin") is None and box.find("x1") is not None)
    boxes = [_read_corners(box, location) for box in box_elements if not outlines or box.findtext("xmin", "").strip()]
    has_area = any(x1 != x2 and y1 != y2 for x1, y1, x2, y2 in boxes)
    if not has_area and (corners := [box for child in outlines if (box := _read_outline(child, location))]):
        report.add("boxes taken from their outlines", [location])
        return [enclose_points(point for box in corners for point in (box[:2], box[2:]))]
    if not boxes:
        report.add("objects with no box, left out", [location])
    for attribute in element.iterfind("attributes/attribute"):  # CVAT's
        is_rotation = attribute.findtext("name", "").strip() == "rotation"
        if is_rotation and (degrees := parse_number(attribute.findtext("value"), f"{location}: its rotation") % 180):
            report.add(_ROTATED, [location])
            return [_rotate_pixel_box(box, degrees) for box in boxes]
    return boxes


def _read_corners(box: Element, location: str) -> Box:
    x1, y1, x2, y2 = (parse_number(box.findtext(tag), f"{location}: <{tag}>") for tag in _CORNER_TAGS)
    return x1, y1, x2, y2


def _read_outline(outline: Element, location: str) -> Box | None:
    if outline.find("cx") is not None:  # roLabelImg's centre, size and angle in radians
        tags = ("cx", "cy", "w", "h", "angle")
        x, y, width, height, angle = (parse_number(outline.findtext(tag), f"{location}: <{tag}>") for tag in tags)
        return enclose_rotated_box((x - width / 2, y - height / 2, x + width / 2, y + height / 2), math.degrees(angle))
    coordinates: dict[str, list[float]] = {"x": [], "y": []}
    for child in outline.iter():
        if _VERTEX_TAG.fullmatch(child.tag):
            coordinates[child.tag[0]].append(parse_number(child.text, f"{location}: <{child.tag}>"))
    xs, ys = coordinates.values()
    return (min(xs), min(ys), max(xs), max(ys)) if xs and ys else None


def _rotate_pixel_box(box: Box, degrees: float) -> Box:
    x1, y1, x2, y2 = enclose_rotated_box((box[0] - 1, box[1] - 1, box[2], box[3]), degrees)
    return x1 + 1, y1 + 1, x2, y2
