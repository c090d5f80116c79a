"""Reading named columns of a CSV file as arrays, with the line number in every error."""

import csv
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd

from mmpu.annotations.parsing.fields import normalize_name, parse_number
from mmpu.errors import InputError

MAX_CSV_BYTES = 16 << 30
MAX_LINE_BYTES = 1 << 20
MAX_COLUMNS = 1000

_DELIMITERS = ",;\t"
_MAX_HEADER_LINE = 20
_CHUNK_CELLS = 1 << 21  # bounds the memory spent on unused columns


class CsvColumns:
    """The R rows of a CSV file that have a value in any of the requested columns.

    Args:
        path: The file. Its delimiter may be a comma, a semicolon or a tab.
        text_columns: The names of the columns to read as text.
        numeric_columns: The names of the numeric columns.
    """

    def __init__(self, path: Path, text_columns: Sequence[str], numeric_columns: Sequence[str] = ()) -> None:
        self.path = path
        try:
            with warnings.catch_warnings(action="error"):  # pandas only warns of a first row that is too long
                self._frame = _read_frame(path, text_columns, numeric_columns)
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from error
        except (ValueError, csv.Error, Warning) as error:
            raise InputError(f"{path}: cannot be read as UTF-8 CSV: {str(error).strip()}") from error
        self.lines: np.ndarray = self._frame.index.to_numpy()  # (R,) counted from 1
        if not len(self.lines):
            raise InputError(f"{path}: has no rows below its header")

    def factorize(self, column: str, parse: Callable[[Any, str], Any]) -> tuple[list[Any], np.ndarray]:
        """Return the distinct results of `parse(cell, column)` in order of appearance, and the (R,) index of each row.

        `parse` is called once per distinct cell, with None for an empty one.
        """
        codes, cells = self._frame[column].factorize(use_na_sentinel=False)
        results: dict[Any, int] = {}
        indices = np.empty(len(cells), np.int64)
        for code, (cell, is_empty) in enumerate(zip(cells.tolist(), cells.isna().tolist(), strict=True)):
            try:
                indices[code] = results.setdefault(parse(None if is_empty else cell, column), len(results))
            except InputError as error:
                line = self.lines[np.argmax(codes == code)]
                raise InputError(f"{self.path}, line {line}: {error}") from error
        return list(results), indices[codes]

    def parse_column(self, column: str, parse: Callable[[Any, str], Any]) -> np.ndarray:
        """Return `parse(cell, column)` for each row."""
        results, indices = self.factorize(column, parse)
        return np.array(results)[indices]

    def parse_numbers(self, column: str) -> np.ndarray:
        """Return the (R,) finite values of a numeric column."""
        cells = self._frame[column].to_numpy()
        if cells.dtype.kind in "if" and np.isfinite(cells).all():
            return cells.astype(np.float64, copy=False)
        return self.parse_column(column, parse_number)


def _read_frame(path: Path, text_columns: Sequence[str], numeric_columns: Sequence[str]) -> Any:
    """Return a data frame of the requested columns, indexed by line number."""
    required_columns = [*text_columns, *numeric_columns]
    _check_limits(path)
    header_line, delimiter, header = _find_header(path, required_columns)
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{path}, line {header_line}: has more than the limit of {MAX_COLUMNS} columns")
    column_indices = [header.index(normalize_name(name)) for name in required_columns]
    with pd.read_csv(
        path,
        sep=delimiter,
        encoding="utf-8-sig",
        skiprows=header_line,
        names=range(len(header)),
        index_col=False,
        dtype=dict.fromkeys(column_indices[: len(text_columns)], object),
        keep_default_na=False,
        na_values=[""],
        skipinitialspace=True,
        skip_blank_lines=False,  # so that rows map to lines
        low_memory=False,
        chunksize=_CHUNK_CELLS // len(header),
    ) as chunks:
        frame = pd.concat(chunk[column_indices].dropna(how="all") for chunk in chunks)
    frame.columns = required_columns
    frame.index += header_line + 1
    return frame


def _check_limits(path: Path) -> None:
    """Refuse overlong lines, which pandas would buffer, and NUL bytes, at which it silently ends a cell."""
    if path.stat().st_size > MAX_CSV_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_CSV_BYTES >> 30} GiB for a CSV file")
    with path.open("rb") as file:
        for block_index, block in enumerate(iter(partial(file.read, MAX_LINE_BYTES), b"")):
            start = block_index * MAX_LINE_BYTES
            if (nul := block.find(0)) >= 0:
                raise InputError(f"{path}, byte {start + nul}: holds a NUL, so it is damaged or not UTF-8 CSV")
            if len(block) == MAX_LINE_BYTES and b"\n" not in block and b"\r" not in block:
                raise InputError(f"{path}, byte {start}: a line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")


def _find_header(path: Path, required_columns: list[str]) -> tuple[int, str, list[str]]:
    """Return the line number, delimiter and normalised names of the first row with all `required_columns`."""
    missing_columns = required_columns
    with path.open(encoding="utf-8-sig") as file:
        for line_number, line in enumerate(islice(file, _MAX_HEADER_LINE), 1):
            for delimiter in _DELIMITERS:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                header = [normalize_name(cell.strip()) for cell in cells]
                name_counts = Counter(header)
                missing_columns = min(
                    missing_columns,
                    [name for name in required_columns if name_counts[normalize_name(name)] != 1],
                    key=len,
                )
                if not missing_columns:
                    return line_number, delimiter, header
    raise InputError(f"{path}: its header must name each of these columns once: {', '.join(missing_columns)}")
