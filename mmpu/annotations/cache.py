"""A disk cache for tables that are slow to read. An entry is valid while its source files are unchanged.

An entry is a zip of `.npy` columns and a JSON description, so it has no pickle and a checksum on every member.
"""

import ctypes
import hashlib
import json
import os
import platform
import warnings
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from mmpu.annotations.coverage import Coverage
from mmpu.annotations.report import Report
from mmpu.annotations.table import AnnotationTable
from mmpu.utils.cache_directory import get_cache_root
from mmpu.utils.file_io import acquire_lock, remove_partial_files, write_atomically
from mmpu.utils.format_version import FORMAT_VERSION
from mmpu.utils.progress import map_files

MIN_BYTES = 4 << 20  # smaller files are read about as fast as an entry is validated
MAX_ENTRIES = 16  # a sweep would otherwise leave hundreds of megabytes for each of its configs

CacheMetadata = dict[str, Any]

_LOCK_TIMEOUT_SECONDS = 3600  # for another process that is reading the same files
_COVERAGE_PREFIX = "coverage."
_DESCRIPTION_NAME = "description.json"


def get_cache_directory() -> Path:
    """Return the directory of the cached tables."""
    return get_cache_root() / "tables"


def load_cached_table(
    read: Callable[[], AnnotationTable],
    files: Sequence[Path],
    image_root: Path,
    settings: Mapping[str, Any],
    watch_images: bool,
) -> AnnotationTable:
    """Return the cached result of `read`, or call it. Of several processes, one reads and the others wait for it.

    Args:
        read: Builds the table.
        files: The annotation files that `read` depends on.
        image_root: The image directory. Adding or removing an image in it invalidates the entry.
        settings: The other inputs of `read`.
        watch_images: Whether editing an image in place also invalidates the entry.
    """
    return load_cached_table_with_metadata(lambda: (read(), {}), files, image_root, settings, watch_images)[0]


def load_cached_table_with_metadata(
    read: Callable[[], tuple[AnnotationTable, CacheMetadata]],
    files: Sequence[Path],
    image_root: Path,
    settings: Mapping[str, Any],
    watch_images: bool,
) -> tuple[AnnotationTable, CacheMetadata]:
    """Do what `load_cached_table` does, for a `read` that also returns JSON-serialisable metadata."""
    try:
        stamps = [read_file_stamp(path) for path in files]
        sources = [*stamps, read_file_stamp(image_root), _compute_code_digest()]
    except OSError:
        return read()  # which names the missing file
    if sum(size for size, *_ in stamps) < MIN_BYTES:
        return read()
    key = json.dumps([[str(path.resolve()) for path in (*files, image_root)], settings], sort_keys=True, default=repr)
    path = get_cache_directory() / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"
    entry = _CacheEntry(path, sources, watch_images)
    initial_stamp = entry.read_stamp()
    if content := entry.load(image_root):
        return content
    with acquire_lock(path.with_suffix(".lock"), _LOCK_TIMEOUT_SECONDS):
        if entry.read_stamp() != initial_stamp and (content := entry.load(image_root)):
            return content
        content = read()
        try:
            entry.store(*content)
            evict_old_entries(path.parent)
        except OSError as error:
            warnings.warn(
                f"Cannot cache {files[0]} in {path.parent}, so each run will read it again: {error}. "
                "The environment variable MMPU_CACHE sets the directory.",
                stacklevel=1,
            )
        if platform.libc_ver()[0] == "glibc":  # which would retain half a gigabyte that the read has freed
            ctypes.CDLL(None).malloc_trim(0)
        return content


def evict_old_entries(directory: Path) -> None:
    """Delete all but the MAX_ENTRIES newest `.npz` files in `directory`."""
    for path in sorted(directory.glob("*.npz"), key=os.path.getmtime)[:-MAX_ENTRIES]:
        path.unlink(missing_ok=True)


def read_file_stamp(path: str | Path) -> tuple[int, int, int]:
    """Return the size, mtime and ctime. The ctime also changes when a tool edits a file and restores its mtime."""
    status = os.stat(path)  # noqa: PTH116
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


class _CacheEntry:
    def __init__(self, path: Path, sources: list[Any], watch_images: bool) -> None:
        self.path = path
        self._validity = {"format_version": FORMAT_VERSION, "sources": json.dumps(sources)}
        self._watch_images = watch_images

    def read_stamp(self) -> tuple[int, int, int] | None:
        try:
            return read_file_stamp(self.path)
        except OSError:
            return None

    def store(self, table: AnnotationTable, metadata: CacheMetadata) -> None:
        columns = {name: value for name, value in vars(table).items() if isinstance(value, np.ndarray)}
        if table.coverage:
            columns |= {_COVERAGE_PREFIX + item.name: getattr(table.coverage, item.name) for item in fields(Coverage)}
        description = {
            **self._validity,
            "images": self._compute_image_digest(table),
            "columns": list(columns),
            "classes": table.classes,
            "repairs": table.report.places,
            "notes": metadata,
        }
        remove_partial_files(self.path.parent, self.path.name)
        with write_atomically(self.path) as partial_path, zipfile.ZipFile(partial_path, "w") as archive:
            archive.writestr(_DESCRIPTION_NAME, json.dumps(description))
            for name, column in columns.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, column, allow_pickle=False)

    def load(self, image_root: Path) -> tuple[AnnotationTable, CacheMetadata] | None:
        try:
            with zipfile.ZipFile(self.path) as archive:
                description = json.loads(archive.read(_DESCRIPTION_NAME))
                if not self._validity.items() <= description.items():
                    return None
                columns = {name: _read_column(archive, name) for name in description["columns"]}
            coverage_names = [name for name in columns if name.startswith(_COVERAGE_PREFIX)]
            coverage_columns = {name.removeprefix(_COVERAGE_PREFIX): columns.pop(name) for name in coverage_names}
            table = AnnotationTable(
                classes=tuple(description["classes"]),
                image_root=image_root,
                report=Report(description["repairs"]),
                coverage=Coverage(**coverage_columns) if coverage_columns else None,
                **columns,  # type: ignore[arg-type]
            )
            is_current = self._compute_image_digest(table) == description["images"]
            return (table, description["notes"]) if is_current else None
        except Exception:  # a damaged entry raises many different errors, and each is a cache miss
            return None

    def _compute_image_digest(self, table: AnnotationTable) -> str | None:
        if not self._watch_images:
            return None
        prefix = os.path.join(table.image_root, "")  # noqa: PTH118

        def read_times(file: str) -> int:
            status = os.stat(prefix + file)  # noqa: PTH116
            return status.st_mtime_ns + status.st_ctime_ns  # one integer, since this runs a million times

        times = map_files(read_times, table.files, "Looking for changed images")
        return hashlib.sha256(np.fromiter(times, np.int64).data).hexdigest()


def _read_column(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(f"{name}.npy") as member:
        column = np.lib.format.read_array(member, allow_pickle=False)
        member.read()  # the checksum is verified at the end of the member
    return column


def _compute_code_digest() -> str:
    """Hash the source code, since another version of it may build another table from the same files."""
    packages = (Path(__file__).parents[1] / name for name in ("annotations", "datasets", "structures"))
    paths = (path for package in packages for path in package.rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(paths)))).hexdigest()
