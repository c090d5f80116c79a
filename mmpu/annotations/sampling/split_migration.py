"""Recovering the split of a run whose checkpoints do not store it, as those of mmpu 0.1 do not.

Such a run has a manifest (`labels.json`) if it withheld labels, and otherwise only fingerprints of its labels. A
validation split of that release is a prefix of the images in the order of a hash of their paths, so the fingerprints
identify it. Nothing here draws the split of a new run.
"""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mmpu.annotations.coverage_file import attach_coverage, find_unlabelled_images, get_coverage
from mmpu.annotations.discovery.coverage_rules import apply_empty_label_rule
from mmpu.annotations.discovery.shards import find_common_directory, rebase_image_root
from mmpu.annotations.manifest import compute_fingerprint
from mmpu.annotations.sampling.hashed_random import hash_ids_to_uniform
from mmpu.annotations.sampling.validation_split import ROBOFLOW_SUFFIX, VALIDATION_FRACTION, find_labelled_images
from mmpu.annotations.sources import DataSource
from mmpu.annotations.table import AnnotationTable

_MAX_VALIDATION_IMAGES = 5000


def recover_split(
    source: DataSource, meta: Mapping[str, Any], seed: int, work_dir: Path | None
) -> tuple[AnnotationTable, AnnotationTable] | None:
    """Return the training and validation tables of a run, or None if the stored records fit no split of `source`.

    Args:
        source: The data as it is now. It may have gained unlabelled images.
        meta: The `meta` entry of a checkpoint of the run.
        seed: The `split_seed` of the run.
        work_dir: The directory that may contain the run's `labels.json` and `metrics.json`.
    """
    fingerprint = meta.get("mmpu", {}).get("run", {}).get("label fingerprint")
    if fingerprint is None:
        return None
    fingerprints = {fingerprint}
    manifest, metrics = (_read_run_file(work_dir, name) for name in ("labels.json", "metrics.json"))
    table = next(iter(source.splits.values()))
    has_validation_split = "val" in list(source.splits)[1:] and not source.splits["val"].ignored.all()
    if manifest.get("fingerprint") == fingerprint:
        fingerprints.add(manifest["source_fingerprint"])
        train_ids = np.array(manifest["kept"]["image_ids"]).astype(str)
        is_train = np.isin(table.image_ids.astype(str), train_ids)
        if not has_validation_split and is_train.sum() == len(train_ids) == manifest["counts"]["source"]["images"]:
            return _select(table, is_train), _select(table, ~is_train & find_labelled_images(table))
    if metrics.get("run", {}).get("label_fingerprint") == fingerprint and not has_validation_split:
        fingerprints.add(metrics["run"].get("scored_fingerprint"))
    partial_match = None
    for variant in _iter_variants(source, table):
        if has_validation_split:
            train, val = variant, source.splits["val"]
        else:
            is_val = _find_hash_prefix(variant, seed)
            train, val = _select(variant, ~is_val), _select(variant, is_val)
        if _has_fingerprint(train, fingerprints):
            return train, val
        # With `filter_empty_gt`, or after the training labels changed, the training images are not known exactly.
        filtered_train = _select(train, np.diff(train.offsets) > 0)
        if not partial_match and any(_has_fingerprint(item, fingerprints) for item in (filtered_train, val)):
            partial_match = train, val
    return partial_match


def _iter_variants(source: DataSource, table: AnnotationTable) -> Iterator[AnnotationTable]:
    """Yield `table` as it may have been read when the run started."""
    labelled_shards = [shard for shard in source.shards if shard.is_stored]
    directories = {
        os.path.dirname(os.path.normpath(shard.table.image_root / file))  # noqa: PTH120
        for shard in labelled_shards
        for file in shard.table.files.tolist()
    }
    labelled_root = find_common_directory([*map(Path, directories), *(s.image_directory for s in labelled_shards)])
    is_stored = np.isin(table.files, np.concatenate([shard.table.files for shard in labelled_shards]))
    for root in dict.fromkeys([table.image_root, labelled_root]):
        for image_mask in np.ones(table.num_images, bool), is_stored, ~find_unlabelled_images(table):
            variant = rebase_image_root(_select(table, image_mask), root)
            if not variant.ignored.all():
                # That release took an empty YOLO file as background if another image had no label file.
                yield from (variant, apply_empty_label_rule(variant, "background"))


def _find_hash_prefix(table: AnnotationTable, seed: int) -> np.ndarray:
    hashes = hash_ids_to_uniform(np.array([ROBOFLOW_SUFFIX.sub("", file) for file in table.files.tolist()]), seed)
    is_labelled = find_labelled_images(table)
    has_object = is_labelled & (table.count_per_image(~table.ignored) > 0)
    length = int(np.clip(round(VALIDATION_FRACTION * is_labelled.sum()), 1, _MAX_VALIDATION_IMAGES))
    return is_labelled & (hashes <= max(np.sort(hashes[is_labelled])[length - 1], hashes[has_object].min()))


def _has_fingerprint(table: AnnotationTable, fingerprints: set[str]) -> bool:
    """Compare both representations of an all-ASSUMED coverage."""
    coverage = get_coverage(table)
    candidates = replace(table, coverage=coverage), attach_coverage(table, coverage)
    return any(compute_fingerprint(candidate) in fingerprints for candidate in candidates)


def _select(table: AnnotationTable, image_mask: np.ndarray) -> AnnotationTable:
    return table.select_images(np.flatnonzero(image_mask))


def _read_run_file(work_dir: Path | None, name: str) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError):
        if work_dir and isinstance(content := json.loads((work_dir / name).read_bytes()), dict):
            return content
    return {}
