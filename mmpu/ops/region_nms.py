"""Exact greedy NMS over R regions of C boxes each, without comparing every box with every kept box.

NMS runs on a small pool. Its result is that of all boxes once each box outside the pool has a *suppressor*: a kept box
with a higher score that overlaps it. The boxes of a region are similar, so one suppressor is tested against all of
them. A box without a suppressor is added to the pool. Box `region * C + class` has that index.
"""

from collections.abc import Callable

import torch
from torch import Tensor

_MAX_EXHAUSTIVE_BOXES = 500  # up to this many boxes are each compared with every kept box
_BOXES_PER_CHUNK = 2**15
_PAIRS_PER_CHUNK = 2**16


def has_area(columns: Tensor) -> Tensor:
    """Return which of the boxes `columns` (4, N) have a positive width and height."""
    return (columns[2] > columns[0]) & (columns[3] > columns[1])


def _compute_broadcast_ious(one: Tensor, other: Tensor) -> Tensor:
    """Return the IoUs of two sets of boxes whose first axis is the coordinate and whose other axes broadcast."""
    width = torch.minimum(one[2], other[2]).sub_(torch.maximum(one[0], other[0])).clamp_(min=0)
    intersections = torch.minimum(one[3], other[3]).sub_(torch.maximum(one[1], other[1])).clamp_(min=0).mul_(width)
    areas = [(columns[2] - columns[0]) * (columns[3] - columns[1]) for columns in (one, other)]
    return intersections.div_((areas[0] + areas[1]).sub_(intersections))


def _compute_iou_matrix(rows: Tensor, columns: Tensor) -> Tensor:
    chunk_size = max(_PAIRS_PER_CHUNK // max(columns.size(1), 1), 1) if rows.is_cpu else max(rows.size(1), 1)
    return torch.cat([_compute_broadcast_ious(chunk[..., None], columns) for chunk in rows.split(chunk_size, 1)])


class RegionNMS:
    """The state of one NMS.

    Args:
        scores: Shape (R, C).
        get_boxes: Maps N box indices to their boxes (N, 4), so that only the boxes that are needed are decoded.
        iou_threshold: A box is suppressed above this IoU.
        max_count: The maximum number of boxes to keep.
    """

    def __init__(
        self, scores: Tensor, get_boxes: Callable[[Tensor], Tensor], iou_threshold: float, max_count: int
    ) -> None:
        self._class_count, self._scores, self._get_boxes = scores.size(1), scores.flatten(), get_boxes
        self._iou_threshold, self._max_count = iou_threshold, max_count
        self._resolved, self._no_suppressor = scores.numel(), scores.numel() + 1
        self._suppressors = torch.full_like(self._scores, self._no_suppressor, dtype=torch.int32)
        self._pool = scores.new_zeros(0, dtype=torch.long)
        self._pool_columns = scores.new_zeros(4, 0)
        self._edges = self._pool.view(2, 0)  # pool indices of a box and of a lower-scoring box that it overlaps

    def run(self, initial_indices: Tensor) -> tuple[Tensor, Tensor]:
        """Return the indices and the boxes that are kept, starting from a pool of `initial_indices`."""
        new_indices = initial_indices
        while True:
            if new_indices is initial_indices or len(new_indices):
                self._add_to_pool(new_indices)
                keep_indices, columns = self._run_pool_nms()
                is_valid_suppressor = torch.zeros(
                    self._no_suppressor + 1, dtype=torch.bool, device=keep_indices.device
                ).index_fill_(0, keep_indices, True)
                is_valid_suppressor[self._resolved] = True
                min_score = self._scores[keep_indices[-1]] if len(keep_indices) == self._max_count else -torch.inf
                is_relevant = self._scores > min_score
            unresolved = (is_relevant & ~is_valid_suppressor.index_select(0, self._suppressors)).nonzero()[:, 0]
            if not len(unresolved):
                return keep_indices, columns.T.contiguous()
            new_indices = self._find_suppressors(unresolved, keep_indices, columns)

    def _get_columns(self, indices: Tensor) -> Tensor:
        return self._get_boxes(indices).T.contiguous()

    def _add_to_pool(self, indices: Tensor) -> None:
        self._suppressors[indices] = self._resolved
        columns, start = self._get_columns(indices), len(self._pool)
        is_valid = has_area(columns)
        self._pool = torch.cat([self._pool, indices[is_valid]])
        self._pool_columns = torch.cat([self._pool_columns, columns[:, is_valid]], 1)
        later, earlier = (
            (_compute_iou_matrix(columns[:, is_valid], self._pool_columns) > self._iou_threshold).nonzero().T
        )
        pairs = torch.stack([earlier, later + start])[:, earlier < later + start]
        earlier_score, later_score = self._scores[self._pool[pairs]]
        self._edges = torch.cat([self._edges, pairs.where(earlier_score >= later_score, pairs.flip(0))], 1)

    def _run_pool_nms(self) -> tuple[Tensor, Tensor]:
        """Return the kept indices and boxes of the pool: the fixed point of keeping every unsuppressed box."""
        better, worse = self._edges
        all_true = keep_mask = torch.ones_like(self._pool, dtype=torch.bool)
        while not torch.equal(keep_mask, updated := all_true.index_fill(0, worse[keep_mask[better]], False)):
            keep_mask = updated
        pool_indices = keep_mask.nonzero()[:, 0]
        pool_indices = pool_indices[
            self._scores[self._pool[pool_indices]].argsort(descending=True, stable=True)[: self._max_count]
        ]
        return self._pool[pool_indices], self._pool_columns[:, pool_indices]

    def _find_suppressors(self, unresolved: Tensor, keep_indices: Tensor, keep_columns: Tensor) -> Tensor:
        """Test the kept box closest to each region's best `unresolved` box against the region's other boxes.

        Returns:
            The best boxes that still have no suppressor.
        """
        keys = unresolved if len(unresolved) <= _MAX_EXHAUSTIVE_BOXES else unresolved.int() // self._class_count
        _, groups, sizes = keys.unique_consecutive(return_inverse=True, return_counts=True)
        scores = self._scores.index_select(0, unresolved)
        best_scores = torch.segment_reduce(scores, "max", lengths=sizes, unsafe=True)
        best_rows = (scores == best_scores.index_select(0, groups)).nonzero()[:, 0]
        best_indices = unresolved[best_rows[groups[best_rows].diff(prepend=best_rows.new_tensor([-1])) > 0]]
        if not len(keep_indices):
            return best_indices
        ious = _compute_iou_matrix(self._get_columns(best_indices), keep_columns)
        max_ious, closest = ious.masked_fill_(self._scores[keep_indices] < best_scores[:, None], -1).max(1)
        suppressors, suppressor_columns = (
            keep_indices[closest].int().where(max_ious >= 0, self._no_suppressor),
            keep_columns[:, closest],
        )
        for indices, group in zip(unresolved.split(_BOXES_PER_CHUNK), groups.split(_BOXES_PER_CHUNK), strict=True):
            columns = self._get_columns(indices)
            is_suppressed = (
                _compute_broadcast_ious(columns, suppressor_columns.index_select(1, group)) > self._iou_threshold
            )
            assigned = suppressors.index_select(0, group).where(is_suppressed, self._no_suppressor)
            self._suppressors.index_copy_(0, indices, assigned.where(has_area(columns), self._resolved))
        return best_indices[self._suppressors[best_indices] == self._no_suppressor]
