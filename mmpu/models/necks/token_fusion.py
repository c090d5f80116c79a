"""A feature pyramid network that also takes the patch tokens of a ViT."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmdet.models import FPN
from mmdet.registry import MODELS
from torch import Tensor, nn

from mmpu.errors import InputError
from mmpu.models.backbones.frozen_vit import TokenBatch
from mmpu.models.tuned.layers import apply_dense_layer


def compute_resampling_weights(grid_sizes: Tensor, extents: Tensor, source_size: int, target_size: int) -> Tensor:
    """Return the matrices (B, target_size, source_size) of antialiased linear interpolation along one axis.

    Args:
        grid_sizes: (B,) the number of valid source positions of each image.
        extents: (B,) the fraction of the target positions that each image occupies.
        source_size: The padded length of the source.
        target_size: The length of the target.
    """
    steps = (grid_sizes / (extents * target_size))[:, None, None]
    sources = torch.arange(source_size, device=steps.device) + 0.5
    targets = torch.arange(target_size, device=steps.device)[:, None] + 0.5
    weights = (1 - (targets * steps - sources).abs() / steps.clamp(min=1)).clamp(min=0)
    weights = weights * (sources < grid_sizes[:, None, None])
    return weights / weights.sum(2, keepdim=True).clamp(min=0.25)  # fades to zero in the padding


def resample_tokens(tokens: TokenBatch, height: int, width: int) -> Tensor:
    """Return the tokens as a channels-last map (B, C, height, width) that is aligned with the padded batch."""
    values, grid_sizes, extents = tokens
    row_weights, column_weights = (
        compute_resampling_weights(grid_sizes[:, axis], extents[:, axis], values.size(axis + 1), size).to(values.dtype)
        for axis, size in enumerate((height, width))
    )
    rows = (row_weights @ values.flatten(2)).unflatten(2, values.shape[2:])
    return (column_weights[:, None] @ rows).permute(0, 3, 1, 2)


@MODELS.register_module()
class TokenFusionFPN(FPN):
    """`FPN` for `FrozenViTBackbone`: tokens are resampled onto each level and concatenated with its input.

    Args:
        in_channels: The channels of the convolutional branch's maps.
        out_channels: The channels of each output level, and of the tokens added to each input.
        token_channels: As in the backbone.
        upsampling: For each input, the factor by which a pixel shuffle refines the token grid. 0 adds no tokens.
            By default 2 for the first input, and 1 for the others.
        activation: Whether a GELU follows the backbone's projection.
        **kwargs: The other arguments of `FPN`.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        out_channels: int,
        token_channels: int = 256,
        upsampling: Sequence[int] | None = None,
        activation: bool = True,
        **kwargs: Any,
    ) -> None:
        factors = list(upsampling or [2] + [1] * (len(in_channels) - 1))
        if len(factors) != len(in_channels):
            raise InputError(f"neck.upsampling={upsampling!r} is invalid; expected {len(in_channels)} factors.")
        factors[: kwargs.get("start_level", 0)] = [0] * kwargs.get("start_level", 0)
        fused_channels = [
            count + out_channels * bool(factor) for count, factor in zip(in_channels, factors, strict=True)
        ]
        super().__init__(fused_channels, out_channels, **kwargs)
        self.upsampling, self.activation = factors, activation
        self.expansion = nn.Linear(token_channels, out_channels * sum(factor**2 for factor in factors))

    def forward(self, inputs: Sequence[Any]) -> tuple[Tensor, ...]:
        """Fuse the output of `FrozenViTBackbone` into a pyramid."""
        *levels, tokens = inputs
        if not isinstance(tokens, TokenBatch):
            raise InputError("TokenFusionFPN expects model.backbone.type='FrozenViTBackbone'.")
        hidden = F.gelu(tokens.values) if self.activation else tokens.values
        expanded = apply_dense_layer(hidden.flatten(0, 2), self.expansion).unflatten(0, hidden.shape[:3])
        chunks = expanded.split([self.out_channels * factor**2 for factor in self.upsampling], 3)
        for index, (chunk, factor) in enumerate(zip(chunks, self.upsampling, strict=True)):
            if factor:
                values = chunk.unflatten(3, (factor, factor, -1)).transpose(2, 3).flatten(3, 4).flatten(1, 2)
                refined = TokenBatch(values, tokens.grid_sizes * factor, tokens.extents)
                token_map = resample_tokens(refined, *levels[index].shape[2:])
                levels[index] = torch.cat([levels[index], token_map.to(levels[index].dtype)], 1)
        return super().forward(levels)
