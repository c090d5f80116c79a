"""A content-addressed disk cache of ViT patch tokens.

An entry is one `.npz` file. Its name is a hash of the pixels and of every setting that determines the tokens, so it
is never stale. Entries are written atomically and carry a checksum: a damaged entry is a cache miss.
"""

import contextlib
import hashlib
import io
import os
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np

from mmpu.errors import InputError
from mmpu.utils.cache_directory import get_cache_root
from mmpu.utils.file_io import write_atomically

GIGABYTE = 10**9
LIMIT_VARIABLE = "MMPU_TOKEN_CACHE_GB"
_DEFAULT_LIMIT_GIGABYTES = 20
_MIN_FREE_BYTES = 2 * GIGABYTE  # reserved for checkpoints
_ENTRY_NAME = re.compile(r"[0-9a-f]{40}\.npz|\.[0-9a-f]{40}\.npz\..*partial")
_WRITES_PER_SCAN = 200  # other processes may write to the same directory


def get_token_directory() -> Path:
    """Return the directory of the token cache, under `MMPU_CACHE`."""
    return get_cache_root() / "tokens"


def read_size_limit() -> int:
    """Return the cache's size limit in bytes, from `MMPU_TOKEN_CACHE_GB`.

    Raises:
        InputError: If the variable is not a finite, non-negative number.
    """
    text = os.environ.get(LIMIT_VARIABLE) or str(_DEFAULT_LIMIT_GIGABYTES)
    with contextlib.suppress(ValueError, OverflowError):
        if float(text) >= 0:
            return int(float(text) * GIGABYTE)
    raise InputError(f"{LIMIT_VARIABLE}={text!r} is invalid; expected a non-negative number of gigabytes.")


def measure_directory(directory: Path) -> tuple[int, int]:
    """Return the number of files in `directory` and their total size in bytes."""
    sizes = []
    with contextlib.suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            with contextlib.suppress(FileNotFoundError):
                sizes.append(entry.stat().st_size)
    return len(sizes), sum(sizes)


def clear_token_cache() -> tuple[int, int]:
    """Delete every entry and partial file of the token cache. Running processes recompute what they need.

    Returns:
        The number of deleted files and their total size in bytes.
    """
    directory = get_token_directory()
    file_count, byte_count = measure_directory(directory)
    for path in directory.glob("*"):
        if _ENTRY_NAME.fullmatch(path.name):
            path.unlink(missing_ok=True)
    remaining_files, remaining_bytes = measure_directory(directory)
    return max(file_count - remaining_files, 0), max(byte_count - remaining_bytes, 0)


class TokenCache:
    """The entries of one extractor configuration.

    Args:
        namespace: A digest of the weights and settings that determine the tokens.

    Attributes:
        hit_count: The number of successful reads.
        write_count: The number of entries written by this object.
        is_full: Whether a write was skipped because of the size limit or a disk error.
    """

    def __init__(self, namespace: bytes) -> None:
        self.directory = get_token_directory()
        self.hit_count = self.write_count = 0
        self.is_full = False
        self._namespace = namespace
        self._available_bytes = 0

    def get_path(self, pixels: np.ndarray) -> Path:
        """Return the path of the entry for an image, exactly as the model receives it."""
        digest = hashlib.sha256(self._namespace + f"{pixels.shape}{pixels.dtype}".encode())
        digest.update(np.ascontiguousarray(pixels))
        return self.directory / f"{digest.hexdigest()[:40]}.npz"

    def read(self, path: Path) -> np.ndarray | None:
        """Return the tokens stored at `path`, or None if the entry is absent or damaged."""
        try:
            # Reading the whole member verifies its checksum.
            with zipfile.ZipFile(path) as archive:
                tokens = np.load(io.BytesIO(archive.read("tokens.npy")))
        except Exception:  # zipfile and NumPy's header parser raise many unrelated types for damaged bytes
            return None
        self.hit_count += 1
        return tokens

    def write(self, path: Path, tokens: np.ndarray) -> None:
        """Store `tokens` at `path`, unless the size limit is reached or the disk refuses."""
        if self.is_full:
            return
        if self.write_count % _WRITES_PER_SCAN == 0:
            self._available_bytes = self.measure_available_bytes()
        self._available_bytes -= tokens.nbytes
        self.is_full = True
        if self._available_bytes >= 0:
            with contextlib.suppress(OSError):
                with write_atomically(path) as partial_path, partial_path.open("wb") as file:
                    np.savez(file, tokens=tokens)
                self.write_count += 1
                self.is_full = False

    def measure_available_bytes(self) -> int:
        """Return how many more bytes the size limit and the free disk space allow."""
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
            free_bytes = shutil.disk_usage(self.directory).free - _MIN_FREE_BYTES
        except OSError:
            return 0
        return max(min(read_size_limit() - measure_directory(self.directory)[1], free_bytes), 0)
