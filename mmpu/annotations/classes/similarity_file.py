"""The file that holds the similarity of classes, Eq. 1 of Wang et al. (2020)."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from mmpu.annotations.classes.selection import get_labels_by_name
from mmpu.annotations.parsing.json_reader import read_json
from mmpu.errors import InputError
from mmpu.utils.file_io import write_json
from mmpu.utils.format_version import FORMAT_VERSION, check_format_version


class _SimilarityFile(msgspec.Struct):
    format_version: int
    classes: list[str]
    similarity: list[list[float]]


def write_similarity(path: Path, classes: Sequence[str], similarity: np.ndarray) -> None:
    """Write the (C, C) `similarity`. Raises `InputError` if `path` exists and is not a similarity file."""
    if path.exists():
        read_similarity(path, ())
    content = {"format_version": FORMAT_VERSION, "classes": [*classes], "similarity": similarity.round(6).tolist()}
    write_json(path, content, None)


def read_similarity(
    path: str | os.PathLike[str], rows: Sequence[str], columns: Sequence[str] | None = None
) -> np.ndarray:
    """Return the similarity of the classes `rows` to `columns`, which default to `rows`."""
    stored = read_json(Path(path), _SimilarityFile, "a file of class similarity")
    check_format_version(stored.format_version, path)
    if {len(stored.similarity), *map(len, stored.similarity)} != {len(stored.classes)}:
        raise InputError(f"{path}: `similarity` needs a row and a column for each of {len(stored.classes)} classes")
    indices = (
        get_labels_by_name(names, stored.classes, str(path)) for names in (rows, rows if columns is None else columns)
    )
    return np.array(stored.similarity)[np.ix_(*indices)]
