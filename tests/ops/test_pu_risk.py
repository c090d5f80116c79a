import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mmpu.ops.class_prior import (
    clip_prior,
    compute_confident_fraction,
    compute_labelled_fraction,
    update_moving_average,
)
from mmpu.ops.pu_risk import compute_non_negative_pu_risk


def compute_risk_and_gradient(probabilities, is_labelled, prior):
    logits = torch.tensor(probabilities).logit().requires_grad_()
    risk = compute_non_negative_pu_risk(logits, torch.tensor(is_labelled), prior)
    risk.value.backward()
    return risk.value.item(), bool(risk.is_clamped), logits.grad.tolist()


def test_open_risk_and_its_gradient_match_a_hand_calculation():
    value, is_clamped, gradient = compute_risk_and_gradient(
        [0.75, 0.5, 0.5, 0.25, 0.2], [True, True, False, False, False], 0.1
    )
    as_objects = 0.1 * -(math.log(0.75) + math.log(0.5)) / 2
    unlabelled = -(math.log(0.5) + math.log(0.75) + math.log(0.8)) / 3
    correction = 0.1 * -(math.log(0.25) + math.log(0.5)) / 2
    assert value == pytest.approx(as_objects + unlabelled - correction)
    assert not is_clamped
    # A labelled sample gets prior/2 * ((p - 1) - p); an unlabelled one p/3.
    assert gradient == pytest.approx([-0.05, -0.05, 0.5 / 3, 0.25 / 3, 0.2 / 3])


def test_clamped_risk_keeps_only_the_labelled_term():
    value, is_clamped, gradient = compute_risk_and_gradient([0.9, 0.1, 0.1], [True, False, False], 0.5)
    assert value == pytest.approx(-0.5 * math.log(0.9))
    assert is_clamped
    assert gradient == pytest.approx([0.5 * (0.9 - 1), 0, 0])


def test_with_no_labelled_sample_the_risk_is_the_background_loss():
    value, is_clamped, gradient = compute_risk_and_gradient([0.5, 0.2], [False, False], 0.3)
    assert value == pytest.approx(-(math.log(0.5) + math.log(0.8)) / 2)
    assert not is_clamped
    assert gradient == pytest.approx([0.25, 0.1])


def test_with_no_samples_the_risk_is_zero():
    assert compute_non_negative_pu_risk(torch.empty(0), torch.empty(0, dtype=torch.bool), 0.3).value == 0


def test_labelled_and_confident_fractions():
    assert compute_labelled_fraction(torch.tensor([True, False, False, False])) == 0.25
    assert compute_confident_fraction(torch.tensor([0.0, 2.0, -0.1, 5.0])) == 0.75


def test_moving_average_is_a_mean_until_its_window_fills():
    average = torch.tensor(99.0)
    for seen, value in enumerate([1.0, 2.0, 6.0]):
        average = update_moving_average(average, torch.tensor(value), 0.9, torch.tensor(seen))
    assert average == pytest.approx(3)
    assert update_moving_average(average, torch.tensor(13.0), 0.9, torch.tensor(50)) == pytest.approx(4)


@settings(derandomize=True, deadline=None)
@given(st.floats(0, 1), st.floats(1e-4, 0.5))
def test_bounded_prior_reaches_neither_zero_nor_one(prior, fraction):
    bounded = clip_prior(torch.tensor(prior), torch.tensor(fraction), 4).item()
    odds_ratio = bounded / (1 - bounded) / (fraction / (1 - fraction))
    assert 0.999 < odds_ratio < 4.001
    if fraction <= prior <= 1.5 * fraction:
        assert bounded == pytest.approx(prior)
