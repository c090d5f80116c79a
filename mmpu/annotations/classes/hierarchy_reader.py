"""Reading a hierarchy: VOC's, Open Images' JSON, a COCO file's supercategories, or paths in a text file."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from mmpu.annotations.classes.hierarchy import ROOT, Hierarchy
from mmpu.annotations.formats.open_images.file_names import find_class_file
from mmpu.annotations.formats.open_images.reader import read_open_images_class_names
from mmpu.annotations.parsing.fields import parse_class_name, read_lines
from mmpu.annotations.parsing.json_reader import read_json
from mmpu.errors import InputError

_VOC_GROUPS = {
    ROOT: ("person",),
    "vehicle": ("aeroplane", "boat", "train", "four-wheeled", "two-wheeled"),
    "four-wheeled": ("bus", "car"),
    "two-wheeled": ("bicycle", "motorbike"),
    "animal": ("bird", "domestic", "farmyard"),
    "domestic": ("cat", "dog"),
    "farmyard": ("cow", "horse", "sheep"),
    "household": ("bottle", "pottedplant", "tvmonitor", "furniture"),
    "furniture": ("diningtable", "seating"),
    "seating": ("chair", "sofa"),
}

Edges = Iterator[tuple[str, str]]


class _Category(msgspec.Struct):
    name: str
    supercategory: str | None = None


class _Node(msgspec.Struct):
    """A node of Open Images' hierarchy or, with `categories`, a COCO file."""

    label: str = msgspec.field(name="LabelName", default="")
    subcategories: list[_Node] = msgspec.field(name="Subcategory", default_factory=list)
    parts: list[_Node] = msgspec.field(name="Part", default_factory=list)
    categories: list[_Category] = []


def read_hierarchy(source: str | os.PathLike[str]) -> Hierarchy:
    """Read a class hierarchy.

    Args:
        source: `"voc"`, a `.json` file of Open Images or COCO, or a text file of lines such as `vehicle > car > taxi`.

    Raises:
        InputError: The file is invalid, has no hierarchy, or has a cycle.
    """
    if source == "voc":
        return Hierarchy(((name, group) for group, names in _VOC_GROUPS.items() for name in names), "VOC's taxonomy")
    path = Path(source)
    edges = list(_read_json_edges(path) if path.suffix.lower() == ".json" else _read_text_edges(path))
    if not edges:
        raise InputError(f"{path} holds no hierarchy: no `Subcategory`, no `categories`, no line like `vehicle > car`")
    return Hierarchy(edges, str(path))


def _read_text_edges(path: Path) -> Edges:
    for line_number, line in read_lines(path).items():
        names = [name.strip() for name in line.split(">")]
        if not all(names):
            raise InputError(
                f"{path}, line {line_number}: a name is missing; write a path such as `vehicle > car > taxi`"
            )
        names = [parse_class_name(name, f"{path}, line {line_number}") for name in names]
        yield from zip(names, [names[0], *names], strict=False)


def _read_json_edges(path: Path) -> Edges:
    top = read_json(path, _Node, "an Open Images hierarchy or a COCO annotation file")
    for category in top.categories:
        names = (category.name, (category.supercategory or "").strip() or ROOT)
        name, parent = (parse_class_name(name, f"{path}: a category name") for name in names)
        yield name, parent
    if top.subcategories:
        class_file = find_class_file(path.parent) or find_class_file(path.parent.parent)
        name_by_label = read_open_images_class_names(class_file) if class_file else {}
        yield from _iter_node_edges(top, {**name_by_label, top.label: ROOT})


def _iter_node_edges(node: _Node, names: Mapping[str, str]) -> Edges:
    for child in [*node.subcategories, *node.parts]:
        name = names.get(child.label, child.label)
        # A `Part` edge (wheel of car) is not a subcategory relation, so it only registers the name.
        yield (
            name,
            names.get(node.label, node.label)
            if any(child is subcategory for subcategory in node.subcategories)
            else name,
        )
        yield from _iter_node_edges(child, names)
