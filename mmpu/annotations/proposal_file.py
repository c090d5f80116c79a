"""Saved proposals as MMDetection's Fast R-CNN reads them: a pickled dict with one entry per image."""

import os
import pickle
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from mmpu.errors import InputError
from mmpu.utils.file_io import write_atomically
from mmpu.utils.format_version import FORMAT_VERSION
from mmpu.utils.numpy_pickle import SAFE_NUMPY_GLOBALS

ProposalEntry = dict[str, Any]


def get_proposal_key(image_path: str) -> str:
    """Return the directory and file name of an image, by which MMDetection looks up its proposals."""
    return "/".join(PurePath(image_path).parts[-2:])


def write_proposals(path: Path, entries: Mapping[str, ProposalEntry]) -> None:
    """Write entries of `bboxes` and `scores` in descending score. An existing file must be a proposal file."""
    if path.exists():
        read_proposals(path)
    # MMDetection takes every key at the top for an image, so the version goes in the entries.
    versioned = {key: {**entry, "format_version": FORMAT_VERSION} for key, entry in entries.items()}
    with write_atomically(path) as partial_path, partial_path.open("wb") as file:
        pickle.dump(versioned, file, protocol=4)


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (replacement := SAFE_NUMPY_GLOBALS.get(f"{module}.{name}")) is None:
            raise pickle.UnpicklingError(f"it names {module}.{name}, and only dicts of arrays are loaded")
        return replacement


def read_proposals(path: str | os.PathLike[str]) -> dict[str, ProposalEntry]:
    """Read a proposal file without running code from it.

    Raises:
        InputError: If it is damaged, or holds anything but dicts of numeric arrays.
    """
    try:
        with Path(path).open("rb") as file:
            entries = _ArrayUnpickler(file).load()
        versions = {entry.get("format_version", FORMAT_VERSION) for entry in entries.values()}
        has_valid_shapes = all(np.shape(entry["bboxes"]) == (len(entry["scores"]), 4) for entry in entries.values())
    except (OSError, EOFError, pickle.UnpicklingError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as saved proposals: {error}") from error
    if versions - {FORMAT_VERSION} or not has_valid_shapes:
        raise InputError(f"{path}: not proposals of format version {FORMAT_VERSION}, with a score for each box")
    # The unpickler builds arrays as a subclass.
    return {
        key: {name: np.asarray(value) if isinstance(value, np.ndarray) else value for name, value in entry.items()}
        for key, entry in entries.items()
    }
