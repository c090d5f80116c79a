"""The sigmoid focal loss (Lin et al., 2017) without a one-hot target."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

_CPU_CHUNK_ELEMENTS = 2**16  # fits the L2 cache


class _FocalSum(torch.autograd.Function):
    """The sum of `weights * p**gamma * -log(1 - p)`. The forward pass also computes the gradient."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, weights: Tensor, gamma: float) -> Tensor:
        # The gradient is multiplied by the loss scale only in `backward`, so it would underflow in fp16.
        grad = torch.empty_like(logits, dtype=torch.float32 if logits.dtype == torch.float16 else None)
        total = weights.new_zeros(())
        row_count = max(_CPU_CHUNK_ELEMENTS // logits.size(1) if logits.is_cpu else len(logits), 1)
        for z, weight, out in zip(*(rows.split(row_count) for rows in (logits, weights[:, None], grad)), strict=True):
            z = z.float()
            p = z.sigmoid()
            modulation = p.pow(gamma).mul_(weight)
            # softplus(z) without log1p, which makes torch's five times slower on a CPU.
            loss = z.relu().sub_(p.maximum(1 - p).log_()).mul_(modulation)
            total += loss.sum()
            out.copy_(loss.mul_(gamma).lerp_(modulation, p))
        ctx.save_for_backward(grad)
        return total

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad_total: Tensor) -> tuple[Tensor, None, None]:
        return ctx.saved_tensors[0] * grad_total, None, None


def compute_focal_loss_sum(
    logits: Tensor, is_negative: Tensor, positive_indices: Tensor, labels: Tensor, alpha: float, gamma: float
) -> Tensor:
    """Return the fp32 sum of the focal loss over the negative and the positive rows of `logits`.

    Args:
        logits: Shape (N, C).
        is_negative: Mask (N,) of the background rows.
        positive_indices: The P rows that are assigned to a box.
        labels: The classes (P,) of those rows.
        alpha: The weight of a positive target.
        gamma: The focusing exponent.
    """
    positive_logits = logits.index_select(0, positive_indices)
    is_target = labels[:, None] == torch.arange(logits.size(1), device=logits.device)
    signed_logits = positive_logits.where(~is_target, -positive_logits).view(-1, 1)
    weights = torch.where(is_target, alpha, 1 - alpha).flatten()
    return _FocalSum.apply(logits, is_negative * (1 - alpha), gamma) + _FocalSum.apply(signed_logits, weights, gamma)
