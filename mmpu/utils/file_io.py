"""Atomic file writes and inter-process locks."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

lazy from filelock import FileLock, Timeout


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` on success, so that a kill or a full disk leaves `path` intact."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield temporary_path
        with temporary_path.open("ab") as file:
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def remove_partial_files(directory: Path, pattern: str) -> None:
    """Delete the temporary files that killed `write_atomically` calls left in `directory`.

    Args:
        directory: The directory to clean. The caller must hold a lock that excludes other writers.
        pattern: A glob pattern for the names of the destination files.
    """
    for path in directory.glob(f".{pattern}.*.partial"):
        path.unlink(missing_ok=True)


@contextmanager
def acquire_lock(path: Path, timeout: float) -> Iterator[bool]:
    """Hold a file lock, which the system releases if the process dies.

    Args:
        path: The lock file.
        timeout: How long to wait for another process, in seconds.

    Yields:
        False if the timeout expired. True otherwise, also on a file system that does not support locks.
    """
    with ExitStack() as stack:
        is_acquired = True
        try:
            stack.enter_context(FileLock(path, timeout=timeout))
        except (OSError, NotImplementedError) as error:
            is_acquired = not isinstance(error, Timeout)
        yield is_acquired


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Mapping[str, Any], indent: int | None = 2) -> None:
    """Write `content` to `path` atomically, as JSON. NaN and infinity raise `ValueError`."""
    write_text(path, json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")
