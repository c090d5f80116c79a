"""Optimizer settings for the tuned path: fused kernels, merged parameter groups and loss scaling."""

from typing import Any

import torch
from torch.optim import Optimizer

from mmpu.errors import InputError
from mmpu.ops.precision import has_fast_bf16, has_fast_fp16

_FUSED_OPTIMIZERS = ("SGD", "Adam", "AdamW")
# Fused SGD leaves its momentum buffers uninitialised if the loss scaler skips the first step after an overflow.
_FUSED_OPTIMIZERS_WITH_LOSS_SCALING = ("Adam", "AdamW")


def _is_default_wrapper(settings: dict) -> bool:
    return settings.get("type", "OptimWrapper") == "OptimWrapper"


def configure_optim_wrapper(settings: dict, model: Any) -> dict:
    """Return the `optim_wrapper` config `settings`, adapted to a `model` with `tuned=True`.

    The optimizer becomes fused, and `precision="fp16"` gets loss scaling. On a GPU that has fp16 but no bf16, a
    `model.precision` of `auto` is changed to `fp16`.

    Raises:
        InputError: `model.precision` is `fp16` and the model is not on a CUDA device.
    """
    settings, device = dict(settings), next(model.parameters()).device
    if _is_default_wrapper(settings):
        if model.precision == "auto" and has_fast_fp16(device) and not has_fast_bf16(device):
            model.precision = "fp16"
        if model.precision == "fp16":
            if device.type != "cuda":
                raise InputError(
                    f"model.precision='fp16' cannot train on device {device.type}; expected a CUDA device."
                )
            settings |= {"type": "AmpOptimWrapper", "dtype": "float16"}
    optimizer = settings.get("optimizer")
    fused_types = _FUSED_OPTIMIZERS if _is_default_wrapper(settings) else _FUSED_OPTIMIZERS_WITH_LOSS_SCALING
    if isinstance(optimizer, dict) and optimizer["type"] in fused_types and "foreach" not in optimizer:
        settings["optimizer"] = {"fused": True, **optimizer}
    return settings


def merge_groups_during_steps(optimizer: Optimizer) -> None:
    """Make an Adam or AdamW `optimizer` update all parameter groups with equal settings in one call.

    MMEngine's `paramwise_cfg` creates one group per parameter, and each group costs its own kernel launches. Outside
    `step` the groups are unchanged, so schedulers and checkpoints are not affected.
    """
    if not isinstance(optimizer, torch.optim.Adam | torch.optim.AdamW) or len(optimizer.param_groups) < 2:
        return
    original_groups: list[dict] = []

    def merge_groups(*_: Any) -> None:
        original_groups[:] = optimizer.param_groups
        merged: dict[str, dict] = {}
        for group in original_groups:
            settings = {key: group[key] for key in optimizer.defaults}
            merged.setdefault(repr(settings), {**settings, "params": []})["params"] += group["params"]
        optimizer.param_groups[:] = merged.values()

    def restore_groups(*_: Any) -> None:
        optimizer.param_groups[:] = original_groups

    optimizer.register_step_pre_hook(merge_groups)
    optimizer.register_step_post_hook(restore_groups)
