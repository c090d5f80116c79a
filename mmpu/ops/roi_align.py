"""RoIAlign over a feature pyramid: as one weighted gather for CPUs, and with torchvision's kernel for GPUs.

R is the RoI count, P the bin count along an axis and C the channel count. Bilinear sampling is separable, so the gather
first merges the samples of a bin, along each axis, into one weight per pixel. It then reads each pixel once per bin.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torchvision
from torch import Tensor

from mmpu.ops.gather import FeatureTable, compute_segment_starts, gather_weighted_sum
from mmpu.ops.transfer import get_constant

_EMPTY_ROI = (0.0, -1e4, -1e4, -1e4, -1e4)  # outside every map, so it pools zeros and has no gradient


class RoIAlignOptions(NamedTuple):
    """The arguments of torchvision's `roi_align`, for a pyramid.

    Attributes:
        scales: The `spatial_scale` of each level.
        output_size: The bin counts (height, width).
        sampling_ratio: The samples per bin along an axis; 0 adapts it to the size of the RoI.
        aligned: Whether box coordinates are shifted by half a pixel.
        stride: Only `[..., ::stride, ::stride]` of the result is returned.
    """

    scales: tuple[float, ...]
    output_size: tuple[int, int]
    sampling_ratio: int = 0
    aligned: bool = True
    stride: int = 1


def pool_with_torchvision(features: Sequence[Tensor], rois: Tensor, levels: Tensor, options: RoIAlignOptions) -> Tensor:
    """Pool `rois` (R, 5: image index, box) from `features[levels]` into (R, C, P, P), without host synchronisation.

    Selecting the RoIs of a level would synchronise, so each level pools all rows, with the others made empty.
    """
    scales, output_size, sampling_ratio, aligned, stride = options
    pooled = None
    for index, (level, scale) in enumerate(zip(features, scales, strict=True)):
        level_rois = rois
        if len(features) > 1:
            level_rois = rois.where(levels[:, None] == index, get_constant(_EMPTY_ROI, rois.device))
        # The kernel has no bf16 form, and it would round the RoIs to fp16 with fp16 features.
        level = level.to(torch.float32, memory_format=torch.contiguous_format)
        output = torchvision.ops.roi_align(level, level_rois, output_size, scale, sampling_ratio, aligned)
        pooled = output if pooled is None else pooled + output
    assert pooled is not None
    return (pooled[..., ::stride, ::stride] if stride > 1 else pooled).to(features[0].dtype)


def _compute_axis_weights(
    start: Tensor, length: Tensor, size: Tensor, bin_count: int, options: RoIAlignOptions
) -> tuple[Tensor, Tensor, Tensor]:
    """Return, along one axis, each bin's first pixel (R, P), its pixel count (R, P) and their weights (R, P, K)."""
    start, length, size = start[:, None, None], length[:, None, None], size[:, None, None]
    bin_length = length / bin_count
    is_adaptive = options.sampling_ratio <= 0
    sample_counts = bin_length.ceil() if is_adaptive else torch.full_like(length, options.sampling_ratio)
    sample = torch.arange(max(int(sample_counts.max()), 1), device=start.device)
    bin_start = start + torch.arange(0, bin_count, options.stride, device=start.device)[:, None] * bin_length
    last_sample = (sample_counts - 1).clamp(min=0)
    position = bin_start + (sample.minimum(last_sample) + 0.5) * bin_length / (last_sample + 1)
    sample_weight = ((sample < sample_counts) & (position >= -1) & (position <= size)) / (last_sample + 1)

    position = position.clamp(min=0).minimum(size - 1)
    lower_pixel = position.floor()
    first_pixel = lower_pixel.amin(2, keepdim=True)
    pixel_count = (position.amax(2, keepdim=True).ceil() - first_pixel).int() + 1
    weights = position.new_zeros(*position.shape[:2], int(pixel_count.max()) + 1)
    offset, upper_weight = (lower_pixel - first_pixel).long(), (position - lower_pixel) * sample_weight
    weights.scatter_add_(2, offset, sample_weight - upper_weight).scatter_add_(2, offset + 1, upper_weight)
    return first_pixel[..., 0].int(), pixel_count[..., 0], weights


def _expand_segments(lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return, for consecutive segments of `lengths`, each element's segment index and its offset in the segment."""
    segment = torch.repeat_interleave(lengths)
    offset = torch.arange(len(segment), dtype=segment.dtype, device=segment.device)
    return segment, offset.sub_(compute_segment_starts(lengths).index_select(0, segment))


def _compute_weight_starts(weights: Tensor) -> Tensor:
    """Return the index (R, P) of each bin's first weight in the flattened `weights` (R, P, K)."""
    starts = torch.arange(0, weights.numel(), weights.size(2), dtype=torch.int32, device=weights.device)
    return starts.view(weights.shape[:2])


def pool_with_gather(features: Sequence[Tensor], rois: Tensor, levels: Tensor, options: RoIAlignOptions) -> Tensor:
    """Pool `rois` (R, 5: image index, box) from `features[levels]` into (R, C, P, P), channels-last."""
    table = FeatureTable.from_feature_maps(features)
    bins_y, bins_x = (len(range(0, bin_count, options.stride)) for bin_count in options.output_size)
    shape = (len(rois), bins_y, bins_x, table.rows.size(1))
    if not len(rois):
        return table.rows[:0].view(shape).permute(0, 3, 1, 2)

    first_row, height, width = table.locate_maps(rois[:, 0], levels)
    scales = get_constant(options.scales, rois.device)
    boxes = rois[:, 1:].float() * scales[levels, None] - (0.5 if options.aligned else 0)
    lengths = boxes[:, 2:] - boxes[:, :2]
    if not options.aligned:
        lengths = lengths.clamp(min=1)
    y, count_y, weight_y = _compute_axis_weights(boxes[:, 1], lengths[:, 1], height, options.output_size[0], options)
    x, count_x, weight_x = _compute_axis_weights(boxes[:, 0], lengths[:, 0], width, options.output_size[1], options)

    def expand_to_bins(values: Tensor) -> Tensor:
        return values.expand(shape[:3]).flatten()

    # A bin has `count_y` lines, and a line is `count_x` consecutive rows of the table.
    count_y, count_x = expand_to_bins(count_y[:, :, None]), expand_to_bins(count_x[:, None])
    bin_indices, line = _expand_segments(count_y)

    def expand_to_lines(values: Tensor) -> Tensor:
        return expand_to_bins(values).index_select(0, bin_indices)

    corner = (first_row[:, None] + y * width[:, None])[:, :, None] + x[:, None]
    line_row = expand_to_lines(corner) + line * expand_to_lines(width[:, None, None])
    line_weight_indices = expand_to_lines(_compute_weight_starts(weight_y)[:, :, None]) + line
    line_weight = weight_y.flatten().index_select(0, line_weight_indices)
    line_indices, column = _expand_segments(count_x.index_select(0, bin_indices))
    rows = line_row.index_select(0, line_indices).add_(column)
    weight_indices = expand_to_lines(_compute_weight_starts(weight_x)[:, None]).index_select(0, line_indices)
    weights = weight_x.flatten().index_select(0, weight_indices.add_(column))
    weights *= line_weight.index_select(0, line_indices)
    return gather_weighted_sum(table.rows, rows, weights, count_y * count_x).view(shape).permute(0, 3, 1, 2)
