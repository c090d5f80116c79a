"""Recognising COCO and LVIS files in a data set, and reading them with their images."""

import codecs
import mmap
import re
from collections.abc import Iterator
from pathlib import Path

from mmpu.annotations.discovery.directories import (
    Listing,
    find_files_by_suffix,
    find_image_directory,
    get_data_root,
    require_image_directory,
)
from mmpu.annotations.discovery.shards import AnnotationShard, ReaderOptions
from mmpu.annotations.discovery.splits import find_split_word
from mmpu.annotations.formats.coco.reader import read_coco_with_image_search
from mmpu.annotations.parsing.fields import read_file_header

_KEYS = (b"images", b"file_name", b"annotations", b"categories")
_ANNOTATION_FILE_NAME = re.compile("annotation|instances|label|coco|lvis|result", re.IGNORECASE)
_OTHER_TASK_PREFIXES = ("captions", "person_keypoints", "panoptic", "stuff", "image_info", "labels_", "densepose")


def find_coco(listing: Listing) -> list[Path]:
    """Return the COCO files, except those for other tasks that lie beside `instances` files of the same images."""
    paths = [path for path in find_files_by_suffix(listing, ".json") if _is_coco_file(path)]
    instance_directories = {path.parent for path in paths if path.name.startswith("instances")}
    return [p for p in paths if not (p.parent in instance_directories and p.name.startswith(_OTHER_TASK_PREFIXES))]


def read_coco_shards(
    path: Path, split: str | None, listing: Listing, options: ReaderOptions
) -> Iterator[AnnotationShard]:
    """Read the COCO file `path` as the one shard of `split`."""
    find = require_image_directory if options.needs_images else find_image_directory
    root = get_data_root(path, listing)
    table, is_lvis = read_coco_with_image_search(path, lambda names: find(path, names, listing), root, options)
    yield AnnotationShard("lvis" if is_lvis else "coco", split, path, table.image_root, table)


def _is_coco_file(path: Path) -> bool:
    """A file that is empty, truncated or in UTF-16 counts, so that it is refused instead of skipped."""
    header = read_file_header(path)
    if not header.strip() or header.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return bool(find_split_word(path.name) or _ANNOTATION_FILE_NAME.search(path.name))
    if re.match(rb"(\xef\xbb\xbf)?\s*\[", header):  # such as a detector's results
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        keys = (key for key in _KEYS if re.search(rb'"%b"\s*:' % key, content))
        return all(next(keys, None) for _ in range(2))
