import json
from types import SimpleNamespace

import pytest
import torch
from mmengine.logging import MessageHub

from mmpu.engine import PriorEMAHook
from mmpu.errors import InputError
from mmpu.models import PULoss

ONE_IN_A_HUNDRED = torch.arange(100) == 0


def simulate_priors(confident_counts, missing_rate=None, **options):
    """Return the prior after each step, given its number of confident anchors out of 100. None gives NaN logits."""
    loss, hook = PULoss(), PriorEMAHook(**options)
    runner = SimpleNamespace(model=loss, iter=0, max_iters=100, message_hub=MessageHub("priors"))
    runner.cfg = {"val_dataloader": {"dataset": {"pipeline": ["unused"]}}}
    if missing_rate is not None:
        runner.message_hub.update_info("missing_rate", missing_rate)
    hook.before_train(runner)
    priors = []
    for count in confident_counts:
        loss(torch.full([100], torch.nan) if count is None else count - 0.5 - torch.arange(100), ONE_IN_A_HUNDRED)
        hook.after_train_iter(runner)
        priors.append(loss.estimate.prior.item())
    return priors


def test_the_literal_form_is_eq_7_with_momentum():
    assert simulate_priors([50] * 10 + [20, 0], form="literal")[-3:] == pytest.approx([0.5, 0.47, 0.423])


@pytest.mark.parametrize(("count", "literal", "bounded"), [(0, 0, 0.01), (100, 1, 0.04 / 1.03), (2, 0.02, 0.02)])
def test_only_the_literal_form_collapses(count, literal, bounded):
    assert simulate_priors([count] * 30, form="literal")[-1] == pytest.approx(literal)
    assert simulate_priors([count] * 30)[-1] == pytest.approx(bounded)


def test_a_step_that_is_not_finite_never_reaches_the_prior():
    assert simulate_priors([3, None, 1]) == pytest.approx([0.03, 0.03, 0.02])


@pytest.mark.parametrize(("missing_rate", "odds_ratio"), [(None, 1), (0.0, 1), (0.5, 2), (0.9, 4)])
def test_the_adaptive_ceiling_follows_the_missing_rate(missing_rate, odds_ratio):
    prior = simulate_priors([100] * 5, missing_rate, form="adaptive")[-1]
    assert prior / (1 - prior) == pytest.approx(odds_ratio / 99)


def test_the_adaptive_form_estimates_the_missing_rate_once(mmpu_command, tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr("mmpu.engine.hooks.prior_ema_hook.MIN_ACCURACY", 0)
    monkeypatch.setattr("mmpu.engine.hooks.prior_ema_hook.estimate_from_holdout", lambda *_: calls.append(1) or [0.5])
    options = ["default_hooks.prior.form=adaptive", "train_dataloader.dataset.dataset.num_images=24"]
    assert mmpu_command("train", "quickstart_pu.py", work_dir=tmp_path, options=options) == 0
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert (calls, metrics["missing_rate"]) == ([1], 0.5)
    priors, fractions = (dict(metrics["curves"][name]) for name in ("prior", "labelled share"))
    assert priors[1] == pytest.approx(fractions[1], rel=1e-2)
    assert priors[6] <= 2 * fractions[6]


@pytest.mark.parametrize("option", [{"form": "free"}, {"momentum": 1}, {"share_momentum": -1}, {"max_ratio": 0.5}])
def test_an_invalid_option_is_named(option):
    with pytest.raises(InputError, match=f" {next(iter(option))}="):
        PriorEMAHook(**option)
