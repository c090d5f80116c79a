"""The PU objectness loss, and the state of its prior."""

from typing import Any

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn

from mmpu.errors import InputError
from mmpu.ops.class_prior import compute_confident_fraction, compute_labelled_fraction, update_moving_average
from mmpu.ops.pu_risk import compute_non_negative_pu_risk

UNSUPPORTED_HEAD_MESSAGE = (
    "PULoss is in one of MMDetection's stock heads, which would clamp and normalise it once for each level. "
    "Use it as `loss_cls` of `rpn_head=dict(type='PURPNHead')`."
)
MISSING_HOOK_MESSAGE = (
    "PULoss has no prior. Add `prior=dict(type='PriorEMAHook')` to `default_hooks` to estimate one, "
    "or set a fixed one with `loss_cls=dict(type='PULoss', prior=...)`."
)
_CLAMP_RATE_MOMENTUM = 0.98


class PriorEstimate(nn.Module):
    """The state that `PriorEMAHook` updates, as buffers so that checkpoints store it."""

    prior: Tensor
    labelled_share: Tensor
    steps: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("prior", torch.zeros(()))
        self.register_buffer("labelled_share", torch.zeros(()))
        self.register_buffer("steps", torch.zeros((), dtype=torch.long))
        self.has_hook = False
        self.observed: Tensor | None = None
        """The last batch's counts of confident, labelled and all anchors; NaN if a logit was not finite."""


@MODELS.register_module()
class PULoss(nn.Module):
    """Eq. 6 of Yang et al. (2020), over the sampled anchors of every level and image of a batch.

    Args:
        prior: The fraction of sampled anchors that lie on an object. None leaves it to `PriorEMAHook`.
        use_sigmoid: Must be true. MMDetection's heads read it to size their output.
        loss_weight: Factor on the loss.
    """

    def __init__(self, prior: float | None = None, use_sigmoid: bool = True, loss_weight: float = 1.0) -> None:
        super().__init__()
        if prior is not None and not (isinstance(prior, int | float) and 0 < prior < 1):
            raise InputError(f"PULoss: prior={prior!r} is invalid; expected a value in (0, 1), or None to estimate it.")
        if not use_sigmoid:
            raise InputError("PULoss does not support use_sigmoid=False; expected True.")
        # A fixed prior is not a buffer, because `load_from` would overwrite it.
        self.prior = prior
        self.estimate = PriorEstimate() if prior is None else None
        self.use_sigmoid = use_sigmoid
        self.loss_weight = loss_weight
        self._call_count = 0
        self._clamp_rate = torch.zeros(())

    def forward(self, logits: Tensor, is_labelled: Tensor, *args: Any, **kwargs: Any) -> dict[str, Tensor]:
        """Return `loss_rpn_cls` and the values to log, given `logits` (N,) and `is_labelled` (N,)."""
        if args or kwargs:
            raise InputError(UNSUPPORTED_HEAD_MESSAGE)
        fraction = compute_labelled_fraction(is_labelled)
        if self.prior is not None:
            prior = fraction.new_full((), self.prior)
        elif self.estimate is not None and self.estimate.has_hook:
            # Before the first estimate, the labelled fraction is the only known bound on the prior.
            prior = self.estimate.prior.where(self.estimate.steps > 0, fraction)
            counts = torch.stack([compute_confident_fraction(logits), fraction, torch.ones_like(fraction)]) * len(
                logits
            )
            self.estimate.observed = counts.where(logits.isfinite().all(), torch.nan)
        else:
            raise InputError(MISSING_HOOK_MESSAGE)

        risk = compute_non_negative_pu_risk(logits, is_labelled, prior)
        self._clamp_rate = update_moving_average(
            self._clamp_rate.to(fraction),
            risk.is_clamped.float(),
            _CLAMP_RATE_MOMENTUM,
            fraction.new_full((), self._call_count),
        )
        self._call_count += 1
        return {
            "loss_rpn_cls": self.loss_weight * risk.value,
            "prior": prior,
            "labelled_share": fraction,
            "clamp_rate": self._clamp_rate,
        }
