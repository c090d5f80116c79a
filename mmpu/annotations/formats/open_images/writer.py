"""Appending boxes to an Open Images box file."""

import csv
import io
from collections.abc import Iterator, Sequence

from mmpu.annotations.discovery.shards import AnnotationShard
from mmpu.annotations.formats.open_images.layout import read_box_file_header
from mmpu.annotations.formats.open_images.reader import read_open_images_class_names
from mmpu.annotations.formats.writing import FileContents, NewBox, append_lines, find_class_ids

_COORDINATE_COLUMNS = ("xmin", "ymin", "xmax", "ymax")
_CONVERTED_COLUMNS = {"imageid", "labelname", "isgroupof", *_COORDINATE_COLUMNS}
_NOT_ANNOTATED = "-1"


def append_open_images(shard: AnnotationShard, boxes: Sequence[NewBox]) -> FileContents:
    """Yield the box file of `shard` with `boxes` added. An ignore region has `IsGroupOf` 1."""
    table, name_by_code = shard.table, read_open_images_class_names(shard.companions[0])
    class_ids, codes = find_class_ids(list(name_by_code.values()), shard, boxes), list(name_by_code)
    delimiter, columns, _ = read_box_file_header(shard.labels)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    for new_box in boxes:
        sides = table.sizes[new_box.image].tolist() * 2
        fractions = (f"{value / side:.8f}" for value, side in zip(new_box.box, sides, strict=True))
        cells = dict(zip(_COORDINATE_COLUMNS, fractions, strict=True))
        cells |= {"imageid": table.image_ids[new_box.image], "labelname": codes[class_ids[new_box.label]]}
        cells |= {"source": "model", "confidence": "1", "isgroupof": str(int(new_box.is_ignored))}
        writer.writerow(cells.get(column, _NOT_ANNOTATED) for column in columns)
    yield shard.labels, append_lines(shard.labels.read_bytes(), text.getvalue().split("\n")[:-1])


def has_group_column(shard: AnnotationShard) -> bool:
    """Return whether the box file has the column that marks ignore regions."""
    return "isgroupof" in read_box_file_header(shard.labels)[1]


def find_extra_open_images_fields(shard: AnnotationShard) -> Iterator[str]:
    """Yield the columns that conversion drops."""
    return (name for name in read_box_file_header(shard.labels)[1] if name and name not in _CONVERTED_COLUMNS)
