"""A data preprocessor that also passes each image on as it was before padding and batch augmentation."""

from typing import NamedTuple

import torch
from mmdet.models import DetDataPreprocessor
from mmdet.registry import MODELS
from torch import Tensor

from mmpu.models.tuned.preprocessor import TunedDataPreprocessor, supports_preprocessor
from mmpu.models.tuned.registry import register_optimized_module
from mmpu.ops.transfer import copy_all_to_device


class SourceImages(NamedTuple):
    """The images of a batch as the pipeline gave them."""

    pixels: list[Tensor]
    """Unnormalised BGR images (3, H, W)."""
    extents: list[tuple[float, float]]
    """The fractions of the batch's height and width that each image occupies after batch augmentation."""


@MODELS.register_module()
class SourceImagePreprocessor(DetDataPreprocessor):
    """`DetDataPreprocessor` whose batch tensor has the attribute `source_images`, for `FrozenViTBackbone`.

    Batch augmentations may resize and pad, and must update each sample's `img_shape`.
    """

    def forward(self, data: dict, training: bool = False) -> dict:
        """Normalise, pad and augment a batch, and attach its source images."""
        pixels = copy_all_to_device(list(data["inputs"]), self.device)
        batch = super().forward(data, training)
        inputs = batch["inputs"] = batch["inputs"].contiguous(memory_format=torch.channels_last)
        shapes = [image.shape[1:] for image in pixels]
        if training and self.batch_augments:
            shapes = [sample.img_shape for sample in batch["data_samples"]]
        extents = [(shape[0] / inputs.size(2), shape[1] / inputs.size(3)) for shape in shapes]
        inputs.source_images = SourceImages(pixels, extents)
        return batch


@register_optimized_module(SourceImagePreprocessor, supports_preprocessor)
class TunedSourceImagePreprocessor(SourceImagePreprocessor, TunedDataPreprocessor):
    """`SourceImagePreprocessor` over the optimized preprocessor."""
