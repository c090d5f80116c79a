"""The reader for Visual Genome, with the vocabulary and split lists of the bottom-up-attention project."""

import os
import re
from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path, PurePosixPath

import msgspec
import numpy as np

from mmpu.annotations.classes.matching import UNLISTED
from mmpu.annotations.coverage import ASSUMED, UNLABELLED
from mmpu.annotations.coverage_file import replace_coverage
from mmpu.annotations.formats.raw_annotations import RawAnnotations
from mmpu.annotations.formats.validation import build_table
from mmpu.annotations.formats.visual_genome_vocabulary import Vocabulary
from mmpu.annotations.parsing.fields import parse_size, read_lines
from mmpu.annotations.parsing.file_finder import find_images
from mmpu.annotations.parsing.json_reader import read_json
from mmpu.annotations.report import Report
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError

OBJECTS_FILE = "objects.json"

# The split lists name these, but the published files are known as corrupt, and scene-graph work leaves them out too.
_CORRUPT_IMAGE = re.compile(r"VG_100K(_2)?/(1592|1722|4616|4617)\.jpg")


class _Object(msgspec.Struct, gc=False):
    x: float
    y: float
    w: float
    h: float
    names: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.names[0] if self.names else ""


class _Scene(msgspec.Struct, gc=False):
    image_id: int
    objects: list[_Object]


class _ImageData(msgspec.Struct, gc=False):
    image_id: int
    width: float | None = None
    height: float | None = None


def read_visual_genome(
    root: str | os.PathLike[str],
    split: str = "train",
    classes: Sequence[str] | None = None,
    *,
    aliases: bool = True,
    skip_unlisted: bool = False,
    check_images: bool = True,
) -> AnnotationTable:
    """Read the images of one split, with the objects whose names are in `objects_vocab.txt`.

    Args:
        root: The directory with `objects.json`, the vocabulary, the split lists and the image directories.
        split: Selects the list `<split>.txt`.
        classes: The class names in label order.
        aliases: Whether to also match the names in `object_alias.txt`.
        skip_unlisted: Whether to leave out the boxes of other classes instead of raising an error.
        check_images: If False, the sizes come from `image_data.json` instead of the images.
    """
    root = Path(root)
    path, split_file = root / OBJECTS_FILE, root / f"{split}.txt"
    report = Report()
    vocabulary = Vocabulary(root / "objects_vocab.txt", root / "object_alias.txt" if aliases else None)
    file_by_id = _read_split(split_file, report)
    image_ids, files = list(file_by_id), list(file_by_id.values())
    objects_by_id = _read_objects(path, image_ids, report)
    scenes = [objects_by_id.get(image_id, []) for image_id in image_ids]
    objects = list(chain.from_iterable(scenes))
    counts = [len(scene) for scene in scenes]
    box_images, starts = np.repeat(np.arange(len(scenes)), counts), np.cumsum([0, *counts])
    corners = np.fromiter(chain.from_iterable((o.x, o.y, o.x + o.w, o.y + o.h) for o in objects), np.float64)
    get_label = cache(vocabulary.get_label)

    def format_box_location(box: int) -> str:
        row = box_images[box]
        return f"{path}, image {image_ids[row]}, objects[{box - starts[row]}] ({objects[box].name})"

    raw = RawAnnotations(
        source=path,
        image_root=root,
        image_ids=image_ids,
        files=find_images(files, root, split_file, report) if check_images else files,
        sizes=np.zeros((len(files), 2)) if check_images else _read_declared_sizes(root, image_ids),
        box_images=box_images,
        corners=corners.reshape(-1, 4),
        names=vocabulary.classes,
        name_indices=np.array([get_label(item.name) for item in objects], np.int64),
        default_classes=vocabulary.classes,
        flags=np.zeros(len(objects), np.uint8),
        areas=np.full(len(objects), np.nan),
        format_box_location=format_box_location,
        report=report,
        has_declared_sizes=not check_images,
    )
    is_in_vocabulary = raw.name_indices != UNLISTED
    raw.report_boxes("boxes with a name outside the vocabulary, left out", ~is_in_vocabulary)
    table = build_table(raw.select_boxes(is_in_vocabulary), classes, skip_unlisted, check_images)
    return replace_coverage(table, [ASSUMED if image_id in objects_by_id else UNLABELLED for image_id in image_ids])


def _read_split(path: Path, report: Report) -> dict[int, str]:
    """Return the file of each image by id. The second word of a line names an XML file, which is not needed."""
    files: dict[int, str] = {}
    for line_number, line in read_lines(path).items():
        file = line.split()[0].replace("\\", "/")
        stem = PurePosixPath(file).stem
        if not stem.isdecimal() or len(stem) > 18:
            raise InputError(f"{path}, line {line_number}: {file!r} is not an image such as VG_100K/2323401.jpg")
        if _CORRUPT_IMAGE.fullmatch(file):
            report.add("images known to be corrupt, left out", [file])
            continue
        if int(stem) in files:
            report.add("images listed more than once, read once", [file])
        files.setdefault(int(stem), file)
    if not files:
        raise InputError(f"{path}: lists no images")
    return files


def _read_objects(path: Path, image_ids: list[int], report: Report) -> dict[int, list[_Object]]:
    """Return the objects of each of `image_ids` that the file has."""
    objects_by_id: dict[int, list[_Object]] = {}
    requested_ids = set(image_ids)
    for scene in read_json(path, list[_Scene], "Visual Genome's objects file"):
        if scene.image_id in objects_by_id:
            report.add("images listed more than once, merged", [str(scene.image_id)])
        if scene.image_id in requested_ids:
            objects_by_id.setdefault(scene.image_id, []).extend(scene.objects)
    if not objects_by_id:
        raise InputError(f"{path}: has none of the split's images, such as {image_ids[0]}")
    report.add(f"images not in {path.name}, kept as unlabelled", (str(i) for i in image_ids if i not in objects_by_id))
    return objects_by_id


def _read_declared_sizes(root: Path, image_ids: list[int]) -> np.ndarray:
    images = read_json(root / "image_data.json", list[_ImageData], "Visual Genome's image data file")
    sizes = {image.image_id: (parse_size(image.width), parse_size(image.height)) for image in images}
    return np.array([sizes.get(image_id, (0, 0)) for image_id in image_ids], np.float64)
