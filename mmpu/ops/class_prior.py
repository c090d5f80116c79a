"""Estimates of the class prior: the fraction of the N sampled anchors that lie on an object, labelled or not."""

import torch
from torch import Tensor


def compute_labelled_fraction(is_labelled: Tensor) -> Tensor:
    """Return the fraction of True in the mask `is_labelled` (N,), a lower bound on the prior."""
    return is_labelled.sum() / max(len(is_labelled), 1)


def compute_confident_fraction(logits: Tensor) -> Tensor:
    """Return the fraction of the objectness `logits` (N,) with probability at least 0.5 (Eq. 7 of the PU paper)."""
    return (logits >= 0).sum() / max(len(logits), 1)


def update_moving_average(average: Tensor, value: Tensor, momentum: float, value_count: Tensor) -> Tensor:
    """Return the exponential moving `average` of `value_count` values, updated with `value`.

    It is the arithmetic mean until `1 / (1 - momentum)` values have been added, so the initial value has no effect.
    """
    return average.lerp(value, (1 / (value_count + 1)).clamp(min=1 - momentum))


def clip_prior(prior: Tensor, labelled_fraction: Tensor, max_ratio: float) -> Tensor:
    """Return `prior` with its odds clipped to between 1 and `max_ratio` times those of `labelled_fraction`.

    This departs from the PU paper, whose Eq. 7 is a positive feedback loop that converges to 0 or 1. For a small
    fraction the upper bound is `max_ratio * labelled_fraction`; using odds keeps it below 1 in crowded scenes.
    """
    return torch.clamp(
        prior, labelled_fraction, max_ratio * labelled_fraction / (1 + (max_ratio - 1) * labelled_fraction)
    )
