"""Matching candidates (anchors or proposals) to ground-truth boxes and sampling them, for a whole batch at once.

B is the batch size, N the candidate count and G the largest box count of an image. Candidates have shape (B, 4, N), or
(1, 4, N) if all images share them. The results and the random numbers drawn equal those of MMDetection's
`MaxIoUAssigner` and `RandomSampler`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import torch
from torch import Tensor

from mmpu.ops.boxes import compute_ious, compute_max_iofs
from mmpu.ops.transfer import copy_to_device, stack_padded

# Box-candidate pairs processed at once: limited by the cache on a CPU and by memory on a GPU.
_MAX_CPU_PAIRS = 2**18
_MAX_GPU_PAIRS = 2**26
_ABOVE_ANY_IOU = 2


def _iter_chunks(boxes: Tensor, counts: Sequence[int], candidates: Tensor) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Yield `(image slice, boxes, candidates)` for consecutive images, without the padding that all of them share."""
    max_pairs = _MAX_CPU_PAIRS if boxes.is_cpu else _MAX_GPU_PAIRS
    chunk_size = max(max_pairs // max(boxes.size(1) * candidates.size(2), 1), 1)
    for start in range(0, len(boxes), chunk_size):
        images = slice(start, start + chunk_size)
        yield (
            images,
            boxes[images, : max(1, *counts[images])],
            candidates[images] if len(candidates) > 1 else candidates,
        )


def _concatenate(chunks: Sequence[Tensor]) -> Tensor:
    return chunks[0] if len(chunks) == 1 else torch.cat(list(chunks))


@dataclass(frozen=True)
class PaddedTargets:
    """The ground truth of a batch.

    Attributes:
        boxes: Shape (B, G, 4), padded with zeros.
        labels: Shape (B, G), padded with -1.
        box_counts: The number of boxes in each image.
        ignore_regions: Shape (B, R, 4), padded with zeros, or None if no image has one.
        region_counts: The number of ignore regions in each image.
    """

    boxes: Tensor
    labels: Tensor
    box_counts: list[int]
    ignore_regions: Tensor | None
    region_counts: list[int]

    @classmethod
    def from_lists(cls, boxes: Sequence[Tensor], labels: Sequence[Tensor], ignore_regions: Sequence[Tensor]) -> Self:
        """Pad one tensor of boxes, labels and ignore regions per image."""
        region_counts = [len(regions) for regions in ignore_regions]
        return cls(
            stack_padded(boxes, 0),
            stack_padded(labels, -1),
            [len(image_boxes) for image_boxes in boxes],
            stack_padded(ignore_regions, 0) if any(region_counts) else None,
            region_counts,
        )

    def compute_max_ious(self, candidates: Tensor) -> Tensor:
        """Return each candidate's largest IoU (B, N) with a ground-truth box."""
        chunks = _iter_chunks(self.boxes, self.box_counts, candidates)
        return _concatenate([compute_ious(*pair).amax(1) for _, *pair in chunks])

    def compute_ignored_fractions(self, candidates: Tensor) -> Tensor | None:
        """Return the largest fraction (B, N) of each candidate's area in one ignore region, or None without regions."""
        if self.ignore_regions is None:
            return None
        chunks = _iter_chunks(self.ignore_regions, self.region_counts, candidates)
        return _concatenate([compute_max_iofs(*pair) for _, *pair in chunks])


class Matches(NamedTuple):
    """The assignment of each candidate. All fields have shape (B, N).

    Attributes:
        is_positive: Whether the candidate is assigned to a box.
        is_negative: Whether the candidate is background. An ignored candidate is neither.
        box_indices: The index of the assigned box, or of the closest box, in its image.
        max_ious: The largest IoU with a box; above 1 for a low-quality match and -1 for an ignored candidate.
    """

    is_positive: Tensor
    is_negative: Tensor
    box_indices: Tensor
    max_ious: Tensor


@dataclass(frozen=True)
class Matcher:
    """The thresholds of `MaxIoUAssigner`.

    Attributes:
        positive_iou: A candidate at or above this IoU is positive. Must be above 0.
        negative_iou: A candidate below this IoU is negative. Must be above 0.
        low_quality_iou: Each box is also assigned its best candidates if they reach this IoU. None disables it.
        ignore_iof: A candidate with more than this fraction of its area in an ignore region is ignored, if above 0.
        ignores_without_boxes: Whether ignore regions apply in an image without boxes. In `MaxIoUAssigner` they do not.
    """

    positive_iou: float
    negative_iou: float
    low_quality_iou: float | None = None
    ignore_iof: float = -1
    ignores_without_boxes: bool = True

    def match_candidates(
        self,
        candidates: Tensor,
        targets: PaddedTargets,
        ignored_fractions: Tensor | None = None,
        is_excluded: Tensor | None = None,
    ) -> Matches:
        """Assign every candidate.

        Args:
            candidates: Shape (B, 4, N) or (1, 4, N).
            targets: The ground truth.
            ignored_fractions: The result of `targets.compute_ignored_fractions(candidates)`.
            is_excluded: Mask (B, N) of padding, and of anchors outside their image.
        """
        if self.ignore_iof > 0 and ignored_fractions is not None:
            is_ignored = ignored_fractions > self.ignore_iof
            if not self.ignores_without_boxes and not all(targets.box_counts):
                is_ignored &= targets.labels[:, :1] >= 0
            is_excluded = is_ignored if is_excluded is None else is_ignored | is_excluded
        maxima = []
        for images, boxes, chunk_candidates in _iter_chunks(targets.boxes, targets.box_counts, candidates):
            ious = compute_ious(boxes, chunk_candidates)
            if is_excluded is not None:
                ious.masked_fill_(is_excluded[images, None], -1)
            if self.low_quality_iou is not None:
                best_ious = ious.amax(2, keepdim=True)
                is_padding = targets.labels[images, : boxes.size(1), None] < 0
                best_ious.masked_fill_((best_ious < self.low_quality_iou) | is_padding, _ABOVE_ANY_IOU)
                # A low-quality match overrides any IoU, and that of a later box overrides that of an earlier one.
                ranks = torch.arange(
                    _ABOVE_ANY_IOU, _ABOVE_ANY_IOU + boxes.size(1), dtype=ious.dtype, device=ious.device
                )
                ious = ranks[:, None].where(ious == best_ious, ious)
            maxima.append(ious.max(1))
        max_ious, box_indices = map(_concatenate, zip(*maxima, strict=True))
        is_negative = max_ious < min(self.negative_iou, self.positive_iou)
        if is_excluded is not None:
            is_negative &= ~is_excluded
        return Matches(max_ious >= self.positive_iou, is_negative, box_indices, max_ious)


class Sample(NamedTuple):
    """Sampled candidates: the positives of all images, then the negatives of all images.

    Attributes:
        indices: Indices into the flattened (B * N) candidates.
        positive_counts: The number of positives in each image.
        negative_counts: The number of negatives in each image.
    """

    indices: Tensor
    positive_counts: list[int]
    negative_counts: list[int]


def _draw_ranks(start: int, stop: int, max_count: int) -> Tensor:
    """Return at most `max_count` sorted random integers in `(start, stop]`, on the host."""
    if stop - start <= max_count:
        return torch.arange(start + 1, stop + 1)
    return torch.randperm(stop - start)[:max_count].sort().values + (start + 1)


def sample_matches(matches: Matches, count: int, positive_fraction: float) -> Sample:
    """Sample at most `count` candidates per image, of which at most `count * positive_fraction` are positive.

    One device-to-host transfer reads the counts of all images. The random ranks are drawn on the host, and a binary
    search in the cumulative sum of the masks converts them to indices.
    """
    batch_size, candidate_count = matches.is_positive.shape
    cumulative = torch.cat([matches.is_positive, matches.is_negative]).flatten().cumsum(0)
    bounds = list(pairwise([0, *cumulative[candidate_count - 1 :: candidate_count].tolist()]))
    positives, negatives = [], []
    for positive_bounds, negative_bounds in zip(bounds[:batch_size], bounds[batch_size:], strict=True):
        positives.append(_draw_ranks(*positive_bounds, int(count * positive_fraction)))
        negatives.append(_draw_ranks(*negative_bounds, count - len(positives[-1])))
    ranks = copy_to_device(torch.cat(positives + negatives), cumulative.device)
    indices = torch.searchsorted(cumulative, ranks) % (batch_size * candidate_count)
    return Sample(indices, [len(drawn) for drawn in positives], [len(drawn) for drawn in negatives])


def gather_targets(targets: PaddedTargets, matches: Matches, indices: Tensor) -> tuple[Tensor, Tensor]:
    """Return the matched boxes (M, 4) and labels (M,) of the candidates at `indices` (M,) into the flattened batch."""
    image_indices = indices // matches.box_indices.size(1)
    box_indices = matches.box_indices.flatten()[indices]
    return targets.boxes[image_indices, box_indices], targets.labels[image_indices, box_indices]
