"""Types and helpers that the writers of all formats share.

A writer yields file contents and writes nothing itself. It has up to four functions: `write_*` builds a data set from
tables, `append_*` adds boxes to a copy of the user's files, `relocate_*` removes paths to the original from that copy,
and `find_extra_*_fields` lists what the files hold besides boxes.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import escape

import msgspec
import numpy as np

from mmpu.annotations.classes.matching import UNLISTED, match_class_names
from mmpu.annotations.coverage import ASSUMED
from mmpu.annotations.coverage_file import (
    COVERAGE_FILE_NAME,
    build_coverage_file,
    find_images_in_state,
    find_unlabelled_images,
)
from mmpu.annotations.discovery.shards import AnnotationShard, concatenate_tables
from mmpu.annotations.formats.validation import is_resized
from mmpu.annotations.parsing.fields import parse_size
from mmpu.annotations.report import Report
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError

Splits = dict[str, AnnotationTable]
"""Tables by split name. In a writer's input, `image_root` is relative to the output directory."""

FileContents = Iterator[tuple[Path, str | bytes]]
"""Paths with their new contents. A relative path starts from the output directory."""

_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_XML_ENTITIES = {'"': "&quot;", "\r": "&#13;", "\n": "&#10;", "\t": "&#9;"}


class NewBox(NamedTuple):
    """A model-proposed box to append to a shard."""

    image: int  # a row of the shard's table
    label: int
    box: list[float]  # xyxy
    score: float | None
    is_ignored: bool


def group_by_image(boxes: Sequence[NewBox]) -> dict[int, list[NewBox]]:
    """Return `boxes` by image row."""
    groups = defaultdict(list)
    for new_box in boxes:
        groups[new_box.image].append(new_box)
    return groups


def fit_to_stated_size(
    shard: AnnotationShard, boxes: Sequence[NewBox], width: str | float | None, height: str | float | None
) -> tuple[Sequence[NewBox], list[int] | None]:
    """Return the `boxes` of one image in the coordinates of its label file, which states `width` and `height`.

    Returns:
        The boxes, scaled to the stated size if the reader scales them back. And the width and height to state instead
        if it does not, since a box that fits the stale size would make the reader refuse the image; otherwise None.
    """
    size, stated_size = shard.table.sizes[boxes[0].image].tolist(), [parse_size(width), parse_size(height)]
    if stated_size == size or not is_resized(stated_size, size):
        return boxes, None
    if shard.size_mismatch != "scale":
        return boxes, size
    scales = np.tile(np.round(stated_size) / size, 2)
    return [new_box._replace(box=(scales * new_box.box).round(6).tolist()) for new_box in boxes], None


def find_class_ids(names: Sequence[str], shard: AnnotationShard, boxes: Sequence[NewBox]) -> dict[int, int]:
    """Return, for each label of `shard`, the first index of its class in the data set's own list `names`.

    Raises:
        InputError: If the class of one of `boxes` is not in `names`.
    """
    labels = match_class_names(names, shard.table.classes).tolist()
    class_ids = {label: index for index, label in reversed(list(enumerate(labels))) if label != UNLISTED}
    for new_box in boxes:
        if new_box.label not in class_ids:
            name = shard.table.classes[new_box.label]
            raise InputError(f"{shard.labels}: the data set's class list does not contain {name!r}; add it there")
    return class_ids


def append_lines(content: bytes, lines: Sequence[str]) -> bytes:
    """Return `content` followed by `lines`, with the line ending that `content` uses."""
    ending = b"\r\n" if b"\r\n" in content else b"\n"
    separator = ending if content and not content.endswith(b"\n") else b""
    return content + separator + b"".join(line.encode() + ending for line in lines)


def escape_xml(text: str) -> str:
    """Return `text` escaped for an element or a double-quoted attribute.

    Raises:
        InputError: If `text` contains a character that XML 1.0 cannot represent.
    """
    if _INVALID_XML_CHARACTER.search(text):
        raise InputError(f"the name {text!r} contains a control character, which XML cannot store")
    return escape(text, _XML_ENTITIES)


def format_xml_elements(**values: object) -> str:
    """Return one `<tag>value</tag>` element per keyword argument."""
    return "".join(f"<{tag}>{escape_xml(str(value))}</{tag}>" for tag, value in values.items())


def format_json(content: object) -> bytes:
    """Return `content` as indented JSON."""
    return msgspec.json.format(msgspec.json.encode(content), indent=1) + b"\n"


def read_editable_json(path: Path) -> Any:
    """Parse every field of a JSON file that a reader has accepted.

    Raises:
        InputError: If a field that the reader skipped is not UTF-8.
    """
    try:
        return json.loads(path.read_bytes())
    except UnicodeDecodeError as error:
        context = error.object[max(error.start - 30, 0) : error.end + 30].decode(errors="replace")
        raise InputError(f"{path.name}: is not UTF-8 near {context!r}; save it as UTF-8") from error


def format_edited_json(content: object) -> bytes:
    """Return what `read_editable_json` parsed, indented. Unlike `format_json`, it keeps NaN and lone surrogates."""
    return json.dumps(content, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def write_coverage_file(
    tables: Sequence[AnnotationTable], *, omit_unlabelled: bool = True, omit_assumed: bool = False
) -> FileContents:
    """Yield the coverage file of a new data set.

    Args:
        tables: The splits.
        omit_unlabelled: Whether the format itself shows that an image is unlabelled. Such an image is then omitted,
            so that it counts as labelled once the user labels it.
        omit_assumed: Whether to omit the images that are ASSUMED for every class, so that the user can mark them as
            verified in the format itself.
    """
    files: list[str | None] = []
    for table in tables:
        is_omitted = omit_unlabelled & find_unlabelled_images(table)
        is_omitted |= omit_assumed & find_images_in_state(table, ASSUMED)
        rows = zip(table.files.tolist(), is_omitted.tolist(), strict=True)
        files += (None if omit else f"{table.image_root.as_posix()}/{file}" for file, omit in rows)
    yield Path(COVERAGE_FILE_NAME), format_json(build_coverage_file(concatenate_tables(tables), files))


def report_boxes(table: AnnotationTable, box_mask: np.ndarray, description: str, report: Report) -> None:
    """Add the class and image of each box in `box_mask` to `report`, under `description`."""
    rows = np.flatnonzero(box_mask)
    files = table.files[np.searchsorted(table.offsets, rows, side="right") - 1]
    labels = table.labels[rows]
    report.add(description, (f"{table.classes[label]} in {file}" for label, file in zip(labels, files, strict=True)))
