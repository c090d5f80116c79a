"""The split that a run was trained with, which its checkpoints store by image content."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mmpu.annotations.coverage_file import attach_coverage, get_coverage
from mmpu.annotations.duplicates import compute_signatures
from mmpu.annotations.sampling.hashed_random import hash_ids
from mmpu.annotations.sampling.split_migration import recover_split
from mmpu.annotations.sources import DataSource
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError
from mmpu.utils.format_version import FORMAT_VERSION, check_format_version

CHECKPOINT_KEY = "mmpu_split"
"""The key in a checkpoint's `meta`."""


@dataclass(frozen=True, eq=False)
class RunSplit:
    """The training and validation images of a run.

    Each array is (N, 2) uint64: the digest of the file, and a hash of the image id. The id only distinguishes
    byte-identical images that are in different splits.
    """

    train: np.ndarray
    val: np.ndarray

    @classmethod
    def from_tables(cls, train: AnnotationTable, val: AnnotationTable | None = None) -> RunSplit:
        """Build from the tables of the two splits."""
        return cls(_compute_keys(train), np.empty((0, 2), np.uint64) if val is None else _compute_keys(val))

    @classmethod
    def concatenate(cls, splits: Sequence[RunSplit]) -> RunSplit:
        """Return the split of a run on several data sets."""
        return cls(np.concatenate([split.train for split in splits]), np.concatenate([split.val for split in splits]))

    @classmethod
    def from_checkpoint_meta(cls, meta: Mapping[str, Any]) -> RunSplit | None:
        """Return the split that `serialize` stored in `meta`, or None if there is none."""
        if CHECKPOINT_KEY not in meta:
            return None
        stored = meta[CHECKPOINT_KEY]
        try:
            version = stored["format_version"]
            arrays = [np.frombuffer(base64.b64decode(stored[name]), "<u8").reshape(-1, 2) for name in ("train", "val")]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The checkpoint's meta[{CHECKPOINT_KEY!r}] is damaged: {error!r}") from error
        check_format_version(version, f"The checkpoint's meta[{CHECKPOINT_KEY!r}]")
        return cls(*arrays)

    def serialize(self) -> dict[str, Any]:
        """Return the value to store under CHECKPOINT_KEY."""
        train, val = (base64.b64encode(keys.astype("<u8").tobytes()).decode() for keys in (self.train, self.val))
        return {"format_version": FORMAT_VERSION, "train": train, "val": val}

    def find_trained_images(self, table: AnnotationTable) -> np.ndarray:
        """Return an (I,) mask of the images of `table` that are byte-identical to a training image."""
        return np.isin(compute_signatures(table).digests, self.train[:, 0])

    def locate_images(self, table: AnnotationTable) -> tuple[np.ndarray, np.ndarray]:
        """Return the disjoint (I,) masks of the images of `table` that were in the training and validation split."""
        keys = _compute_keys(table)
        is_train, is_val = np.isin(keys[:, 0], self.train[:, 0]), np.isin(keys[:, 0], self.val[:, 0])
        is_val &= ~is_train | np.isin(keys[:, 0] ^ keys[:, 1], self.val[:, 0] ^ self.val[:, 1])
        return is_train & ~is_val, is_val

    def remove_new_images(self, source: DataSource) -> DataSource:
        """Return `source` without the images that its first split gained after the run started, and report them."""
        name, table = next(iter(source.splits.items()))
        is_recorded = np.logical_or(*self.locate_images(table))
        if is_recorded.all() or not is_recorded.any():
            return source
        source.report.add("images added after the run started, left out", table.files[~is_recorded].tolist())
        table = table.select_images(np.flatnonzero(is_recorded))
        return replace(source, splits=source.splits | {name: attach_coverage(table, get_coverage(table))})


def read_run_split(
    source: DataSource, meta: Mapping[str, Any], seed: int = 0, work_dir: Path | None = None
) -> RunSplit | None:
    """Return the split of the run that wrote a checkpoint, or None if it cannot be established.

    Args:
        source: The data, which is needed for a checkpoint that does not store its split.
        meta: The `meta` entry of the checkpoint.
        seed: The `split_seed` of the run.
        work_dir: The directory of the checkpoint.
    """
    if run_split := RunSplit.from_checkpoint_meta(meta):
        return run_split
    tables = recover_split(source, meta, seed, work_dir)
    return RunSplit.from_tables(*tables) if tables else None


def find_trained_images(source: DataSource, meta: Mapping[str, Any]) -> np.ndarray | None:
    """Return an (I,) mask of the images of `source.table` that a checkpoint was trained on, or None if unknown."""
    run_split = read_run_split(source, meta)
    return run_split.find_trained_images(source.table) if run_split else None


def _compute_keys(table: AnnotationTable) -> np.ndarray:
    return np.column_stack([compute_signatures(table).digests, hash_ids(table.image_ids, 0)])
