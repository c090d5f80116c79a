"""The fingerprint and the manifest of the labels that a run was trained on."""

import hashlib
import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from mmpu.annotations.ragged import compute_offsets
from mmpu.annotations.sampling.dropping import Dropping
from mmpu.annotations.table import AnnotationTable
from mmpu.utils.format_version import FORMAT_VERSION

_CHUNK_IMAGES = 1024  # bounds the memory of expanded coverage exceptions


def compute_fingerprint(table: AnnotationTable) -> str:
    """Return the SHA-256 of the classes, image ids, boxes and coverage. It does not depend on file paths."""
    digest = hashlib.sha256(json.dumps([table.classes, table.image_ids.astype(str).tolist()]).encode())
    for column, dtype in _iter_fingerprint_columns(table):
        digest.update(np.ascontiguousarray(column, dtype).reshape(-1).data)
    return digest.hexdigest()


def _iter_fingerprint_columns(table: AnnotationTable) -> Iterator[tuple[np.ndarray, str]]:
    yield from [(table.offsets, "<i8"), (table.boxes, "<f8"), (table.labels, "<i4"), (table.flags, "u1")]
    if coverage := table.coverage:
        yield from [(coverage.defaults, "u1"), (compute_offsets(coverage.exception_counts), "<i8")]
        chunks = np.split(np.arange(table.num_images), range(_CHUNK_IMAGES, table.num_images, _CHUNK_IMAGES))
        yield from ((coverage.select_images(rows).labels, "<i4") for rows in chunks)
        yield from ((coverage.select_images(rows).states, "u1") for rows in chunks)


def build_manifest(dropping: Dropping, source: AnnotationTable, result: AnnotationTable) -> dict[str, Any]:
    """Return the content of `labels.json`.

    Args:
        dropping: The settings that withheld the labels.
        source: The table before dropping.
        result: The table after dropping.
    """
    return {
        "format_version": FORMAT_VERSION,
        "fingerprint": compute_fingerprint(result),
        "source_fingerprint": compute_fingerprint(source),
        "protocol": dropping.protocol,
        "rho": float(dropping.rho),
        "seed": int(dropping.seed),
        "keep_empty": bool(dropping.keep_empty),
        "classes": list(result.classes),
        "counts": {"source": _count_contents(source), "kept": _count_contents(result)},
        "repairs": source.report.places,
        "kept": {
            "image_ids": result.image_ids.tolist(),
            "ordinals": [result.ordinals[start:end].tolist() for start, end in pairwise(result.offsets.tolist())],
        },
    }


def _count_contents(table: AnnotationTable) -> dict[str, Any]:
    is_object = ~table.ignored
    return {
        "images": table.num_images,
        "empty_images": int((table.count_per_image(is_object) == 0).sum()),
        "boxes": int(is_object.sum()),
        "ignore_boxes": int(table.ignored.sum()),
        "boxes_per_class": np.bincount(table.labels[is_object], minlength=len(table.classes)).tolist(),
    }
