"""Writing PASCAL VOC XML, and appending boxes to it."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any
from xml.dom import expatbuilder, minidom

import numpy as np

from mmpu.annotations.coverage_file import find_unlabelled_images
from mmpu.annotations.discovery.shards import AnnotationShard
from mmpu.annotations.formats.voc.reader import create_xml_finder
from mmpu.annotations.formats.writing import (
    FileContents,
    NewBox,
    Splits,
    fit_to_stated_size,
    format_xml_elements,
    group_by_image,
    report_boxes,
    write_coverage_file,
)
from mmpu.annotations.parsing.fields import parse_size
from mmpu.annotations.parsing.xml_reader import read_xml
from mmpu.annotations.report import Report
from mmpu.annotations.table import CROWD
from mmpu.utils.progress import show_progress

_CONVERTED_TAGS = {"folder", "filename", "path", "size", "object", "name", "bndbox", "difficult", "model_proposed"}
_EMPTY_VALUES = {"", "0", "Unspecified", "Unknown"}


def write_voc(splits: Splits, report: Report) -> FileContents:
    """Yield one XML file per labelled image, one image list per split, and the coverage file."""
    for split, table in splits.items():
        boxes = round_to_integer_pixels(table.boxes, table.repeat_per_box(table.sizes))
        report_boxes(table, (abs(boxes - table.boxes) > 0.01).any(axis=1), "boxes rounded to whole pixels", report)
        report_boxes(table, table.flags & CROWD != 0, "crowd boxes, written as difficult", report)
        names = [table.classes[label] for label in table.labels.tolist()]
        columns = boxes.tolist(), table.ignored.tolist(), table.model_proposed.tolist()
        objects = list(map(_format_object, names, *columns, strict=True))
        stems = [PurePath(file).stem for file in table.files.tolist()]
        for row in show_progress(np.flatnonzero(~find_unlabelled_images(table)).tolist(), "Writing"):
            text = _format_annotation(table.files[row], table.sizes[row], objects[table.box_slice(row)])
            yield Path("Annotations", f"{stems[row]}.xml"), text
        yield Path("ImageSets", "Main", f"{split}.txt"), "".join(f"{stem}\n" for stem in stems)
    yield from write_coverage_file(list(splits.values()), omit_assumed=True)


def append_voc(shard: AnnotationShard, boxes: Sequence[NewBox]) -> FileContents:
    """Yield the XML file of each image of `boxes` with those boxes added. An ignore region is `difficult`."""
    table, finder = shard.table, create_xml_finder(shard.labels)
    for row, image_boxes in show_progress(group_by_image(boxes).items(), "Adding boxes"):
        name = f"{table.image_ids[row]}.xml"
        path = shard.labels / (finder.find(name) or name)
        text = path.read_bytes() if path.exists() else _format_annotation(Path(table.files[row]).name, table.sizes[row])
        # The reader has refused entities and deep nesting. Like it, this accepts undeclared namespace prefixes.
        document: Any = expatbuilder.parseString(text.lstrip(), namespaces=False)
        width, height = (_find_size_node(document.documentElement, side) for side in ("width", "height"))
        fitted, size = fit_to_stated_size(shard, image_boxes, width and width.data, height and height.data)
        if size:
            width.data, height.data = map(str, size)
        elif fitted is not image_boxes:  # scaled, so no longer integers
            stated_size = np.array([parse_size(width.data), parse_size(height.data)]).round()
            rounded = round_to_integer_pixels(np.array([new_box.box for new_box in fitted]), stated_size).tolist()
            fitted = [new_box._replace(box=box) for new_box, box in zip(fitted, rounded, strict=True)]
        for new_box in fitted:
            element = minidom.parseString(_format_object(table.classes[new_box.label], new_box.box, new_box.is_ignored))
            for node in (document.createTextNode("\t"), element.documentElement, document.createTextNode("\n")):
                document.documentElement.appendChild(node)
        yield path, document.toxml("utf-8") + b"\n"


def find_extra_voc_fields(shard: AnnotationShard) -> Iterator[str]:
    """Yield a tag once for each non-empty element that conversion drops."""
    for name in show_progress(shard.label_files, "Checking fields"):
        root = read_xml(shard.labels / name)
        for element in (*root, *(child for parent in root.iter("object") for child in parent)):
            if element.tag not in _CONVERTED_TAGS and "".join(element.itertext()).strip() not in _EMPTY_VALUES:
                yield f"<{element.tag}>"


def round_to_integer_pixels(boxes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Round (N, 4) `boxes` within images of (N, 2) `sizes`.

    Each side is at least 2 pixels long, because a VOC box of one pixel has equal corners and is read as a point.
    """
    starts = np.minimum(boxes[:, :2].round(), sizes - 2).clip(0)
    return np.hstack([starts, np.minimum(np.maximum(boxes[:, 2:].round(), starts + 2), sizes)])


def _find_size_node(annotation: Any, side: str) -> Any:
    """Return the text node of `<size><side>` in the DOM element `annotation`, or None."""
    nodes = [annotation]
    for tag in ("size", side):
        nodes = [child for node in nodes for child in node.childNodes if (child.localName or "").lower() == tag]
    return next((child for node in nodes for child in node.childNodes if isinstance(child, minidom.Text)), None)


def _format_object(name: str, box: Sequence[float], is_difficult: bool, is_model_proposed: bool = True) -> str:
    fields = format_xml_elements(name=name, difficult=int(is_difficult))
    mark = format_xml_elements(model_proposed=1) if is_model_proposed else ""
    x1, y1, x2, y2 = map(int, box)
    corners = f"<xmin>{x1 + 1}</xmin><ymin>{y1 + 1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax>"
    return f"<object>{fields}{mark}<bndbox>{corners}</bndbox></object>"


def _format_annotation(file: str, size: Sequence[int], objects: Sequence[str] = ()) -> str:
    dimensions = format_xml_elements(width=size[0], height=size[1], depth=3)
    lines = [format_xml_elements(filename=file), f"<size>{dimensions}</size>", *objects]
    return "<annotation>\n" + "".join(f"\t{line}\n" for line in lines) + "</annotation>\n"
