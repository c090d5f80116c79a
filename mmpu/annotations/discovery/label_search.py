"""Deciding which format DATA is in, which files or directories hold its labels, and which split each belongs to."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path, PurePath
from typing import NamedTuple

from mmpu.annotations.discovery.directories import Listing, find_files_by_suffix, list_files
from mmpu.annotations.discovery.outputs import exclude_outputs
from mmpu.annotations.discovery.shards import AnnotationShard, ReaderOptions, find_common_directory
from mmpu.annotations.discovery.splits import find_split_word, infer_splits, parse_split_name
from mmpu.annotations.discovery.unused_files import ARCHIVE_SUFFIXES, LABEL_SUFFIXES
from mmpu.annotations.formats.coco import layout as coco
from mmpu.annotations.formats.cvat import reader as cvat
from mmpu.annotations.formats.label_studio import reader as label_studio
from mmpu.annotations.formats.labelme import reader as labelme
from mmpu.annotations.formats.open_images import layout as open_images
from mmpu.annotations.formats.voc import layout as voc
from mmpu.annotations.formats.yolo import layout as yolo
from mmpu.annotations.output_marker import OUTPUT_MARKER
from mmpu.annotations.report import Report
from mmpu.errors import InputError
from mmpu.utils.progress import format_truncated_list


class FormatReader(NamedTuple):
    """How to find and read the labels of one format."""

    title: str
    find: Callable[[Listing], list[Path]]  # returns the annotation files or label directories
    read: Callable[[Path, str | None, Listing, ReaderOptions], Iterable[AnnotationShard]]  # reads one of those
    default_suffixes: tuple[str, ...] = ()  # DATA with such a suffix is of this format unless another claims it
    is_image_label_file: Callable[[Path], bool] | None = None  # for a format with one label file per image


FORMAT_READERS = {
    "coco": FormatReader("COCO", coco.find_coco, coco.read_coco_shards, (".json",)),
    "open_images": FormatReader(
        "Open Images", open_images.find_open_images, open_images.read_open_images_shards, (".csv",)
    ),
    "voc": FormatReader("VOC", voc.find_voc, voc.read_voc_shards, (), voc.is_voc_file),
    "yolo": FormatReader("YOLO", yolo.find_yolo, yolo.read_yolo_shards, (".yaml", ".yml"), yolo.is_image_label_file),
    "cvat": FormatReader("CVAT", cvat.find_cvat, cvat.read_cvat_shards),
    "label_studio": FormatReader("Label Studio", label_studio.find_label_studio, label_studio.read_label_studio_shards),
    "labelme": FormatReader("LabelMe", labelme.find_labelme, labelme.read_labelme_shards, (), labelme.is_labelme_file),
}


class LabelSearchResult(NamedTuple):
    """The result of `find_labels`."""

    listing: Listing
    reader: FormatReader
    splits_by_location: dict[Path, str | None]


def find_labels(path: Path, label_format: str | None, report: Report) -> LabelSearchResult:
    """Find the labels of the data set at the absolute `path`.

    Args:
        path: A directory or an annotation file.
        label_format: A key of FORMAT_READERS to look for, or None for all.
        report: Receives the outputs that were skipped, and the names that were not taken for splits.

    Raises:
        InputError: If there are no labels, or labels in several formats.
    """
    label_format = label_format and label_format.replace("-", "_").replace("lvis", "coco")
    if label_format is not None and label_format not in FORMAT_READERS:
        raise InputError(f"the label format is {label_format!r}; expected one of {', '.join(FORMAT_READERS)}")
    if not os.path.exists(path):  # noqa: PTH110
        raise InputError(f"{path}: no such file or directory")
    names = [label_format] if label_format else list(FORMAT_READERS)
    if path.is_dir():
        listing, locations_by_format = _search_directory(path, names, report)
    else:
        listing, locations_by_format = {}, _identify_file(path, names)
    if len(locations_by_format) > 1:
        choices = (
            f"{FORMAT_READERS[name].title} in {find_common_directory(locations)} (--format {name})"
            for name, locations in locations_by_format.items()
        )
        raise InputError(f"{path}: holds labels in several formats, so choose one: {'; '.join(choices)}")

    ((name, locations),) = locations_by_format.items()
    relative_paths = [location.relative_to(path) if listing else PurePath(path.name) for location in locations]
    splits = infer_splits(relative_paths)
    unused_names = (
        str(location)
        for location, relative_path, split in zip(locations, relative_paths, splits, strict=True)
        if split is None and any(find_split_word(component) in ("val", "test") for component in relative_path.parts)
    )
    report.add("names that only contain `val` or `test`, not taken for a split", unused_names)
    return LabelSearchResult(listing, FORMAT_READERS[name], dict(zip(locations, splits, strict=True)))


def _search_directory(root: Path, names: list[str], report: Report) -> tuple[Listing, dict[str, list[Path]]]:
    full_listing = list_files(root)
    listing, outputs = exclude_outputs(full_listing)
    locations_by_format = _find_locations(listing, names)
    if not locations_by_format and outputs:
        # DATA may merely wrap one output, or consist of one output per split.
        data_sets = [path for path in outputs if _find_locations(_select_subtree(full_listing, path), names)]
        if len(data_sets) == 1 or all(parse_split_name(path.name) for path in data_sets):
            listing, outputs = exclude_outputs(full_listing, frozenset(data_sets))
            locations_by_format = _find_locations(listing, names)
            report.add("outputs of mmpu, read because DATA has no other labels", map(str, data_sets))
    if not locations_by_format:
        raise _create_no_labels_error(root, listing, outputs, names)
    report.add("outputs of earlier commands, not read", map(str, outputs))
    return listing, locations_by_format


def _find_locations(listing: Listing, names: list[str]) -> dict[str, list[Path]]:
    locations_by_format = {name: locations for name in names if (locations := FORMAT_READERS[name].find(listing))}
    if not locations_by_format and "yolo" in names and (directories := yolo.find_yolo_without_images(listing)):
        return {"yolo": directories}
    return locations_by_format


def _select_subtree(listing: Listing, top: Path) -> Listing:
    """Return the listing of an output, if it is not the work directory of a run, which may hold copies of labels."""
    if top not in listing or (top.name == "runs" or {"last_checkpoint", "args.yaml", "audit.json"} & set(listing[top])):
        return {}
    return exclude_outputs({path: names for path, names in listing.items() if path.is_relative_to(top)})[0]


def _identify_file(path: Path, names: list[str]) -> dict[str, list[Path]]:
    if path.name.lower().endswith(ARCHIVE_SUFFIXES):
        raise InputError(f"{path}: is an archive. Unpack it, and give the unpacked directory as DATA")
    listing = {path.parent: [path.name]}
    results = {name: FORMAT_READERS[name].find(listing) for name in names}
    if matches := [name for name, locations in results.items() if locations == [path]]:
        return {name: [path] for name in matches}
    if matches := [name for name, locations in results.items() if locations]:
        title = FORMAT_READERS[matches[0]].title
        raise InputError(f"{path}: is the {title} label file of one image; give its directory as DATA")
    if matches := [name for name in names if path.suffix.lower() in FORMAT_READERS[name].default_suffixes]:
        return {matches[0]: [path]}  # its reader names what is wrong with the file
    raise _create_no_labels_error(path, {}, [], names)


def _create_no_labels_error(path: Path, listing: Listing, outputs: list[Path], names: list[str]) -> InputError:
    sentences = [f"{path}: found no labels."]
    if archives := [file.name for file in find_files_by_suffix(listing, *ARCHIVE_SUFFIXES)]:
        sentences.append(f"Unpack the archives first: {format_truncated_list(archives)}.")
    if others := [file.name for file in find_files_by_suffix(listing, *LABEL_SUFFIXES) if file.name != OUTPUT_MARKER]:
        sentences.append(f"These hold no boxes in a form that mmpu knows: {format_truncated_list(others)}.")
    if outputs:
        paths = format_truncated_list(list(map(str, outputs)))
        sentences.append(f"The outputs of earlier commands are read only when given as DATA themselves: {paths}.")
    titles = ", ".join(FORMAT_READERS[name].title for name in names)
    return InputError(" ".join([*sentences, f"Expected an annotation file or a directory with labels in: {titles}"]))
