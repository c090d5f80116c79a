"""The config key `total_batch_size`: the images per optimizer step, whatever the number of GPUs."""

import logging
from fractions import Fraction
from typing import Any, NamedTuple

from mmengine.runner import Runner

from mmpu.errors import InputError

_LOOP_KEYS = ("max_iters", "val_interval")
_SCHEDULER_KEYS = ("begin", "end", "milestones", "T_max", "step_size")


class BatchPlan(NamedTuple):
    """How ranks process a total batch.

    Attributes:
        batch_size: Images per rank and iteration.
        accumulation_count: Iterations per optimizer step.
        lr_scale: The factor by which the batch exceeds `total_batch_size`. It is 1 unless ranks outnumber images.
    """

    batch_size: int
    accumulation_count: int
    lr_scale: int


def plan_batches(total_batch_size: int, max_batch_size: int, world_size: int) -> BatchPlan:
    """Split `total_batch_size` over `world_size` ranks that hold at most `max_batch_size` images each.

    Raises:
        InputError: Neither of `total_batch_size` and `world_size` is a multiple of the other.
    """
    if type(total_batch_size) is not int or total_batch_size < 1:
        raise InputError(f"total_batch_size={total_batch_size!r} is invalid; expected a positive integer or None.")
    if total_batch_size % world_size == 0:
        rank_total = total_batch_size // world_size
        batch_size = max(size for size in range(1, min(max_batch_size, rank_total) + 1) if rank_total % size == 0)
        return BatchPlan(batch_size, rank_total // batch_size, 1)
    if world_size % total_batch_size == 0:
        return BatchPlan(1, 1, world_size // total_batch_size)
    raise InputError(
        f"total_batch_size={total_batch_size} cannot be split over {world_size} processes; "
        "expected a number of processes that is a divisor or a multiple of it."
    )


def _scale_iterations(settings: dict[str, Any], keys: tuple[str, ...], factor: Fraction) -> dict[str, Any]:
    def scale(value: Any) -> Any:
        return [*map(scale, value)] if isinstance(value, list | tuple) else value and max(round(value * factor), 1)

    return {key: scale(value) if key in keys else value for key, value in settings.items()}


def apply_total_batch_size(runner: Runner) -> None:
    """Set the batch size per rank, the gradient accumulation and the schedule from `cfg.total_batch_size`.

    The config's schedule counts optimizer steps, and its `train_dataloader.batch_size` is the limit per rank. Call
    this before the training loop is built. `runner.cfg` stays unchanged, so a copy of it runs on other hardware.
    """
    total_batch_size, loader, loop = runner.cfg.get("total_batch_size"), runner._train_dataloader, runner._train_loop
    if total_batch_size is None or not isinstance(loop, dict):
        return
    plan = plan_batches(total_batch_size, loader["batch_size"], runner.world_size)
    factor = Fraction(plan.accumulation_count, plan.lr_scale)
    runner._train_dataloader = {**loader, "batch_size": plan.batch_size}
    runner._train_loop = _scale_iterations(loop, _LOOP_KEYS if "max_iters" in loop else (), factor)
    optimizer = {**runner.optim_wrapper["optimizer"], "lr": runner.optim_wrapper["optimizer"]["lr"] * plan.lr_scale}
    runner.optim_wrapper = {
        **runner.optim_wrapper,
        "optimizer": optimizer,
        "accumulative_counts": plan.accumulation_count,
    }
    runner.auto_scale_lr = None
    if phases := runner.param_schedulers:
        runner.param_schedulers = [
            phase if phase.get("by_epoch", True) else _scale_iterations(phase, _SCHEDULER_KEYS, factor)
            for phase in (phases if isinstance(phases, list) else [phases])
        ]
    message = f"total_batch_size={total_batch_size} on {runner.world_size} process(es): {plan}"
    if plan.lr_scale > 1:
        message += ". The batch is larger, so the learning rate is multiplied and the schedule divided by lr_scale."
    runner.logger.log(logging.WARNING if plan.lr_scale > 1 else logging.INFO, message)
