"""The rows of YOLO label files: a class id, then a box or a polygon in fractions of the image size.

A row does not say which it is. `class x y w h score track`, a triangle and a box with one keypoint all have seven
values, so the format is inferred from all rows of a label directory together.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmpu.annotations.discovery.shards import RowFormat
from mmpu.annotations.parsing.fields import parse_number, read_file_header, read_lines
from mmpu.errors import InputError

MAX_LABEL_BYTES = 16 << 20

_FIRST_ROW = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*+#[^\r\n]*+)*+\s*+[-+]?\d[-+\d.eE]*+(?:[ \t,;]++[-+\d.eE]++){4}")
_SEPARATOR = re.compile(r"\s*;\s*|\s*,\s+|\s+,?")
_MAX_OVERSHOOT = 0.5  # of the image size; a value further out cannot be a fraction
_EDGE_TOLERANCE = 0.02
_MAX_SAMPLED_ROWS = 1000


class Row(NamedTuple):
    """One line of a label file."""

    location: str
    class_id: float
    values: tuple[float, ...]


def is_yolo_label_file(path: Path) -> bool:
    """Return whether the first row of the file starts with five numbers."""
    return bool(_FIRST_ROW.match(read_file_header(path)))


def split_row(line: str) -> list[str]:
    """Split a row at spaces, semicolons or commas. In `1 0,5 0,5 0,2 0,2` the commas are decimal separators."""
    if "," not in line and ";" not in line:
        return line.split()
    line = line.strip().rstrip(",;")
    cells = _SEPARATOR.split(line)
    return cells if len(cells) >= 5 else re.split(r"[\s,]+", line) if len(cells) == 1 else cells


def read_rows(path: Path) -> list[Row]:
    """Parse a label file. Blank lines and lines that start with `#` are skipped."""
    rows = []
    for line_number, line in read_lines(path, MAX_LABEL_BYTES).items():
        if line.lstrip().startswith("#"):
            continue
        location, cells = f"{path}, line {line_number}", split_row(line)
        if len(cells) < 5:
            raise _create_length_error(location, len(cells))
        class_id, *values = (parse_number(cell, f"{location}: value {index}") for index, cell in enumerate(cells, 1))
        rows.append(Row(location, class_id, tuple(values)))
    return rows


def infer_row_format(rows: Sequence[Row]) -> RowFormat:
    """Return the format of the rows that have more than a box.

    Raises:
        InputError: If they may be keypoints or rotation angles, which cannot be read without a declaration.
    """
    lengths = {len(row.values) for row in rows} - {4}
    for row in rows:
        if len(row.values) == 5 and not (0 <= row.values[4] <= 1 or row.values[4].is_integer()):
            raise InputError(
                f"{row.location}: value 6 is {row.values[4]:g}, which is neither a score nor a track id. If it is "
                "an angle, write the box as its four corners"
            )
    if lengths <= {5}:
        return "box_with_extras" if lengths else "box"
    if max(lengths) == 6:
        values = np.array([row.values for row in rows if len(row.values) == 6])
        is_integer, exceeds_one = (values[:, 4:] % 1 == 0).all(axis=0), (values[:, 4:] > 1).any(axis=0)
        if (is_integer & exceeds_one).any() or (is_integer[1] and _is_inside_image(values).all()):
            return "box_with_extras"
    has_equal_lengths = len({len(row.values) for row in rows}) == 1
    if has_equal_lengths and _resembles_keypoints(np.array([row.values for row in rows[:_MAX_SAMPLED_ROWS]])):
        raise InputError(
            f"{rows[0].location}: has {len(rows[0].values) + 1} values, which may be a box with keypoints or a "
            "polygon. In data.yaml, write `kpt_shape: [COUNT, 2 or 3]` for keypoints, or `task: segment` for polygons"
        )
    if len(rows) > 1 and min(lengths) > 6 and all(row.values[-1] >= 1 and row.values[-1].is_integer() for row in rows):
        raise InputError(
            f"{rows[0].location}: every row ends in an integer, as after a polygon with a score and a track id. Remove "
            "those two values, or write `task: segment` in data.yaml if they are a vertex"
        )
    return "polygon"


def compute_corners(row: Row, row_format: RowFormat) -> tuple[float, float, float, float]:
    """Return the `xyxy` box of `row` in fractions of the image size."""
    is_polygon = row_format == "polygon" and len(row.values) > 5
    values = row.values if is_polygon else row.values[:4]
    if len(values) % 2:
        raise _create_length_error(row.location, len(values) + 1)
    if max(map(abs, values)) > 1 + _MAX_OVERSHOOT:
        raise InputError(
            f"{row.location}: holds {max(values, key=abs):g}; this format takes fractions of the image size"
        )
    if is_polygon:
        return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
    x, y, width, height = values
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def _create_length_error(location: str, count: int) -> InputError:
    return InputError(
        f"{location}: has {count} values; expected a class id and then either x, y, width, height or the points of a "
        "polygon, with no score after them. Rows with keypoints need kpt_shape in data.yaml"
    )


def _is_inside_image(values: np.ndarray) -> np.ndarray:
    """Return which rows start with a valid `xywh` box."""
    centres, sizes = values[:, :2], values[:, 2:4]
    return ((sizes > 0) & (abs(centres - 0.5) + sizes / 2 <= 0.5 + _EDGE_TOLERANCE)).all(axis=1)


def _resembles_keypoints(values: np.ndarray) -> bool:
    """Return whether most rows are a box with points inside it, and are not a convex polygon."""
    if values.shape[1] % 2 == 0 and values.shape[1] > 6:
        vertices = values.reshape(len(values), -1, 2)
        edges = np.roll(vertices, -1, axis=1) - vertices
        turns = edges[..., 0] * np.roll(edges[..., 1], -1, axis=1) - edges[..., 1] * np.roll(edges[..., 0], -1, axis=1)
        if ((turns >= -1e-9).all(axis=1) | (turns <= 1e-9).all(axis=1)).mean() > 0.9:
            return False
    for stride in (2, 3):
        if (values.shape[1] - 4) % stride == 0:
            points = values[:, 4:].reshape(len(values), -1, stride)[..., :2]
            is_absent = (points <= 0).all(axis=2)
            is_inside = (abs(points - values[:, None, :2]) <= 0.6 * values[:, None, 2:4]).all(axis=2)
            if (_is_inside_image(values) & ((is_inside | is_absent).mean(axis=1) >= 0.8)).mean() >= 0.8:
                return True
    return False
