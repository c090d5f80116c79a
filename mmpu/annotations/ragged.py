"""Ragged columns: segment i consists of the rows from `offsets[i]` up to `offsets[i + 1]`."""

import numpy as np


def compute_offsets(counts: np.ndarray) -> np.ndarray:
    """Return the (N + 1,) offsets of N consecutive segments with lengths `counts`."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def compute_local_indices(counts: np.ndarray) -> np.ndarray:
    """Return the concatenation of `range(count)` for each of `counts`."""
    offsets = compute_offsets(counts)
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], counts)


def gather_segments(offsets: np.ndarray, segments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the row indices of `segments`, in that order, and the offsets of the segments within those indices."""
    counts = np.diff(offsets)[segments]
    return np.repeat(offsets[:-1][segments], counts) + compute_local_indices(counts), compute_offsets(counts)
