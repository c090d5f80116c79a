"""Stopping a run whose loss is not finite, with and without a loss scaler."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from torch import nn

from mmpu.engine.hooks import FiniteLossHook
from mmpu.errors import InputError

OVERFLOW = 1e5  # above the largest fp16 value, 65,504


def train_in_fp16(model, input_values, has_scaler=True):
    """Take one step for each of `input_values`, and return the runner."""
    scaler = torch.amp.GradScaler("cpu", init_scale=1, enabled=has_scaler)
    runner = SimpleNamespace(model=model, logger=Mock(), optim_wrapper=SimpleNamespace(loss_scaler=scaler))
    hook, optimizer = FiniteLossHook(), torch.optim.SGD(model.parameters(), lr=1)
    for step, value in enumerate(input_values):
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.float16):
            loss = model(torch.full((2, 1), float(value))).float().mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        runner.iter = step
        hook.after_train_iter(runner, step, outputs={"loss": loss})
    hook.before_save_checkpoint(runner, {})
    return runner


@pytest.fixture
def model():
    linear = nn.Linear(1, 1, bias=False)
    nn.init.ones_(linear.weight)
    return nn.Sequential(linear)


def test_overflowing_batches_are_skipped_under_a_loss_scaler(model):
    runner = train_in_fp16(model, [*[OVERFLOW] * 10, 1, OVERFLOW, 1])
    assert model[0].weight.item() == 1 - 2  # two steps with a gradient of 1
    assert runner.logger.warning.call_count == 11


@pytest.mark.parametrize(("has_scaler", "last_step"), [(False, 2), (True, 12)])
def test_a_run_stops_at_once_without_a_scaler_and_after_ten_skipped_steps_with_one(model, has_scaler, last_step):
    with pytest.raises(InputError, match=f"At step {last_step} these are not finite: loss"):
        train_in_fp16(model, [1, *[OVERFLOW] * 20], has_scaler)


def test_batch_norm_statistics_that_a_skipped_step_corrupted_are_not_saved(model):
    with pytest.raises(InputError, match=r"1\.running_mean is not finite"):
        train_in_fp16(model.append(nn.BatchNorm1d(1)), [OVERFLOW, 1])
