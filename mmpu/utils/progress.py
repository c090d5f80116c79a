"""Progress bars, truncated lists for messages, and mapping a function over many files."""

import time
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np
from tqdm import tqdm

_MAX_NAMES = 5
_CHUNK_SIZE = 512
_THREAD_COUNT = 16
_SLOW_SECONDS = 3e-4  # a file that takes longer was not in the page cache
_GRACE_SECONDS = 1


def map_files[Result](visit: Callable[[str], Result], files: Sequence[str] | np.ndarray, task: str) -> Iterator[Result]:
    """Yield `visit(file)` for each of `files`, in order, with a progress bar labelled `task`.

    Switches to a thread pool once reads prove slow. For files in the page cache, threads would only contend.
    """
    results = chain.from_iterable(_map_chunks(visit, files))
    return (result for _, result in zip(show_progress(range(len(files)), task), results, strict=True))


def _map_chunks[Result](visit: Callable[[str], Result], files: Sequence[str] | np.ndarray) -> Iterator[list[Result]]:
    start_time, is_slow = time.perf_counter(), False
    # A visit that silences warnings can leave them silenced when threads overlap.
    with warnings.catch_warnings(), ThreadPoolExecutor(_THREAD_COUNT) as pool:
        for start in range(0, len(files), _CHUNK_SIZE):
            is_slow = is_slow or time.perf_counter() - start_time > _GRACE_SECONDS + start * _SLOW_SECONDS
            chunk = files[start : start + _CHUNK_SIZE]
            chunk = chunk.tolist() if isinstance(chunk, np.ndarray) else chunk
            yield list(pool.map(visit, chunk) if is_slow else map(visit, chunk))


def format_truncated_list(names: list[str]) -> str:
    """Join the first five `names` for a message, followed by the count of the rest."""
    omitted_count = len(names) - _MAX_NAMES
    return "; ".join(names[:_MAX_NAMES]) + (f"; and {omitted_count} more" if omitted_count > 0 else "")


def show_progress[Item](items: Collection[Item], task: str) -> Iterable[Item]:
    """Iterate over `items`, showing a progress bar labelled `task` after three seconds."""
    return tqdm(items, desc=task, delay=3, mininterval=1, leave=False)
