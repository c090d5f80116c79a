"""Cross-validation, so that each image is audited by a model that was not trained on it."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from mmdet.registry import DATASETS
from mmengine.config import Config
from mmengine.logging import print_log
from mmengine.registry import init_default_scope

from mmpu.annotations import AnnotationTable
from mmpu.annotations.duplicates import ImageSignatures, compute_signatures
from mmpu.annotations.sampling.validation_split import group_images
from mmpu.audit.inference import list_image_paths
from mmpu.datasets.base import TableDataset
from mmpu.engine.train_or_resume import train_or_resume
from mmpu.errors import InputError


def _group_across_tables(first: AnnotationTable, second: AnnotationTable) -> list[np.ndarray]:
    """Return the `group_images` ids of each table, with the images of both grouped together."""
    signatures = zip(compute_signatures(first), compute_signatures(second), strict=True)
    files = np.array([path.as_posix() for table in (first, second) for path in list_image_paths(table)])
    groups = group_images(replace(first, files=files), ImageSignatures(*map(np.concatenate, signatures)))
    return np.split(groups, [first.num_images])


def train_fold_models(
    cfg: Config, table: AnnotationTable, fold_count: int, work_dir: Path
) -> Iterator[tuple[Path, np.ndarray]]:
    """Train or resume one model per fold, and yield its checkpoint with rows of `table` that it was not trained on.

    The rows of all folds partition `table`. Copies of one image share a fold, whichever splits they are in.

    Raises:
        InputError: If `cfg` does not train on images of `table`, or `fold_count` is out of range.
    """
    init_default_scope("mmdet")
    dataset = DATASETS.build(cfg.train_dataloader.dataset)
    if not isinstance(dataset, TableDataset) or cfg.train_dataloader.dataset.get("indices") is not None:
        raise InputError(
            f"{cfg.filename}: --folds expects one of mmpu's datasets, with no `indices`, as `mmpu init` writes."
        )
    training_paths = {path.resolve() for path in list_image_paths(dataset.table)}
    if training_paths.isdisjoint(path.resolve() for path in list_image_paths(table)):
        raise InputError(f"{cfg.filename} trains on none of the images in {table.image_root}. Give this data's config.")
    training_groups, image_groups = _group_across_tables(dataset.table, table)
    groups, group_indices = np.unique(training_groups, return_inverse=True)
    if not 2 <= fold_count <= len(groups):
        raise InputError(f"--folds is {fold_count}; expected 2 to {len(groups)}, the number of distinct images.")
    training_folds = np.random.default_rng(0).permutation(len(groups))[group_indices] % fold_count
    fold_by_group = dict(zip(training_groups.tolist(), training_folds.tolist(), strict=True))
    image_folds = np.array([fold_by_group.get(group, group % fold_count) for group in image_groups.tolist()])

    for fold in range(fold_count):
        print_log(f"Fold {fold + 1} of {fold_count}: {work_dir / str(fold)}")
        fold_cfg = copy.deepcopy(cfg)
        fold_cfg.train_dataloader.dataset.indices = np.flatnonzero(training_folds != fold).tolist()
        yield train_or_resume(fold_cfg, work_dir / str(fold), dataset.fingerprint), np.flatnonzero(image_folds == fold)
