"""Recognising directories of VOC XML in a data set, and reading them with their split lists and images."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from mmpu.annotations.discovery.directories import (
    Listing,
    cache_in_scope,
    find_files_by_suffix,
    list_directory_if_readable,
    require_image_directory,
)
from mmpu.annotations.discovery.shards import AnnotationShard, ReaderOptions
from mmpu.annotations.discovery.splits import parse_split_name
from mmpu.annotations.formats.voc.reader import (
    CLASS_LIST_NAME,
    create_xml_finder,
    find_vott_label_map,
    read_split,
    read_voc_directories,
)
from mmpu.annotations.parsing.fields import read_file_header, read_lines

_SPLIT_LIST_NAME = re.compile(r"(train|trainval|val|valid|validation|test|default)\.txt", re.IGNORECASE)
_ROOT_TAG = re.compile(rb"<(\w+:)?annotation[\s>/]", re.IGNORECASE)


def find_voc(listing: Listing) -> list[Path]:
    """Return the directories that contain a VOC file."""
    return [
        path for path, names in listing.items() if any(map(is_voc_file, find_files_by_suffix({path: names}, ".xml")))
    ]


def is_voc_file(path: Path) -> bool:
    """Return whether `path` is an XML file with an `<annotation>` element."""
    return path.suffix.lower() == ".xml" and bool(_ROOT_TAG.search(read_file_header(path).replace(b"\0", b"")))


def read_voc_shards(
    directory: Path, split: str | None, listing: Listing, options: ReaderOptions
) -> Iterator[AnnotationShard]:
    """Read a directory of XML files: the images that `ImageSets/Main` lists, or without lists all as `split`."""
    finder = create_xml_finder(directory)
    root = next((parent for parent in (directory, *directory.parents) if _find_split_lists(parent)), directory)
    lists_by_name = _find_split_lists(root)
    selections: list[tuple[str | None, Path | None, list[str] | None]] = [(split, None, None)]
    if lists_by_name:
        selections = [
            (parse_split_name(name), paths[0], image_ids)
            for name, paths in lists_by_name.items()
            if (image_ids := _read_ids_by_directory(root, paths).get(directory))
        ]
    companions = (*chain(*lists_by_name.values()), *filter(None, [find_vott_label_map(directory)]))
    for shard_split, split_file, image_ids in selections:
        images = require_image_directory(directory, finder.list_stems(), listing)
        table = read_voc_directories(
            directory,
            images,
            options.classes,
            image_ids=image_ids,
            skip_unlisted=options.skip_unlisted,
            size_mismatch=options.size_mismatch,
            keep_unlabelled=True,
        )
        yield AnnotationShard(
            "voc",
            shard_split,
            directory,
            images,
            table,
            companions=companions,
            has_image_list=bool(lists_by_name),
            label_files=tuple(filter(None, map(finder.find, table.image_ids.tolist()))),
            split_file=split_file,
        )


@cache_in_scope
def _find_split_lists(annotations: Path) -> dict[str, tuple[Path, ...]]:
    """Return the non-empty lists by split name: `val.txt`, or else those per class, which are all that VoTT writes."""
    if annotations.name.lower() != "annotations":
        return {}
    directory = annotations.parent / "ImageSets" / "Main"
    names = list_directory_if_readable(directory)[0]
    lists: dict[str, tuple[Path, ...]] = {}
    for pattern in _SPLIT_LIST_NAME, CLASS_LIST_NAME:
        for match in filter(None, map(pattern.fullmatch, [] if lists else names)):
            if read_lines(path := directory / match[0]):
                lists[match[1].lower()] = (*lists.get(match[1].lower(), ()), path)
    if {"train", "val"} <= lists.keys():
        lists.pop("trainval", None)
    return lists


@cache_in_scope
def _read_ids_by_directory(annotations: Path, lists: tuple[Path, ...]) -> dict[Path, list[str]]:
    """An id is a path from `annotations`. Of a path that leads elsewhere, such as that of an image, the name counts."""
    image_ids = read_split(lists[0]) if len(lists) == 1 else dict.fromkeys(i for p in lists for i in read_split(p))
    ids_by_prefix = defaultdict(list)
    for prefix, _, name in (image_id.replace("\\", "/").rpartition("/") for image_id in image_ids):
        ids_by_prefix[prefix].append(name)
    ids_by_directory: dict[Path, list[str]] = {}
    for prefix, names in ids_by_prefix.items():
        is_nested = not prefix.startswith(("/", ".")) and (
            (annotations / prefix).is_dir() or (annotations.parent / "JPEGImages" / prefix).is_dir()
        )
        ids_by_directory.setdefault(annotations / prefix if is_nested else annotations, []).extend(names)
    return ids_by_directory
