"""Writing CVAT for images 1.1 XML, and appending boxes to it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from mmpu.annotations.classes.matching import match_class_names
from mmpu.annotations.coverage_file import get_relative_image_paths
from mmpu.annotations.discovery.shards import AnnotationShard
from mmpu.annotations.formats.cvat.reader import format_image_id, get_attributes, parse_image_name, read_cvat_xml
from mmpu.annotations.formats.tool_entries import (
    CANDIDATE_ATTRIBUTE,
    FLAG_BY_ATTRIBUTE,
    ImageEntry,
    Shape,
    convert_new_boxes,
    iter_image_entries,
)
from mmpu.annotations.formats.writing import (
    FileContents,
    NewBox,
    Splits,
    escape_xml,
    fit_to_stated_size,
    format_xml_elements,
    group_by_image,
    write_coverage_file,
)
from mmpu.annotations.parsing.fields import parse_class_name, parse_size
from mmpu.annotations.report import Report
from mmpu.annotations.table import MODEL_PROPOSED
from mmpu.utils.progress import show_progress


def write_cvat(splits: Splits, report: Report) -> FileContents:
    """Yield `annotations.xml` with one subset per split, as CVAT exports a project, and the coverage file."""
    tables = list(splits.values())
    entries = (replace(entry, subset=split) for split, table in splits.items() for entry in iter_image_entries(table))
    yield Path("annotations.xml"), format_cvat(list(entries), tables[0].classes)
    yield from write_coverage_file(tables, omit_unlabelled=False)


def format_cvat(entries: Sequence[ImageEntry], classes: Sequence[str]) -> str:
    """Return the XML of `entries`."""
    attributes = list_attribute_names(shape for entry in entries for shape in entry.shapes)
    subsets = "\n".join(dict.fromkeys(entry.subset for entry in entries))
    container = "project" if subsets else "task"
    lines = ['<?xml version="1.0" encoding="utf-8"?>', "<annotations>", "  <version>1.1</version>", "  <meta>"]
    lines += [
        f"    <{container}>",
        f"      <subsets>{subsets}</subsets>" if subsets else "      <mode>annotation</mode>",
    ]
    lines += ["      <labels>", *(f"        {_format_label(name, attributes)}" for name in classes), "      </labels>"]
    lines += [f"    </{container}>", "  </meta>"]
    for image_id, entry in enumerate(show_progress(entries, "Writing")):
        lines += [f"  {_format_image_tag(image_id, entry)}", *(f"    {_format_box(shape)}" for shape in entry.shapes)]
        lines.append("  </image>")
    return "\n".join([*lines, "</annotations>", ""])


def list_attribute_names(shapes: Iterable[Shape]) -> list[str]:
    """Return the attributes that `shapes` use. CVAT drops an attribute that the label does not declare."""
    return sorted({name for shape in shapes for name in _get_attribute_values(shape)})


def build_attribute_specification(name: str) -> dict[str, str]:
    """Return the declaration of one of mmpu's attributes."""
    input_type, default = ("checkbox", "false") if name in FLAG_BY_ATTRIBUTE else ("text", "")
    return {"name": name, "mutable": "False", "input_type": input_type, "default_value": default, "values": default}


def append_cvat(shard: AnnotationShard, boxes: Sequence[NewBox]) -> FileContents:
    """Yield the file of `shard` with `boxes` added, and their labels and attributes declared in `<meta>`."""
    builder = ElementTree.TreeBuilder(insert_comments=True, insert_pis=True)
    # The reader has refused entities and deep nesting.
    root = ElementTree.fromstring(shard.labels.read_bytes().lstrip(), ElementTree.XMLParser(target=builder))
    boxes_by_row = group_by_image(boxes)
    images = _find_images(root, shard, boxes_by_row) if shard.is_stored else _add_images(root, shard, boxes_by_row)
    shapes = {}
    for row, image in images.items():
        keys = {key.lower(): key for key in image.attrib}
        size_keys = [keys.get(side, side) for side in ("width", "height")]
        fitted, size = fit_to_stated_size(shard, boxes_by_row[row], image.get(size_keys[0]), image.get(size_keys[1]))
        if size:
            image.attrib.update(zip(size_keys, map(str, size), strict=True))
        shapes[row] = convert_new_boxes(fitted, shard.table.classes)
    spellings = _declare_labels(root, list(chain.from_iterable(shapes.values())))
    for row, image_shapes in shapes.items():
        for shape in image_shapes:
            _append_element(images[row], _format_box(replace(shape, name=spellings.get(shape.name, shape.name))), 2)
    yield shard.labels, ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"


def find_extra_cvat_fields(shard: AnnotationShard) -> Iterator[str]:
    """Yield a name once for each shape, tag or attribute that conversion drops or reduces to a box."""
    for element in read_cvat_xml(shard.labels).iterfind("image/*"):
        if element.tag != "box":
            yield f"<{element.tag}>"
        attributes = get_attributes(element)
        yield from (name for name in ("occluded", "rotation", "group_id") if parse_size(attributes.get(name, 0.0)))
        names = (get_attributes(child).get("name") for child in element.iterfind("attribute"))
        yield from (f"attribute {name}" for name in names if name not in FLAG_BY_ATTRIBUTE)


def _get_attribute_values(shape: Shape) -> dict[str, str]:
    values = dict.fromkeys(shape.list_flag_attributes(), "true")
    return values | {CANDIDATE_ATTRIBUTE: shape.candidate} if shape.candidate else values


def _format_attribute_specification(name: str) -> str:
    return f"<attribute>{format_xml_elements(**build_attribute_specification(name))}</attribute>"


def _format_label(name: str, attributes: Sequence[str]) -> str:
    specifications = "".join(map(_format_attribute_specification, attributes))
    return f"<label>{format_xml_elements(name=name, type='any')}<attributes>{specifications}</attributes></label>"


def _format_image_tag(image_id: int, entry: ImageEntry) -> str:
    subset = f' subset="{escape_xml(entry.subset)}"' if entry.subset else ""
    width, height = entry.size
    return f'<image id="{image_id}" name="{escape_xml(entry.name)}"{subset} width="{width}" height="{height}">'


def _format_box(shape: Shape) -> str:
    source = "auto" if shape.flags & MODEL_PROPOSED else "manual"
    corners = 'xtl="{}" ytl="{}" xbr="{}" ybr="{}"'.format(*(round(value, 6) for value in shape.box))
    attributes = "".join(
        f'<attribute name="{name}">{escape_xml(value)}</attribute>'
        for name, value in _get_attribute_values(shape).items()
    )
    return (
        f'<box label="{escape_xml(shape.name)}" source="{source}" occluded="0" {corners} z_order="0">{attributes}</box>'
    )


def _find_children(parent: Element, tag: str) -> list[Element]:
    return [child for child in parent if _has_tag(child, tag)]


def _has_tag(element: Element, tag: str) -> bool:
    return str(element.tag).rpartition("}")[2].lower() == tag


def _get_name(element: Element) -> str:
    return "".join(child.text or "" for child in _find_children(element, "name"))


def _append_element(parent: Element, text: str, depth: int) -> Element:
    """Append the element `text` on a line of its own, indented for `depth` levels below the root."""
    element = ElementTree.fromstring(text)
    if len(parent):
        element.tail, parent[-1].tail = parent[-1].tail, "\n" + "  " * depth
    else:
        element.tail, parent.text = "\n" + "  " * (depth - 1), "\n" + "  " * depth
    parent.append(element)
    return element


def _find_images(root: Element, shard: AnnotationShard, rows: Iterable[int]) -> dict[int, Element]:
    image_by_id = {
        format_image_id(*parse_image_name(get_attributes(image), str(shard.labels))): image
        for image in reversed(_find_children(root, "image"))
    }
    return {row: image_by_id[shard.table.image_ids[row]] for row in rows}


def _add_images(root: Element, shard: AnnotationShard, rows: Iterable[int]) -> dict[int, Element]:
    """Add `<image>` elements for images that the file does not list."""
    image_attributes = [get_attributes(image) for image in _find_children(root, "image")]
    first_id = int(max(parse_size(attributes.get("id")) for attributes in image_attributes)) + 1
    subsets = dict.fromkeys(attributes.get("subset", "") for attributes in image_attributes)
    subset = shard.image_directory.name if shard.image_directory.name in subsets else ""
    files = get_relative_image_paths(shard.table, shard.image_directory)
    entries = {row: ImageEntry(files[row], shard.table.sizes[row].tolist(), subset=subset) for row in rows}
    return {
        row: _append_element(root, f"{_format_image_tag(image_id, entry)}</image>", 1)
        for image_id, (row, entry) in enumerate(entries.items(), first_id)
    }


def _declare_labels(root: Element, shapes: Sequence[Shape]) -> dict[str, str]:
    """Declare the labels and attributes of `shapes` in `<meta>`, and return its spelling of each class name."""
    attributes, names = list_attribute_names(shapes), list(dict.fromkeys(shape.name for shape in shapes))
    spellings = {}
    for container in (element for meta in _find_children(root, "meta") for element in meta.iter()):
        if not _has_tag(container, "labels"):
            continue
        labels = _find_children(container, "label")
        indices = match_class_names(names, [parse_class_name(_get_name(label), "a label") for label in labels])
        for name, index in zip(names, indices.tolist(), strict=True):
            label = labels[index] if index >= 0 else _append_element(container, _format_label(name, ()), 4)
            spellings[name] = _get_name(label)
            parent, *_ = _find_children(label, "attributes") or [_append_element(label, "<attributes/>", 5)]
            declared = set(map(_get_name, _find_children(parent, "attribute")))
            for attribute in attributes:
                if attribute not in declared:
                    _append_element(parent, _format_attribute_specification(attribute), 6)
    return spellings
