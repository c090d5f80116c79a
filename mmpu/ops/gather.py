"""Weighted sums of feature vectors, the operation on which the CPU's RoIAlign and sparse convolution are built.

A feature table (S, C) has one row for every position of every image and pyramid level. As in `embedding_bag`, a *bag*
is a segment of (row index, weight) pairs that are summed into one output row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from mmpu.ops.transfer import copy_to_device


@dataclass(frozen=True)
class FeatureTable:
    """A feature pyramid as one matrix.

    Attributes:
        rows: Shape (S, C).
        levels: Shape (L, 3), int32: each level's first row, height and width.
    """

    rows: Tensor
    levels: Tensor

    @classmethod
    def from_feature_maps(cls, features: Sequence[Tensor]) -> Self:
        """Build the table from maps of shape (B, C, H, W). Channels-last maps are the fastest."""
        chunks = [level.permute(0, 2, 3, 1).flatten(0, 2) for level in features]
        levels, first_row = [], 0
        for level, chunk in zip(features, chunks, strict=True):
            levels.append((first_row, *level.shape[2:]))
            first_row += len(chunk)
        rows = torch.cat(chunks) if len(chunks) > 1 else chunks[0].contiguous()
        return cls(rows, copy_to_device(levels, rows.device, torch.int32))

    def locate_maps(self, image_indices: Tensor, levels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the first row, the height and the width of the map of each (image, level) pair."""
        first_row, height, width = self.levels[levels].unbind(1)
        return first_row + image_indices.int() * height * width, height, width


def compute_segment_starts(lengths: Tensor) -> Tensor:
    """Return the exclusive cumulative sum of `lengths`."""
    return lengths.cumsum(0, dtype=torch.int32) - lengths


def _sum_bags(table: Tensor, rows: Tensor, weights: Tensor, bag_sizes: Tensor) -> Tensor:
    return F.embedding_bag(rows, table, compute_segment_starts(bag_sizes), mode="sum", per_sample_weights=weights)


class _WeightedGather(torch.autograd.Function):
    """`embedding_bag` whose backward pass is also an `embedding_bag`. torch's backward is several times slower."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor, weights: Tensor, bag_sizes: Tensor) -> Tensor:
        ctx.save_for_backward(rows, weights, bag_sizes)
        ctx.table_length = len(table)
        return _sum_bags(table.detach(), rows, weights, bag_sizes)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        rows, weights, bag_sizes = ctx.saved_tensors
        order = rows.argsort(stable=True)
        bags = torch.repeat_interleave(bag_sizes, output_size=len(rows)).index_select(0, order)
        reads_per_row = rows.bincount(minlength=ctx.table_length).int()
        grad_table = _sum_bags(grad.contiguous(), bags, weights.index_select(0, order), reads_per_row)
        return grad_table, None, None, None


def gather_weighted_sum(table: Tensor, rows: Tensor, weights: Tensor, bag_sizes: Tensor) -> Tensor:
    """Return the sum of `weights * table[rows]` over each bag. Only `table` receives a gradient."""
    return _WeightedGather.apply(table, rows.int(), weights.to(table.dtype), bag_sizes.int())


def gather_neighbourhoods(table: FeatureTable, image_indices: Tensor, levels: Tensor, positions: Tensor) -> Tensor:
    """Return the zero-padded 3x3 window (N, C, 3, 3) around each of `positions`, given as `y * width + x`."""
    first_row, height, width = (column[:, None, None] for column in table.locate_maps(image_indices, levels))
    offsets = torch.arange(-1, 2, device=positions.device)
    y = positions[:, None, None] // width + offsets[:, None]
    x = positions[:, None, None] % width + offsets
    is_inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
    rows = (first_row + y * width + x)[is_inside]
    windows = gather_weighted_sum(table.rows, rows, torch.ones_like(rows), is_inside.flatten())
    return windows.view(len(positions), 3, 3, table.rows.size(1)).permute(0, 3, 1, 2)
