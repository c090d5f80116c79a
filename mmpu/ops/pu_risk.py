"""Positive-unlabelled (PU) risks: that of Yang, Liang and Carin for objectness, and those of pu-plus for classes.

Of N samples, those that match a ground-truth box are positive and the others are unlabelled. A *missing probability* is
the probability that an object of a class has no label; 1 means that the image was not labelled for the class.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

ZERO_PROBABILITY_LOGIT = -1e4
"""A finite logit whose probability is 0 in every floating-point type."""


class Risk(NamedTuple):
    """A PU risk.

    Attributes:
        value: The scalar risk.
        is_clamped: Whether the estimated background risk was negative, and therefore gave no gradient.
    """

    value: Tensor
    is_clamped: Tensor


def _compute_masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Return the mean of `values[mask]`, or 0 if the mask is empty."""
    return values.where(mask, 0).sum() / mask.sum().clamp(min=1)


def compute_non_negative_pu_risk(logits: Tensor, is_labelled: Tensor, prior: Tensor | float) -> Risk:
    """Return Eq. 6 of the PU paper with cross-entropy.

    Args:
        logits: Objectness logits (N,).
        is_labelled: Mask (N,) of the positive samples.
        prior: The fraction of the samples that lie on an object, labelled or not.
    """
    object_losses, background_losses = F.softplus(-logits.float()), F.softplus(logits.float())
    object_risk = prior * _compute_masked_mean(object_losses, is_labelled)
    unlabelled_risk = _compute_masked_mean(background_losses, ~is_labelled)
    background_risk = unlabelled_risk - prior * _compute_masked_mean(background_losses, is_labelled)
    return Risk(object_risk + background_risk.clamp(min=0), background_risk.detach() < 0)


def compute_observed_logits(logits: Tensor, missing_probabilities: Tensor) -> Tensor:
    """Convert softmax logits of a region's true class to logits of its observed label.

    An object without its label is observed as background. Cross-entropy on the result is the multi-class PU objective
    of pu-plus. A class with missing probability 1 is removed from the softmax and receives no gradient.

    Args:
        logits: Shape (..., C + 1), background last.
        missing_probabilities: Shape (..., C).
    """
    class_logits, background_logits = logits.split([logits.size(-1) - 1, 1], -1)
    unlabelled_logits = class_logits + missing_probabilities.where(missing_probabilities < 1, 0).log()
    labelled_logits = (class_logits + (-missing_probabilities).log1p()).clamp(min=ZERO_PROBABILITY_LOGIT)
    observed_background = torch.cat([unlabelled_logits, background_logits], -1).logsumexp(-1, keepdim=True)
    return torch.cat([labelled_logits, observed_background], -1)


def compute_background_posterior(logits: Tensor, missing_probabilities: Tensor, alpha: float, gamma: float) -> Tensor:
    """Return `1 / (1 + missing_probabilities * odds)`, the probability that an unlabelled candidate is background.

    A focal loss does not calibrate its scores, so `odds` are the odds of an object for which that loss is minimal at
    the given sigmoid logit, to within a factor of `gamma + 1`. For cross-entropy, `alpha` is 0.5 and `gamma` is 0.
    """
    offset = -(missing_probabilities * ((1 - alpha) / alpha)).log()
    return torch.add(offset, logits.detach(), alpha=-(gamma + 1)).sigmoid_()


def scale_gradient(values: Tensor, weights: Tensor) -> Tensor:
    """Return `values` unchanged in the forward pass, and multiply their gradient by `weights`."""
    return values.detach().lerp(values, weights.to(values.dtype))


def discount_background(
    logits: Tensor, missing_probabilities: Tensor, unlabelled_mask: Tensor, alpha: float, gamma: float
) -> Tensor:
    """Return sigmoid `logits` whose background loss has the gradient that `compute_observed_logits` gives a softmax.

    Where `unlabelled_mask` is True, the gradient is multiplied by `(1 - m) / (1 + m * odds)`, with m the missing
    probability. `compute_background_posterior` defines `odds`, `alpha` and `gamma`.
    """
    weights = compute_background_posterior(logits, missing_probabilities, alpha, gamma).mul_(1 - missing_probabilities)
    return scale_gradient(logits, weights.masked_fill_(~unlabelled_mask, 1))
