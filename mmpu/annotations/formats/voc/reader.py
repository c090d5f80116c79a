"""The reader for PASCAL VOC: one XML file per image, with corners as inclusive pixel indices that start at 1."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element

import numpy as np

from mmpu.annotations.coverage import ASSUMED, COMPLETE, UNLABELLED
from mmpu.annotations.coverage_file import (
    apply_coverage_file,
    find_coverage_file,
    get_relative_image_paths,
    replace_coverage,
)
from mmpu.annotations.discovery.directories import cache_in_scope, get_image_finder
from mmpu.annotations.discovery.unlabelled_images import read_unlabelled_sizes
from mmpu.annotations.formats.raw_annotations import RawAnnotations
from mmpu.annotations.formats.validation import SizeMismatch, build_table
from mmpu.annotations.formats.voc.objects import read_objects
from mmpu.annotations.parsing.fields import parse_size, parse_text, read_lines
from mmpu.annotations.parsing.file_finder import FileFinder
from mmpu.annotations.parsing.xml_reader import read_xml
from mmpu.annotations.report import Report
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError
from mmpu.utils.progress import format_truncated_list, show_progress

CLASS_LIST_NAME = re.compile(r".+_(train|val|trainval|test)\.txt", re.IGNORECASE)
"""The name of a split list for one class. Each line ends in a flag that says whether the image has the class."""

_CLASS_FLAG = re.compile(r"\s+(-1|0|1)\s*$")
_NO_XML = "images with no XML file, kept as unlabelled"


def find_voc_root(directory: Path, year: int | str = 2007) -> Path:
    """Return the directory that contains `Annotations`: `directory`, or that of `year` in a devkit at or in it."""
    candidates = [directory, directory / f"VOC{year}", directory / "VOCdevkit" / f"VOC{year}"]
    for candidate in candidates:
        if (candidate / "Annotations").is_dir():
            return candidate
    raise InputError(f"found no Annotations directory in {' or '.join(map(str, candidates))}")


def read_voc(
    root: str | os.PathLike[str],
    split: str | None = None,
    classes: Sequence[str] | None = None,
    *,
    skip_unlisted: bool = False,
    check_images: bool = True,
    size_mismatch: SizeMismatch = "refuse",
) -> AnnotationTable:
    """Read a data set in the layout of the VOC devkit.

    Args:
        root: The directory that contains `Annotations` and `JPEGImages`.
        split: Selects the images of `ImageSets/Main/<split>.txt`. None selects every image with an XML file.
        classes: The class names in label order, by default the sorted names in the files.
        skip_unlisted: Whether to leave out the boxes of other classes instead of raising an error.
        check_images: If False, the stated sizes are trusted.
        size_mismatch: "refuse", "scale" or "keep", for the boxes of an image that differs from its stated size.

    Raises:
        InputError: If a file cannot be read unambiguously.
    """
    root = Path(root)
    table = read_voc_directories(
        root / "Annotations",
        root / "JPEGImages",
        classes,
        image_ids=None if split is None else read_split(root / "ImageSets" / "Main" / f"{split}.txt"),
        skip_unlisted=skip_unlisted,
        check_images=check_images,
        size_mismatch=size_mismatch,
    )
    if coverage_file := find_coverage_file(root):
        stored, path = coverage_file
        return apply_coverage_file(table, stored, get_relative_image_paths(table, path.parent))
    return table


@cache_in_scope
def create_xml_finder(directory: Path) -> FileFinder:
    """Return a finder for the XML files in `directory`."""
    return FileFinder(directory, frozenset({".xml"}))


def find_vott_label_map(xml_directory: Path) -> Path | None:
    """Return the label map that VoTT writes beside `xml_directory`, if there is one."""
    path = xml_directory.parent / "pascal_label_map.pbtxt"
    return path if path.exists() else None


def read_voc_directories(
    xml_directory: Path,
    image_directory: Path,
    classes: Sequence[str] | None = None,
    *,
    image_ids: Sequence[str] | None = None,
    skip_unlisted: bool = False,
    check_images: bool = True,
    size_mismatch: SizeMismatch = "refuse",
    keep_unlabelled: bool = False,
) -> AnnotationTable:
    """Read VOC XML files in any layout. The id of an image is the stem of its XML file.

    `keep_unlabelled` allows that no image has an XML file. Without `image_ids` it also adds the other images of
    `image_directory`. The remaining arguments are those of `read_voc`.
    """
    report = Report()
    xml_finder, images = create_xml_finder(xml_directory), get_image_finder(image_directory)
    stems = dict.fromkeys(xml_finder.list_stems())
    id_counts = Counter(
        list(stems) if image_ids is None else (i if i in stems else images.get_stem(i) for i in image_ids)
    )
    report.add("images listed more than once, read once", (name for name, count in id_counts.items() if count > 1))
    xml_names = {image_id: xml_finder.find(image_id) for image_id in id_counts}
    if not (keep_unlabelled or any(xml_names.values())):
        raise InputError(f"{xml_directory}: found no XML file for any image")

    id_by_file: dict[str, str] = {}
    sizes, states, objects = [], [], []
    has_vott_label_map, has_vott_marks = bool(find_vott_label_map(xml_directory)), False
    for row, (image_id, xml_name) in enumerate(show_progress(xml_names.items(), "Reading VOC XML")):
        if xml_name is None:  # labelling tools write no file for an image without boxes
            report.add(_NO_XML, [image_id])
            annotation = Element("annotation")
        else:
            annotation = _read_annotation(xml_directory / xml_name)
            objects += read_objects(annotation, row, xml_directory / xml_name, report)
        file = _find_image(images, image_id, annotation, report)
        if id_by_file.setdefault(file, image_id) != image_id:
            raise InputError(
                f"{xml_directory}: {id_by_file[file]!r} and {image_id!r} both lead to the image {file}; "
                "one has a wrong <filename> and no image of its own name"
            )
        sizes.append([parse_size(annotation.findtext(f"size/{side}")) for side in ("width", "height")])
        # LabelImg writes the mark when a person verifies an image. VoTT's template has it, and this <folder>.
        is_verified = annotation.get("verified") == "yes"
        if is_verified and (has_vott_label_map or annotation.findtext("folder") == "Annotation"):
            is_verified, has_vott_marks = False, True
        states.append(UNLABELLED if xml_name is None else COMPLETE if is_verified else ASSUMED)
    if has_vott_marks:
        report.add('VoTT exports, whose verified="yes" is in every file and is ignored', [str(xml_directory)])
    if keep_unlabelled and image_ids is None:
        other_files = [file for file in images.list_names() if file not in id_by_file]
        for file, size in read_unlabelled_sizes(image_directory, other_files, report).items():
            id_by_file[file] = file if images.get_stem(file) in id_counts else images.get_stem(file)
            id_counts[id_by_file[file]] = 1
            report.add(_NO_XML, [id_by_file[file]])
            sizes.append(list(size))
            states.append(UNLABELLED)

    names = sorted({item.name for item in objects})
    index_by_name = {name: index for index, name in enumerate(names)}
    raw = RawAnnotations(
        source=xml_directory,
        image_root=image_directory,
        image_ids=list(id_counts),
        files=list(id_by_file),
        sizes=np.array(sizes, np.float64),
        box_images=np.array([item.image for item in objects], np.int64),
        corners=np.array([item.corners for item in objects], np.float64).reshape(-1, 4),
        names=names,
        name_indices=np.array([index_by_name[item.name] for item in objects], np.int64),
        default_classes=names,
        flags=np.array([item.flags for item in objects], np.uint8),
        areas=np.full(len(objects), np.nan),
        format_box_location=lambda box: objects[box].location,
        report=report,
        first_pixel=1,
    )
    return replace_coverage(build_table(raw, classes, skip_unlisted, check_images, size_mismatch), states)


def read_split(path: Path) -> list[str]:
    """Return the image ids of a list in `ImageSets/Main`, without `#` comments and class flags."""
    if not path.is_file():
        splits = sorted(file.stem for file in path.parent.glob("*.txt"))
        raise InputError(f"{path}: no such split. Splits there: {format_truncated_list(splits) or 'none'}")
    lines = [parse_text(line, f"{path}, line {line_number}") for line_number, line in read_lines(path).items()]
    xml_finder = create_xml_finder(path.parent.parent.parent / "Annotations")
    image_ids = [line for line in lines if not line.startswith("#") or xml_finder.find_matches((line,))]
    if not image_ids:
        raise InputError(f"{path}: lists no images")
    if CLASS_LIST_NAME.fullmatch(path.name) and all(map(_CLASS_FLAG.search, image_ids)):
        return [_CLASS_FLAG.sub("", line) for line in image_ids]
    return image_ids


def is_labelme_xml(annotation: Element) -> bool:
    """Return whether a root element is from the LabelMe web tool, whose tags overlap with VOC's."""
    has_points_only = annotation.find("size") is None and annotation.find("object/polygon/pt") is not None
    return has_points_only or any(annotation.find(tag) is not None for tag in ("imagesize", "object/deleted"))


def _read_annotation(path: Path) -> Element:
    root = read_xml(path)
    if root.tag != "annotation":
        raise InputError(f"{path}: not a VOC annotation: it starts with <{root.tag}>, not <annotation>")
    if is_labelme_xml(root):
        raise InputError(f"{path}: is LabelMe's older XML, not VOC. Export the labels as LabelMe JSON, COCO or VOC")
    return root


def _find_image(images: FileFinder, image_id: str, annotation: Element, report: Report) -> str:
    """Prefer the image that is named like the XML file, since <filename> is stale after files are renamed."""
    written = PureWindowsPath((annotation.findtext("filename") or "").strip()).name
    file = images.find(written if images.get_stem(written) == image_id else image_id) or images.find(written)
    if file is None:
        raise InputError(f"{images.root}: has no image for {image_id!r} (<filename> is {written!r})")
    if written and file != written:
        report.add("images found under another name", [f"{written} as {file}"])
    return file
