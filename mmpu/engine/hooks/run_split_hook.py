"""Storing a run's split in its checkpoints, and reporting when a checkpoint is scored on its training images."""

from typing import Any

import numpy as np
from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmpu.annotations.sampling.run_split import CHECKPOINT_KEY, RunSplit
from mmpu.datasets import AnyFormatDataset, TableDataset
from mmpu.engine.utils import iter_nested_datasets
from mmpu.utils.progress import format_truncated_list

TRAINED_IMAGE_COUNT_KEY = "trained_image_count"
"""The key in the message hub of the number of scored images that the model was trained on. It is unset if unknown."""


@HOOKS.register_module()
class RunSplitHook(Hook):
    """Applies to runs that train on an `AnyFormatDataset`, and to their checkpoints."""

    def __init__(self) -> None:
        self._run_split: RunSplit | None = None
        self._loaded_split: RunSplit | None = None
        self._is_loaded_split_unknown = False

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        """Read the split of the checkpoint."""
        meta = checkpoint.get("meta", {}) if isinstance(checkpoint, dict) else {}
        self._loaded_split = RunSplit.from_checkpoint_meta(meta)
        self._is_loaded_split_unknown = not self._loaded_split and AnyFormatDataset.__name__ in str(meta.get("cfg"))

    def before_train(self, runner: Runner) -> None:
        """Compute the split, and report the validation images that this run or its initial weights train on."""
        splits = [dataset.build_run_split() for dataset in _find_any_format_datasets(runner.train_dataloader.dataset)]
        if splits:
            self._run_split = RunSplit.concatenate(splits)
        if runner.val_loop is not None:
            self._report_trained_images(runner, runner.val_dataloader.dataset, splits)

    def before_test(self, runner: Runner) -> None:
        """Report the test images that the checkpoint was trained on."""
        self._report_trained_images(runner, runner.test_dataloader.dataset, [])

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        """Add the split to the checkpoint."""
        if self._run_split:
            checkpoint["meta"][CHECKPOINT_KEY] = self._run_split.serialize()

    def _report_trained_images(self, runner: Runner, dataset: Any, splits: list[RunSplit]) -> None:
        restored_splits = (inner.restored_split for inner in _find_any_format_datasets(dataset))
        loaded_split = self._loaded_split or next(filter(None, restored_splits), None)
        if self._is_loaded_split_unknown and not loaded_split:
            runner.logger.warning(
                "The checkpoint does not record its training images, and its label fingerprint does not match this "
                "data. If it was trained on these images, the scores are inflated."
            )
            return
        splits = [*splits, *filter(None, [loaded_split])]
        if not (splits and isinstance(dataset, TableDataset)) or "img" in dataset.get_data_info(0):
            return
        table = dataset.table
        trained_mask = RunSplit.concatenate(splits).find_trained_images(table)
        runner.message_hub.update_info(TRAINED_IMAGE_COUNT_KEY, int(np.count_nonzero(trained_mask)))
        if trained_mask.any():
            runner.logger.warning(
                f"{trained_mask.sum()} of the {table.num_images} scored images are training images of this model, so "
                f"the scores are inflated: {format_truncated_list(table.files[trained_mask].tolist())}"
            )


def _find_any_format_datasets(dataset: Any) -> list[AnyFormatDataset]:
    return [inner for inner in iter_nested_datasets(dataset) if isinstance(inner, AnyFormatDataset)]
