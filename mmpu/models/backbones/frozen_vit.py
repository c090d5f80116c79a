"""A backbone with two branches: a trainable convolutional network, and the patch tokens of a frozen ViT."""

from typing import NamedTuple

import torch
from mmdet.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmpu.errors import InputError
from mmpu.models.backbones.token_extractor import TokenExtractor
from mmpu.models.tuned.layers import apply_dense_layer, get_compute_dtype
from mmpu.ops.transfer import copy_to_device


class TokenBatch(NamedTuple):
    """The tokens of B images, whose grids may differ in size."""

    values: Tensor
    """(B, rows, columns, C). Each image's grid starts at the top left."""
    grid_sizes: Tensor
    """(B, 2) the rows and columns of each image's grid."""
    extents: Tensor
    """(B, 2) the fractions of the padded batch's height and width that each image occupies."""


@MODELS.register_module()
class FrozenViTBackbone(BaseModule):
    """Returns the feature maps of `cnn`, followed by a `TokenBatch` for `TokenFusionFPN`.

    The ViT sees each image before padding and batch augmentation, so the model's data preprocessor must be
    `SourceImagePreprocessor`.

    Args:
        cnn: The config of any backbone that an FPN accepts.
        extractor: The arguments of `TokenExtractor`.
        token_channels: The channels to which a trainable linear layer reduces the tokens, for a ViT of any width.
    """

    def __init__(self, cnn: dict, extractor: dict | None = None, token_channels: int = 256) -> None:
        super().__init__()
        self.cnn = MODELS.build(cnn)
        self.extractor = TokenExtractor(**(extractor or {}))
        self.projection = nn.Linear(self.extractor.out_channels, token_channels)

    def forward(self, inputs: Tensor) -> tuple[Tensor | TokenBatch, ...]:
        """Extract the features of a batch (B, 3, H, W) from `SourceImagePreprocessor`."""
        sources = getattr(inputs, "source_images", None)
        if sources is None:
            raise InputError("FrozenViTBackbone expects model.data_preprocessor.type='SourceImagePreprocessor'.")
        dtype = get_compute_dtype(inputs)
        tokens = self.extractor(sources.pixels, dtype)
        return *self.cnn(inputs), self.project_tokens(tokens, sources.extents, dtype)

    def project_tokens(
        self, tokens: list[Tensor], extents: list[tuple[float, float]], dtype: torch.dtype
    ) -> TokenBatch:
        """Pad the images' `tokens` into one batch of `dtype`, and reduce their channels."""
        grid_sizes = [grid.shape[:2] for grid in tokens]
        shape = (len(tokens), *map(max, zip(*grid_sizes, strict=True)))
        padded = tokens[0].new_zeros(*shape, self.extractor.out_channels, dtype=dtype)
        for target, grid in zip(padded, tokens, strict=True):
            target[: grid.size(0), : grid.size(1)] = grid
        values = apply_dense_layer(padded.flatten(0, 2), self.projection).unflatten(0, shape)
        geometry = copy_to_device([grid_sizes, extents], values.device, torch.float32)
        return TokenBatch(values, *geometry)
