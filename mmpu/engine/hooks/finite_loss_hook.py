"""Stopping a run that has diverged."""

from typing import Any

import torch
from mmdet.registry import HOOKS
from mmengine.dist import all_gather_object, all_reduce
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmpu.errors import InputError

_HINT = "Try a lower learning rate."
_MAX_SKIPPED_STEPS = 10


@HOOKS.register_module()
class FiniteLossHook(Hook):
    """Stops every rank at the first loss that is not finite, before the prior's update and before a checkpoint.

    In fp16 a single batch can overflow, and the loss scaler then skips its step. Such a run stops after more than 10
    consecutive losses that are not finite.
    """

    priority = "HIGH"

    def __init__(self) -> None:
        self._skipped_steps = 0

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        """Raise `InputError` if the loss of any rank is not finite, unless a loss scaler skips the step."""
        total = outputs["loss"].detach().clone()
        all_reduce(total)
        self._skipped_steps = 0 if total.isfinite() else self._skipped_steps + 1
        if not self._skipped_steps:
            return
        local_names = [name for name, value in outputs.items() if not torch.as_tensor(value).isfinite().all()]
        names = ", ".join(dict.fromkeys(name for rank_names in all_gather_object(local_names) for name in rank_names))
        message = f"At step {runner.iter + 1} these are not finite: {names}."
        scaler = getattr(runner.optim_wrapper, "loss_scaler", None)
        if not (scaler and scaler.is_enabled()):
            raise InputError(f"{message} {_HINT}")
        if self._skipped_steps > _MAX_SKIPPED_STEPS:
            raise InputError(f"{message} So were the {_MAX_SKIPPED_STEPS} before. {_HINT} Or train in fp32 or bf16.")
        runner.logger.warning(f"{message} The loss scaler skips the step.")

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        """Raise `InputError` if a trainable parameter or a BatchNorm statistic is not finite."""
        # A finite loss can have a gradient that is not, and the next loss would show it one checkpoint too late.
        # A skipped step still updates the statistics.
        for name, value in runner.model.state_dict(keep_vars=True).items():
            is_learned = value.requires_grad or name.endswith((".running_mean", ".running_var"))
            if is_learned and not value.isfinite().all():
                raise InputError(f"The weight {name} is not finite, so no checkpoint was saved. {_HINT}")
