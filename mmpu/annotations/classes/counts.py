"""A table of how common each class is, for data that has no boxes yet."""

import csv
import re
from pathlib import Path

import numpy as np

from mmpu.annotations.parsing.fields import parse_class_name, read_lines
from mmpu.errors import InputError

_DELIMITERS = "\t;,"
_COUNT = re.compile(r"\d{1,15}|\d{1,3}(,\d{3}){1,4}", re.ASCII)


def read_class_counts(path: Path) -> tuple[tuple[str, ...], np.ndarray]:
    """Read lines such as `taxi,120`, separated by commas, semicolons or tabs, with an optional header."""
    counts: dict[str, int] = {}
    lines = read_lines(path)
    for line_number, line in lines.items():
        location = f"{path}, line {line_number}"
        candidate_rows = (next(csv.reader([line], delimiter=delimiter)) for delimiter in _DELIMITERS)
        cells = [cell.strip() for cell in next((cells for cells in candidate_rows if len(cells) == 2), ())]
        if cells and not any(cells):
            continue
        if cells and line_number == next(iter(lines)) and cells[1][:1].isalpha():
            continue  # the header
        if not cells or not _COUNT.fullmatch(cells[1]):
            raise InputError(f"{location}: write a class and a whole number, such as `taxi,120`")
        if (name := parse_class_name(cells[0], location)) in counts:
            raise InputError(f"{location}: {name!r} is listed twice")
        counts[name] = int(cells[1].replace(",", ""))
    return tuple(counts), np.array(list(counts.values()), np.int64)
