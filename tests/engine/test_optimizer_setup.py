"""The optimizer settings of the tuned path."""

from unittest.mock import Mock

import pytest
import torch

from mmpu.engine.optimizer_setup import configure_optim_wrapper

SGD = dict(type="SGD", lr=0.1, momentum=0.9)


def create_model(device, precision):
    return Mock(parameters=lambda: iter([Mock(device=torch.device(device))]), precision=precision)


@pytest.mark.parametrize(("wrapper_type", "precision"), [("AmpOptimWrapper", "fp32"), ("OptimWrapper", "fp16")])
def test_sgd_starts_without_momentum_after_the_loss_scaler_skips_its_first_step(wrapper_type, precision, monkeypatch):
    settings = configure_optim_wrapper(dict(type=wrapper_type, optimizer=SGD), create_model("cuda", precision))
    assert settings["type"] == "AmpOptimWrapper"
    weight, scaler = torch.zeros(4, requires_grad=True), torch.amp.GradScaler("cpu")
    optimizer = torch.optim.SGD(
        [weight], **{key: value for key, value in settings["optimizer"].items() if key != "type"}
    )
    monkeypatch.setattr(torch, "empty_like", lambda tensor: torch.full_like(tensor, 1e6))  # uninitialised memory
    for gradient in (torch.inf, 1):
        optimizer.zero_grad()
        scaler.scale(gradient * weight.sum()).backward()
        scaler.step(optimizer)
        scaler.update()
    assert weight.tolist() == pytest.approx([-0.1] * 4)


@pytest.mark.parametrize(
    "settings", [dict(optimizer=SGD), dict(type="AmpOptimWrapper", optimizer=dict(type="AdamW"))], ids=["SGD", "AdamW"]
)
def test_other_optimizers_are_fused(settings):
    assert configure_optim_wrapper(settings, create_model("cpu", "fp32"))["optimizer"]["fused"]
