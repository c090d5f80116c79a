"""MMEngine's runner, with mmpu's validation, result files and atomic checkpoints."""

import os
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import torch
from mmdet.registry import RUNNERS
from mmengine.config import Config
from mmengine.optim import OptimWrapperDict
from mmengine.runner import CheckpointLoader, EpochBasedTrainLoop
from torch import nn

from mmpu.compat.mmengine_checkpoints import restrict_scope
from mmpu.compat.runner import PatchedRunner
from mmpu.datasets.any_format import restore_run_split
from mmpu.datasets.data_info import get_checkpoint_metainfo, get_metainfo
from mmpu.datasets.wrappers.cached import insert_cache_wrappers
from mmpu.engine.batch_sampler import StepBatchSampler
from mmpu.engine.hooks.checkpoint_metadata_hook import CheckpointMetadataHook
from mmpu.engine.hooks.finite_loss_hook import FiniteLossHook
from mmpu.engine.hooks.image_check_hook import ImageCheckHook
from mmpu.engine.hooks.pu_plus_hook import PUPlusHook, move_pu_plus_to_hook
from mmpu.engine.hooks.run_record_hook import RunRecordHook, describe_machine
from mmpu.engine.hooks.run_split_hook import RunSplitHook
from mmpu.engine.optimizer_setup import configure_optim_wrapper, merge_groups_during_steps
from mmpu.engine.total_batch_size import apply_total_batch_size
from mmpu.engine.utils import get_model
from mmpu.engine.validation import (
    check_class_count,
    check_metainfo_matches,
    check_pu_loss,
    check_state_dict_matches,
)
from mmpu.engine.work_dir import (
    LABELS_FILE,
    METRICS_FILE,
    TEST_METRICS_FILE,
    check_no_other_run,
    check_replaceable,
    copy_config,
    lock_work_dir,
)
from mmpu.errors import InputError
from mmpu.models.tuned.allocator import configure_allocator
from mmpu.utils.checkpoint_paths import find_latest_checkpoint

_MAX_DEFAULT_WORKERS = 4
# Every run has these, unless its `default_hooks` sets one to None.
_SAFETY_HOOKS = {"finite_loss": FiniteLossHook, "image_check": ImageCheckHook}


@RUNNERS.register_module()
class PURunner(PatchedRunner):
    """The runner of `mmpu train` and `mmpu test`. It accepts any MMDetection config."""

    _is_testing = False
    _resume: bool
    _load_from: str | None

    @classmethod
    def from_cfg(cls, cfg: Config | dict) -> Any:
        """Build a runner. `model.pu_plus` is accepted for every type of detector."""
        return super().from_cfg(move_pu_plus_to_hook(cfg))

    def build_model(self, model: Any) -> nn.Module:
        """Build the model, and configure this process's allocator if the model has `tuned=True`."""
        restrict_scope(self.cfg.get("default_scope") or "mmengine")
        built_model = super().build_model(model)
        if getattr(built_model, "tuned", False):
            configure_allocator()
        return built_model

    def register_default_hooks(self, hooks: dict | None = None) -> None:
        """Register `hooks`, and the hooks that every run of mmpu has."""
        hooks = dict(hooks or {})
        for name, hook_type in _SAFETY_HOOKS.items():
            if isinstance(settings := hooks.get(name, {}), dict):
                hooks[name] = {"type": hook_type, **settings}
        super().register_default_hooks(hooks)
        self._metadata_hook = CheckpointMetadataHook()
        self.register_hook(RunRecordHook())
        self.register_hook(RunSplitHook())
        self.register_hook(self._metadata_hook)

    def register_hooks(self, *args: Any, **kwargs: Any) -> None:
        """Register the config's hooks, and `PUPlusHook` unless it is among them."""
        super().register_hooks(*args, **kwargs)
        if not any(isinstance(hook, PUPlusHook) for hook in self.hooks):
            self.register_hook(PUPlusHook(enabled=bool(getattr(get_model(self), "pu_plus", None))))

    def dump_config(self) -> None:
        """Do nothing: `load_or_resume` writes the copy, so that a test or a refused run does not replace it."""

    def _log_machine(self) -> None:
        machine = ", ".join(f"{name}={value}" for name, value in describe_machine(self).items())
        self.logger.info(f"Work dir {self.work_dir}, seed={self.seed}, {machine}")

    @staticmethod
    def build_dataloader(dataloader: Any, *args: Any, **kwargs: Any) -> Any:
        """Build a data loader. With a GPU, `num_workers` defaults to the usable CPU count, up to four."""
        if isinstance(dataloader, dict):
            dataloader = insert_cache_wrappers(dataloader)
            # On a CPU, workers would only take cores from the model.
            if torch.cuda.is_available():
                dataloader = {"num_workers": min(_MAX_DEFAULT_WORKERS, os.process_cpu_count() or 1), **dataloader}
        return PatchedRunner.build_dataloader(dataloader, *args, **kwargs)

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        """Build the optimizer wrapper, with the settings of the tuned path if the model has `tuned=True`."""
        if not (isinstance(optim_wrapper, dict) and getattr(get_model(self), "tuned", False)):
            return super().build_optim_wrapper(optim_wrapper)
        wrapper = super().build_optim_wrapper(configure_optim_wrapper(optim_wrapper, get_model(self)))
        if not isinstance(wrapper, OptimWrapperDict):
            merge_groups_during_steps(wrapper.optimizer)
        return wrapper

    def train(self) -> nn.Module:
        """Lock the work dir, validate the config against the data, and train."""
        self._log_machine()
        apply_total_batch_size(self)
        work_dir = Path(self.work_dir)
        with lock_work_dir(work_dir) if self.rank == 0 else nullcontext():
            if self._resume and self._load_from is None:
                latest = find_latest_checkpoint(work_dir)
                self._resume, self._load_from = (True, str(latest)) if latest else (False, None)
            check_no_other_run(work_dir, self._load_from if self._resume else None)
            check_replaceable(work_dir, METRICS_FILE, LABELS_FILE)
            with self._restore_split(is_resumed=True) if self._resume else nullcontext():
                self._check_config()
            return super().train()

    def _restore_split(self, is_resumed: bool) -> AbstractContextManager[None]:
        """Return a context in which the datasets are built with the split of the checkpoint to be loaded."""
        if not (filename := self._load_from):
            return nullcontext()

        @cache
        def read_meta() -> dict[str, Any]:
            checkpoint = CheckpointLoader.load_checkpoint(filename, "cpu")
            return checkpoint.get("meta", {}) if isinstance(checkpoint, dict) else {}

        return restore_run_split(read_meta, Path(filename).parent, is_resumed)

    def _check_config(self) -> None:
        check_pu_loss(get_model(self), self.hooks)
        batch_sampler = self.train_dataloader.batch_sampler
        if isinstance(self.train_loop, EpochBasedTrainLoop) and isinstance(batch_sampler, StepBatchSampler):
            raise InputError(
                "StepBatchSampler is infinite, so the first epoch of EpochBasedTrainLoop would never end. "
                "Set train_dataloader.batch_sampler=None, or use train_cfg.type='StepTrainLoop'."
            )
        dataset = self.train_dataloader.dataset
        check_class_count(get_model(self), dataset, "training")
        if self.val_loop is not None:
            check_class_count(get_model(self), self.val_dataloader.dataset, "validation")
            check_metainfo_matches(get_metainfo(dataset), self.val_dataloader.dataset, "the training data")

    def build_test_loop(self, loop: Any) -> Any:
        """Build the test loop, whose dataset keeps the split of the checkpoint. Any `test_*` property may call this."""
        with self._restore_split(is_resumed=False):
            return super().build_test_loop(loop)

    def test(self) -> dict:
        """Validate the config against the test data, and return the metrics."""
        self._log_machine()
        check_replaceable(Path(self.work_dir), METRICS_FILE, TEST_METRICS_FILE)
        check_class_count(get_model(self), self.test_dataloader.dataset, "test")
        self._is_testing = True
        return super().test()

    def load_or_resume(self) -> None:
        """Load the checkpoint. In training, then copy the config to the work dir."""
        super().load_or_resume()
        if not self._is_testing and self.rank == 0:
            copy_config(self.cfg, Path(self.work_dir))

    def load_checkpoint(self, filename: str, *args: Any, **kwargs: Any) -> dict:
        """Load a checkpoint. When resuming or testing, raise `InputError` if it does not match this run."""
        checkpoint = super().load_checkpoint(filename, *args, **kwargs)
        if self._resume and not self._is_testing:
            self._metadata_hook.prepare_resuming(self, checkpoint, filename)
            check_state_dict_matches(get_model(self), checkpoint["state_dict"], filename)
        elif self._is_testing:
            check_metainfo_matches(get_checkpoint_metainfo(checkpoint), self.test_dataloader.dataset, filename)
            check_state_dict_matches(get_model(self), checkpoint.get("state_dict", checkpoint), filename)
        return checkpoint
