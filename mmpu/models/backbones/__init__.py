"""Backbones."""

from mmpu.models.backbones.frozen_vit import FrozenViTBackbone
from mmpu.models.backbones.vgg import VGG16Stride8

__all__ = ["FrozenViTBackbone", "VGG16Stride8"]
