"""Finding identical and near-identical images by content, in time linear in their number.

Two images are near-identical if their 64-bit perceptual hashes differ in at most 8 bits, and their 8 x 8 colour
thumbnails are similar. That covers resized and recompressed copies, and video frames that moved by about 2%.
"""

import contextlib
import hashlib
import io
import os
import zipfile
from collections.abc import Iterator, Mapping
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps
lazy import imagehash
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from mmpu.annotations.cache import evict_old_entries, read_file_stamp
from mmpu.annotations.parsing.fields import read_bytes
from mmpu.annotations.parsing.image_header import HEADER_ERRORS, JPEG_END, JPEG_START, MAX_IMAGE_BYTES, open_image
from mmpu.annotations.report import Report
from mmpu.annotations.table import AnnotationTable
from mmpu.errors import InputError
from mmpu.utils.cache_directory import get_cache_root
from mmpu.utils.file_io import acquire_lock, write_atomically
from mmpu.utils.progress import map_files

MAX_HASH_DISTANCE = 8
MAX_THUMBNAIL_RMS = 30  # of 255
MIN_CACHED_IMAGES = 200

_HASH_INPUT_SIDE, _THUMBNAIL_SIDE = 32, 8
_MAX_NEIGHBOURS = 64
_LOCK_TIMEOUT_SECONDS = 3600
_SIGNATURE_DTYPE = np.dtype(
    [("key", "<u8"), ("digest", "<u8"), ("size", "<u8"), ("hash", "<u8"), ("thumbnail", "u1", 3 * _THUMBNAIL_SIDE**2)]
)


class ImageSignatures(NamedTuple):
    """Content signatures of I images."""

    digests: np.ndarray  # (I,) uint64 from the SHA-256 of the file; equal for byte-identical files
    byte_counts: np.ndarray  # (I,) uint64
    hashes: np.ndarray  # (I,) uint64 perceptual hashes
    thumbnails: np.ndarray  # (I, 192) uint8


def compute_signatures(table: AnnotationTable) -> ImageSignatures:
    """Return the signature of each image of `table`. They are cached on disk until a file changes.

    Raises:
        InputError: If an image file cannot be opened.
    """
    paths = [os.path.join(table.image_root, file) for file in table.files.tolist()]  # noqa: PTH118
    root_digest = hashlib.sha256(os.fsencode(table.image_root.resolve())).hexdigest()[:32]
    cache_path = get_cache_root() / "image_signatures" / f"{root_digest}.npz"
    if len(paths) < MIN_CACHED_IMAGES and not cache_path.exists():
        rows = _read_signatures(paths)
    else:
        with acquire_lock(cache_path.with_suffix(".lock"), _LOCK_TIMEOUT_SECONDS):
            rows = _read_cached_signatures(paths, cache_path)
    return ImageSignatures(*(np.ascontiguousarray(rows[name]) for name in ("digest", "size", "hash", "thumbnail")))


def group_similar_images(signatures: ImageSignatures, keys: np.ndarray | None = None) -> np.ndarray:
    """Return an (I,) group id for each image. A group is a connected component of near-identical pairs.

    Args:
        signatures: The result of `compute_signatures`.
        keys: Optional (I,) values. Images with equal keys are also in one group.
    """
    groups = np.unique(signatures.digests, return_inverse=True)[1]
    if keys is not None:
        _, first_rows, key_indices = np.unique(keys, return_index=True, return_inverse=True)
        groups = _merge_groups(groups, np.arange(len(groups)), first_rows[key_indices])
    for first, second in _iter_similar_hashes(signatures.hashes):
        is_new = groups[first] != groups[second]
        first, second = first[is_new], second[is_new]
        differences = signatures.thumbnails[first].astype(np.float32) - signatures.thumbnails[second]
        if (is_similar := np.square(differences).mean(axis=1) <= MAX_THUMBNAIL_RMS**2).any():
            groups = _merge_groups(groups, first[is_similar], second[is_similar])
    return groups


def report_split_overlap(splits: Mapping[str, AnnotationTable], report: Report) -> None:
    """Report each image that is identical or near-identical to an image of an earlier one of `splits`."""
    if len(splits) < 2:
        return
    signatures = ImageSignatures(*map(np.concatenate, zip(*map(compute_signatures, splits.values()), strict=True)))
    names = np.repeat(list(splits), [table.num_images for table in splits.values()])
    files = np.concatenate([table.files for table in splits.values()])
    is_reported = np.zeros(len(files), bool)
    for relation, groups in ("identical", signatures.digests), ("near-identical", group_similar_images(signatures)):
        _, first_rows, indices = np.unique(groups, return_index=True, return_inverse=True)
        originals = first_rows[indices]
        for row in np.flatnonzero((names[originals] != names) & ~is_reported).tolist():
            description = f"{names[row]} images {relation} to a {names[originals[row]]} image, which inflates scores"
            report.add(description, [f"{files[row]} and {files[originals[row]]}"])
            is_reported[row] = True


def _iter_similar_hashes(hashes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield batches of index pairs whose hashes are within MAX_HASH_DISTANCE, with repetitions.

    Such hashes agree in at least two of MAX_HASH_DISTANCE + 2 blocks of bits. For each pair of blocks, the hashes are
    sorted by those blocks and compared with their next _MAX_NEIGHBOURS. That finds every pair until more hashes than
    that share both blocks, which takes about 250,000 images or a cluster that is connected anyway.
    """
    block_count = MAX_HASH_DISTANCE + 2
    masks = [sum(1 << bit for bit in range(block, 64, block_count)) for block in range(block_count)]
    for first_mask, second_mask in combinations(masks, 2):
        keys = hashes & np.uint64(first_mask | second_mask)
        order = np.lexsort((hashes, keys))
        keys, sorted_hashes = keys[order], hashes[order]
        for lag in range(1, min(_MAX_NEIGHBOURS + 1, len(hashes))):
            if not (keys[lag:] == keys[:-lag]).any():
                break
            distances = np.bitwise_count(sorted_hashes[lag:] ^ sorted_hashes[:-lag])
            if len(rows := np.flatnonzero(distances <= MAX_HASH_DISTANCE)):
                yield order[rows], order[rows + lag]


def _merge_groups(groups: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    edges = coo_array((np.ones(len(first), bool), (groups[first], groups[second])), shape=(len(groups),) * 2)
    return connected_components(edges, directed=False)[1][groups]


def _read_cached_signatures(paths: list[str], cache_path: Path) -> np.ndarray:
    keys = np.fromiter(map_files(_compute_cache_key, paths, "Looking for changed images"), np.uint64, len(paths))
    cached = np.empty(0, _SIGNATURE_DTYPE)
    with (
        contextlib.suppress(OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile),
        np.load(cache_path) as archive,
    ):
        cached = archive["signatures"].astype(_SIGNATURE_DTYPE, casting="no")
    if len(new_rows := np.flatnonzero(~np.isin(keys, cached["key"]))):
        added = _read_signatures([paths[row] for row in new_rows.tolist()])
        added["key"] = keys[new_rows]
        cached = np.concatenate([cached, added])
        cached = cached[np.argsort(cached["key"])]
        with contextlib.suppress(OSError):  # without a cache, the next run is only slower
            with write_atomically(cache_path) as partial_path, partial_path.open("wb") as file:
                np.savez(file, signatures=cached)
            evict_old_entries(cache_path.parent)
    return cached[np.searchsorted(cached["key"], keys)]


def _compute_cache_key(path: str) -> int:
    try:
        return _compute_digest(ascii((path, read_file_stamp(path))).encode())
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error


def _compute_digest(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8])


def _read_signatures(paths: list[str]) -> np.ndarray:
    return np.fromiter(map_files(_read_signature, paths, "Hashing images"), _SIGNATURE_DTYPE, len(paths))


def _read_signature(path: str) -> tuple[int, int, int, int, np.ndarray]:
    content = read_bytes(Path(path), MAX_IMAGE_BYTES)
    digest = _compute_digest(content)
    try:
        image = _decode_reduced_image(content)
    except HEADER_ERRORS:  # only its byte-identical copies can match; loading it for training names the damage
        return 0, digest, len(content), digest, np.zeros(3 * _THUMBNAIL_SIDE**2, np.uint8)
    perceptual_hash = int.from_bytes(np.packbits(imagehash.phash(image).hash).tobytes())
    thumbnail = np.asarray(image.reduce(_HASH_INPUT_SIDE // _THUMBNAIL_SIDE)).ravel()
    return 0, digest, len(content), perceptual_hash, thumbnail


def _decode_reduced_image(content: bytes) -> Image.Image:
    """Return the 32 x 32 RGB image after EXIF rotation."""
    with open_image(io.BytesIO(content + JPEG_END if content.startswith(JPEG_START) else content)) as opened:
        opened.draft("RGB", (2 * _HASH_INPUT_SIDE,) * 2)  # JPEG decodes up to 8 times smaller
        image = opened.convert("F" if opened.mode[0] in "IF" else "RGB")
    image = ImageOps.exif_transpose(image.resize((_HASH_INPUT_SIDE,) * 2, Image.Resampling.BOX))
    if image.mode == "F":  # conversion would clip 16-bit values at 255
        values = np.nan_to_num(np.asarray(image), posinf=0, neginf=0)
        image = Image.fromarray((255 * (values - values.min()) / (np.ptp(values) or 1)).astype(np.uint8))
    return image.convert("RGB")
