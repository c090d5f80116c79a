"""Box geometry and the delta encoding of R-CNN, with few kernels and no host synchronisation.

Boxes are `xyxy`. Pairwise functions take `boxes` of shape (..., G, 4) and `candidates` of shape (..., 4, N): with the
coordinate axis first, every operation is vectorised along N.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from mmpu.ops.transfer import get_constant

_MIN_AREA = 1e-6
MAX_LOG_SCALE = math.log(1000 / 16)  # MMDetection's default `wh_ratio_clip`


def _compute_intersections(boxes: Tensor, candidates: Tensor) -> Tensor:
    boxes, candidates = boxes[..., None], candidates[..., None, :, :]
    sides = torch.minimum(boxes[..., 2:, :], candidates[..., 2:, :])
    sides.sub_(torch.maximum(boxes[..., :2, :], candidates[..., :2, :])).clamp_(min=0)
    return sides[..., 0, :] * sides[..., 1, :]


def _compute_areas(candidates: Tensor) -> Tensor:
    sides = candidates[..., 2:, :] - candidates[..., :2, :]
    return sides[..., 0, :] * sides[..., 1, :]


def compute_ious(boxes: Tensor, candidates: Tensor) -> Tensor:
    """Return the IoUs (..., G, N) of `boxes` (..., G, 4) and `candidates` (..., 4, N). Not differentiable."""
    intersections = _compute_intersections(boxes, candidates)
    unions = _compute_areas(boxes.mT)[..., None] + _compute_areas(candidates)[..., None, :]
    return intersections.div_(unions.sub_(intersections).clamp_(min=_MIN_AREA))


def compute_max_iofs(regions: Tensor, candidates: Tensor) -> Tensor:
    """Return the largest fraction (..., N) of each candidate's area that lies in one of `regions` (..., R, 4)."""
    return _compute_intersections(regions, candidates).amax(-2) / _compute_areas(candidates).clamp_(min=_MIN_AREA)


def compute_aligned_gious(boxes: Tensor, targets: Tensor, eps: float) -> Tensor:
    """Return the differentiable generalised IoU (N,) of each row of `boxes` (N, 4) with the same row of `targets`."""
    pair = torch.stack([boxes, targets])
    low, high = (corner.unflatten(-1, (2, 2)).unbind(-2) for corner in (pair.amin(0), pair.amax(0)))
    # Rows: the two boxes, their intersection and their enclosing box.
    starts = torch.cat([pair[..., :2], high[0][None], low[0][None]])
    ends = torch.cat([pair[..., 2:], low[1][None], high[1][None]])
    widths, heights = (ends - starts).clamp(min=0).unbind(-1)
    area, target_area, intersection, enclosure = (widths * heights).unbind()
    union, enclosure = (area + target_area - intersection).clamp(min=eps), enclosure.clamp(min=eps)
    return intersection / union + union / enclosure - 1


def _split_centres_and_sizes(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) * 0.5, boxes[..., 2:] - boxes[..., :2]


def encode_deltas(priors: Tensor, targets: Tensor, means: Sequence[float], stds: Sequence[float]) -> Tensor:
    """Return the normalised deltas (..., 4) that move `priors` to `targets`, as `DeltaXYWHBBoxCoder.encode` does."""
    (centres, sizes), (target_centres, target_sizes) = map(_split_centres_and_sizes, (priors, targets))
    deltas = torch.cat([(target_centres - centres) / sizes, (target_sizes / sizes).log()], -1)
    if any(means):
        deltas = deltas - get_constant(tuple(means), deltas.device)
    return deltas / get_constant(tuple(stds), deltas.device)


def decode_deltas(priors: Tensor, deltas: Tensor, means: Sequence[float], stds: Sequence[float]) -> Tensor:
    """Return `priors` (..., 4) moved by `deltas`, unclipped, as `DeltaXYWHBBoxCoder.decode` does."""
    deltas = deltas * get_constant(tuple(stds), deltas.device)
    if any(means):
        deltas = deltas + get_constant(tuple(means), deltas.device)
    centres, sizes = _split_centres_and_sizes(priors)
    offsets, log_scales = deltas.split(2, -1)
    centres = centres + sizes * offsets
    sizes = sizes * log_scales.clamp(-MAX_LOG_SCALE, MAX_LOG_SCALE).exp()
    return torch.cat([centres.sub(sizes, alpha=0.5), centres.add(sizes, alpha=0.5)], -1)
