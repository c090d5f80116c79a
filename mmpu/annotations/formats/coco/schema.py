"""The fields of a COCO file that detection needs. The parser skips the others without building them."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from mmpu.annotations.coverage_file import CoverageFile
from mmpu.annotations.parsing.json_reader import read_json

Id = int | float | str
Flag = bool | int | float | str | None


class Image(msgspec.Struct, gc=False):
    """An entry of `images`."""

    id: Id
    file_name: str | None = None
    width: float | str | None = None
    height: float | str | None = None
    coco_url: Any = None  # the only name of an image in LVIS v1
    neg_category_ids: list[Id] | None = None
    not_exhaustive_category_ids: list[Id] | None = None


class Annotation(msgspec.Struct, gc=False):
    """An entry of `annotations`."""

    image_id: Id
    category_id: Id
    bbox: tuple[float, ...] | None = None
    area: float | str | None = None
    iscrowd: Flag = None
    ignore: Flag = None
    model_proposed: Flag = None
    score: Any = None
    segmentation: msgspec.Raw = msgspec.Raw(b"null")  # parsed only if there is no usable bbox
    bbox_mode: Any = None  # Detectron2's
    rotation: Any = None
    attributes: Any = None  # CVAT's, which include `rotation`


class Category(msgspec.Struct, gc=False):
    """An entry of `categories`."""

    id: Id
    name: str | int
    supercategory: str | int | None = None


class CocoFile(NamedTuple):
    """The sections of a COCO file. The annotations are still JSON text, and None if the file has no such key."""

    images: list[Image]
    categories: list[Category]
    annotations: list[msgspec.Raw] | None
    mmpu: CoverageFile | None


class _StoredFile(msgspec.Struct):
    """Some tools, such as those for COCO-Text, store a section as an object by id."""

    images: list[Image] | dict[str, Image]
    categories: list[Category] | dict[str, Category] = []
    annotations: list[msgspec.Raw] | dict[str, msgspec.Raw] | None = None
    mmpu: CoverageFile | None = None


def read_coco_json(path: Path) -> CocoFile:
    """Parse a COCO file."""
    stored = read_json(path, _StoredFile, "a COCO annotation file")
    annotations = None if stored.annotations is None else _convert_to_list(stored.annotations)
    return CocoFile(_convert_to_list(stored.images), _convert_to_list(stored.categories), annotations, stored.mmpu)


def is_federated(image: Image) -> bool:
    """Return whether `image` has LVIS's lists of absent and non-exhaustive classes."""
    return image.neg_category_ids is not None or image.not_exhaustive_category_ids is not None


def get_file_name(image: Image) -> str | None:
    """Return the file name. LVIS v1 has none and v0.5 has those of 2014; both mean the 2017 image at `coco_url`."""
    if image.file_name and not (is_federated(image) and image.file_name.startswith("COCO_")):
        return image.file_name
    return "/".join(image.coco_url.split("/")[-2:]) if isinstance(image.coco_url, str) else image.file_name


def _convert_to_list[Entry](section: list[Entry] | dict[str, Entry]) -> list[Entry]:
    return list(section.values()) if isinstance(section, dict) else section
