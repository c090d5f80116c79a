"""Open Images' image-level labels: for each image, the classes that a person confirmed or ruled out."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mmpu.annotations.classes.matching import UNLISTED, match_class_names
from mmpu.annotations.coverage import ASSUMED, COMPLETE, UNLABELLED, Coverage
from mmpu.annotations.parsing.csv_reader import CsvColumns
from mmpu.annotations.parsing.fields import parse_flag, parse_text
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError

_BOXED, _PRESENT, _ABSENT = 1, 2, 4


def read_verified_labels(path: Path, table: AnnotationTable, class_names: Mapping[str, str]) -> Coverage:
    """Return the coverage that a file of image-level labels implies for `table`.

    A class is complete in an image if it was verified absent, or verified present and has a box. Boxes with no such
    verification are ordinary labels. Every other class is unlabelled, even if verified present, because boxes were
    drawn for the most specific classes only. `class_names` gives each label's name.
    """
    images, labels, is_present = _read_verifications(path, table, class_names)
    keep_mask = (images != UNLISTED) & (labels != UNLISTED)
    class_count = len(table.classes)
    box_pairs = table.box_images.astype(np.int64) * class_count + table.labels
    verifications = (images * class_count + labels)[keep_mask] << 3 | np.where(is_present[keep_mask], _PRESENT, _ABSENT)
    keys = np.concatenate([box_pairs << 3 | _BOXED, verifications])
    keys.sort()
    starts = np.flatnonzero(np.diff(keys >> 3, prepend=-1))
    flags = np.bitwise_or.reduceat(keys, starts) & 7
    is_complete = (flags == _ABSENT) | (flags == _BOXED | _PRESENT)
    states = np.select([is_complete, flags & _BOXED > 0], [COMPLETE, ASSUMED], UNLABELLED)
    images, labels = np.divmod(keys[starts] >> 3, class_count)
    return Coverage.from_rows(np.full(table.num_images, UNLABELLED), images, labels, states)


def _read_verifications(
    path: Path, table: AnnotationTable, class_names: Mapping[str, str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return for each row of the file the table's image and class, or UNLISTED, and whether the class is present."""
    image_rows = {image_id: row for row, image_id in enumerate(table.image_ids.tolist())}
    label_by_id = dict(zip(class_names, match_class_names(class_names.values(), table.classes).tolist(), strict=True))

    rows = CsvColumns(path, text_columns=("ImageID", "LabelName"), numeric_columns=("Confidence",))
    images = rows.parse_column("ImageID", lambda cell, location: image_rows.get(parse_text(cell, location), UNLISTED))
    if (images == UNLISTED).all():
        raise InputError(f"{path}: has no label for any of the images, such as {table.image_ids[0]}")
    labels = rows.parse_column(
        "LabelName", lambda cell, location: label_by_id.get(parse_text(cell, location), UNLISTED)
    )
    return (
        images,
        labels,
        rows.parse_column("Confidence", lambda cell, location: parse_flag(parse_text(cell, location), location)),
    )
