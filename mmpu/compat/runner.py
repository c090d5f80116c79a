"""Fixes to MMEngine's runner. Each method can go when MMEngine does the same."""

import logging
import os
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch
from mmengine.device import utils as device_utils
from mmengine.dist import broadcast, is_distributed, master_only
from mmengine.hooks import CheckpointHook, Hook
from mmengine.logging import MMLogger
from mmengine.model import MMDistributedDataParallel
from mmengine.runner import Runner
from mmengine.visualization import Visualizer
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from mmpu.compat.checkpoint_hook import AtomicCheckpointHook
from mmpu.errors import InputError
from mmpu.utils.file_io import write_atomically

_RANK_VARIABLES = {"pytorch": "RANK", "slurm": "SLURM_PROCID"}
_CHECKPOINT_HOOK_TYPES = (CheckpointHook, "CheckpointHook", "mmengine.CheckpointHook")
_MMENGINE_DEFAULT_HOOKS = ("runtime_info", "timer", "sampler_seed", "logger", "param_scheduler", "checkpoint")


@contextmanager
def _override_attribute(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


def _is_not_per_parameter_message(log_record: logging.LogRecord) -> bool:
    """MMEngine logs a line for each parameter that is frozen or has a learning rate of its own."""
    return not any(
        marker in str(log_record.msg) for marker in ("paramwise_options --", "since its requires_grad=False")
    )


class FirstRankStatisticsHook(Hook):
    """MMEngine leaves each rank its own BatchNorm statistics, so ranks would score a model that no checkpoint holds."""

    priority = "HIGHEST"

    def after_train_iter(self, runner: Runner, *_args: Any, **_kwargs: Any) -> None:
        """Copy rank 0's running statistics to every rank."""
        training_norms = (
            module for module in runner.model.modules() if isinstance(module, _BatchNorm) and module.training
        )
        statistics = [buffer for module in training_norms for buffer in module.buffers() if buffer.is_floating_point()]
        if statistics:
            concatenated = torch.cat(statistics)
            broadcast(concatenated)
            for local_buffer, first_rank_buffer in zip(
                statistics, concatenated.split([*map(len, statistics)]), strict=True
            ):
                local_buffer.copy_(first_rank_buffer)


class PatchedRunner(Runner):
    """MMEngine's runner, which can also stay on the CPU (`device="cpu"` in the config) and run twice in a process."""

    _experiment_name: str

    @property
    def uses_cuda(self) -> bool:
        """Whether the model runs on a CUDA device."""
        return self.cfg.get("device") != "cpu" and torch.cuda.is_available()

    def _select_device(self) -> AbstractContextManager[None]:
        """MMEngine chooses one device type at import, and has no option to change it."""
        return _override_attribute(device_utils, "DEVICE", "cpu") if self.cfg.get("device") == "cpu" else nullcontext()

    def build_visualizer(self, visualizer: Any = None) -> Visualizer:
        """Build a new visualizer, where MMEngine would return an earlier run's of the same name."""
        if isinstance(visualizer, dict):
            visualizer = {**visualizer, "name": f"{visualizer.get('name', 'visualizer')}_{self._experiment_name}"}
        return super().build_visualizer(visualizer)

    def build_logger(self, *args: Any, **kwargs: Any) -> logging.Logger:
        """Build a new logger, without the messages about single parameters."""
        # Runs that start in the same second have the same name, and would share their logger and message hub.
        if MMLogger.check_instance_created(self._experiment_name):
            self._experiment_name += f"_{uuid.uuid4().hex}"
        logger = super().build_logger(*args, **kwargs)
        logger.addFilter(_is_not_per_parameter_message)
        return logger

    def _log_env(self, env_cfg: dict) -> None:
        """Log nothing: MMEngine would repeat the config, which is in the work dir."""

    def get_hooks_info(self) -> str:
        """Return the hooks' names on one line, instead of a table of every stage."""
        return ", ".join(type(hook).__name__ for hook in self.hooks)

    def register_default_hooks(self, hooks: dict | None = None) -> None:
        """Register `hooks`. None disables any of them; MMEngine allows that only for its built-in ones."""
        enabled = {name: hook for name, hook in (hooks or {}).items() if hook or name in _MMENGINE_DEFAULT_HOOKS}
        super().register_default_hooks(enabled)
        if self.distributed:
            self.register_hook(FirstRankStatisticsHook())

    def register_hook(self, hook: Hook | dict, *args: Any, **kwargs: Any) -> None:
        """Register `hook`, building an `AtomicCheckpointHook` for the config of a `CheckpointHook`."""
        if isinstance(hook, dict) and hook.get("type") in _CHECKPOINT_HOOK_TYPES:
            hook = {**hook, "type": AtomicCheckpointHook}
        super().register_hook(hook, *args, **kwargs)

    def setup_env(self, env_cfg: dict) -> None:
        """Set up the process group, over gloo if the run does not use CUDA."""
        variable = _RANK_VARIABLES.get(self.launcher)
        if variable and variable not in os.environ and not is_distributed():
            raise InputError(
                f"--launcher {self.launcher} is for processes that a launcher starts, and {variable} is not set. "
                f"Run `mim train mmpu CONFIG --launcher {self.launcher} --gpus N`, or `mim test` likewise."
            )
        if self.uses_cuda or not self.distributed:
            return super().setup_env(env_cfg)
        # MMEngine's launchers ask for a GPU whatever the backend.
        with _override_attribute(torch.cuda, "set_device", lambda _device: None):
            return super().setup_env({**env_cfg, "dist_cfg": {**env_cfg.get("dist_cfg", {}), "backend": "gloo"}})

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        """Move `model` to the run's device, and wrap it for distributed training on CPUs too."""
        if self.distributed and model_wrapper_cfg is None and not self.uses_cuda:
            unused = self.cfg.get("find_unused_parameters", False)
            return MMDistributedDataParallel(module=model, broadcast_buffers=False, find_unused_parameters=unused)
        with self._select_device():
            return super().wrap_model(model_wrapper_cfg, model)

    def build_param_scheduler(self, scheduler: Any) -> Any:
        """Build the schedulers, except those that begin after `max_iters`, on which MMEngine fails."""

        def is_reached(phase: Any) -> bool:
            return not isinstance(phase, dict) or phase.get("by_epoch", True) or phase.get("begin", 0) < self.max_iters

        phases = [*filter(is_reached, scheduler)] if isinstance(scheduler, list) else scheduler
        return super().build_param_scheduler(phases)

    def resume(self, *args: Any, **kwargs: Any) -> None:
        """Resume onto the run's device, with the optimizer state in the memory format of its parameters."""
        with self._select_device():
            super().resume(*args, **kwargs)
        # A fused optimizer ignores strides, and the checkpoint may have been saved with another value of `model.tuned`.
        for parameter, state in getattr(getattr(self.optim_wrapper, "optimizer", None), "state", {}).items():
            for name, value in state.items():
                if torch.is_tensor(value) and value.dim() == 4:
                    state[name] = torch.empty_like(parameter).copy_(value)

    @master_only
    def save_checkpoint(self, out_dir: str, filename: str, *args: Any, **kwargs: Any) -> None:
        """Save a checkpoint, atomically if `out_dir` is local."""
        if "://" in out_dir:
            return super().save_checkpoint(out_dir, filename, *args, **kwargs)
        with write_atomically(Path(out_dir, filename)) as temporary_path:
            return super().save_checkpoint(out_dir, temporary_path.name, *args, **kwargs)
